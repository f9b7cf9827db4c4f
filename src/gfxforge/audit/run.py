"""Reads what a path names, and applies the rules to it."""

import shlex
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gfxforge.audit.alternatives import set_aside
from gfxforge.audit.binary import Scanner
from gfxforge.audit.loader import glibc_of
from gfxforge.audit.prefix import Prefix
from gfxforge.audit.report import File, Report
from gfxforge.audit.rules import availability, claims, conflicts, linkage, packs, segments, symbols, targets
from gfxforge.audit.subject import Subject, read_file, read_folder, read_package
from gfxforge.audit.wording import printable, some, tidy
from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.core.progress import step
from gfxforge.formats.archive import SUFFIXES
from gfxforge.formats.region import MalformedError
from gfxforge.matrix import Target

RULES = tuple(
    rule
    for family in (claims, targets, packs, linkage, segments, symbols, conflicts, availability)
    for rule in family.RULES
)


def audit(
    path: Path,
    gfx: Target | Sequence[Target] | None = None,
    *,
    prefix: Path | None = None,
    exact: bool = False,
    kernels: int | None = None,
) -> Report:
    """Inspects a package, wheel, binary, prefix or channel. Nothing in it is loaded or run.

    `prefix` is an environment to check a package's linkage against. `exact` is the gate of a build: there must be
    code for `gfx` and for nothing else, and no run path of the build machine. `kernels` is how many of the worst
    kernels to keep, which bounds memory; None keeps all. A `path` that cannot be read at all is an InputError.
    """
    scanner = Scanner([gfx] if isinstance(gfx, Target) else list(gfx or ()), kernels, strings=_is_archive(path.name))
    environment = Prefix(prefix) if prefix else None
    files: list[File] = []
    findings: list[Finding] = []
    try:
        mode = _mode(path)
        if stat.S_ISDIR(mode):
            folder = Prefix(path)
            subject = read_folder(folder, scanner, environment)
            if not folder.entries and not folder.denied and folder.empty == [str(folder.root)]:
                raise InputError(f"{path} holds no files.", "Check the path.")
            if archives := [] if folder.is_environment else [path for path in subject.paths if _is_archive(path)]:
                files, findings = _channel(folder, archives, scanner, environment)
        elif not stat.S_ISREG(mode):
            raise MalformedError("it is neither a file nor a directory")
        else:
            archives = []
            subject = (read_package if _is_archive(path.name) else read_file)(path, scanner, environment)
        subject.asked = scanner.devices if subject.binaries or not archives else ()
        subject.exact = exact
        # A package or a lone file may be meant for another machine than this one.
        subject.glibc = glibc_of() if prefix or subject.kind == "prefix" else ()
        findings += _judge(subject, scanner)
    except MalformedError as error:
        raise InputError(
            printable(f"cannot read {path}: {error}."),
            "Check that it is the right file and is whole; if it is damaged, fetch or build it again.",
        ) from None
    return Report((*files, *_files(subject)), tidy(findings), kernels)


def _mode(path: Path) -> int:
    try:
        return path.stat().st_mode
    except OSError as error:
        raise InputError(printable(f"cannot read {path}: {error.strerror}."), "Check the path.") from None


def _is_archive(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _judge(subject: Subject, scanner: Scanner) -> list[Finding]:
    set_aside(subject, {})
    packs.attach(subject, scanner)
    return [*subject.findings, *(finding for rule in RULES for finding in rule(subject))]


def _files(subject: Subject, within: str = "") -> Iterator[File]:
    for binary in subject.binaries:
        if binary.has_gpu_code or binary.problem or subject.kind == "file":
            counts = binary.kernel_counts
            asked = [count for target, count in counts.items() if any(map(target.runs_on, subject.asked))]
            yield File(
                path=printable(within + binary.path),
                kernels_by_target=counts,
                kernels=max(asked or counts.values(), default=0),
                translation_units=len(binary.units),
                code_object_versions=tuple(sorted({version for _, version in binary.versions})),
                worst=tuple(binary.worst),
                unknown=bool(binary.problem) or (binary.has_gpu_code and not counts),
            )


def _channel(
    folder: Prefix, archives: list[str], scanner: Scanner, prefix: Prefix | None
) -> tuple[list[File], list[Finding]]:
    subjects: dict[str, Subject] = {}
    files: list[File] = []
    findings: list[Finding] = []
    for location in archives:
        name = folder.relative(location)
        try:
            with step(f"reading {printable(name)}"):
                if not Path(location).is_file():
                    raise MalformedError("it is not a file")
                subjects[name] = read_package(Path(location), scanner, prefix)
        except (MalformedError, PermissionError) as error:
            message = f"what {name} holds is unknown: {error}."
            findings.append(Finding.error("unreadable", message, "If it is damaged, fetch or build it again."))
    for name, subject in subjects.items():
        # A channel holds a build for each architecture. Each is held to its own claim, and the rest to the card.
        claimed = [target.processor for target in subject.packages[0].targets]
        if any(binary.has_gpu_code for binary in subject.binaries):
            subject.asked = [device for device in scanner.devices if not claimed or device.processor in claimed]
        found = [*_judge(subject, scanner), *symbols.against_channel(subject, list(subjects.values()))]
        findings += [replace(entry, message=f"{name}: {entry.message}") for entry in found if entry.severity != "note"]
        files += _files(subject, f"{name}/")
    return files, [*findings, *_missing_builds(subjects.values(), scanner.devices)]


def _missing_builds(subjects: Iterable[Subject], devices: Sequence[Target]) -> Iterator[Finding]:
    builds: dict[str, list[Target]] = {}
    for subject in subjects:
        package = subject.packages[0]
        # Builds of one thing may differ in name, as AMD's device packages do.
        if package.targets and any(binary.units for binary in subject.binaries):
            family = package.name.replace(package.targets[0].processor, "ARCH")
            builds.setdefault(family, []).extend(package.targets)
    for name, built in builds.items():
        for device in devices:
            if not any(target.runs_on(device) for target in built):
                message = f"the channel has no build of {name} for {device}, only for {some(built, 40)}."
                fix = f"gfxforge build {shlex.quote(name)} --gfx {device.processor}"
                yield Finding.error("missing-target", message, fix)
