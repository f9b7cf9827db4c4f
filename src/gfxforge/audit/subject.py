"""Reads a package, a folder or a single file into the facts that rules look at."""

import errno
import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

from gfxforge.audit import package as packages
from gfxforge.audit.binary import HEAD_BYTES, MAGICS, Binary, Scanner
from gfxforge.audit.loader import Loader
from gfxforge.audit.package import PackageMetadata
from gfxforge.audit.prefix import Prefix
from gfxforge.core.findings import Finding
from gfxforge.formats import archive, elf
from gfxforge.formats.region import Allowance, MalformedError, Region, opened, spooled
from gfxforge.matrix import Target

_TEXT = (".py", ".pyi", ".pyc", ".h", ".hpp", ".cuh", ".json", ".txt", ".md", ".cmake", ".html", ".yaml", ".inc")
_GPU_FILE = (".hsaco", ".kpack", ".hipfb")
_LIBRARY = re.compile(r"\.so(\.\d+)*$")
# Where a package is taken to be installed when no prefix is named. It is no path on this machine.
_NOWHERE = "/\0"


@dataclass
class Subject:
    kind: Literal["package", "prefix", "folder", "file"]
    root: str
    prefix: Prefix | None  # the environment that it is in, or is checked against
    binaries: list[Binary] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)  # every file, link and empty folder, by location
    links: dict[str, str] = field(default_factory=dict)  # a package's; those on disk are the system's to follow
    packages: list[PackageMetadata] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # met while reading
    asked: Sequence[Target] = ()
    exact: bool = False
    glibc: tuple[int, ...] = ()  # of the system that it is to run on, where that is known

    @cached_property
    def loader(self) -> Loader:
        on_disk = self.kind != "package" or self.prefix is not None
        members = self.paths if self.kind == "package" else ()
        return Loader(self.binaries, members, self.links, self.prefix, on_disk)

    @property
    def hosts(self) -> list[Binary]:
        return [binary for binary in self.binaries if binary.kind == "host"]

    @cached_property
    def devices(self) -> Sequence[Target]:
        """The cards to check for: those asked about, or else those that are claimed and have any code."""
        if self.kind == "package":
            claimed = self.packages[0].targets
        else:
            claimed = [
                target for package in self.packages for target in package.targets if package.name == target.processor
            ]
        if self.kind != "prefix":  # a package with no code for its claim is another rule's finding
            claimed = [target for target in claimed if any(binary.runs_on(target) for binary in self.binaries)]
        return self.asked or claimed

    def binaries_of(self, package: PackageMetadata) -> list[Binary]:
        return [binary for binary in self.binaries if package.files is None or binary.location in package.files]

    def shown(self, location: str) -> str:
        return location.removeprefix(f"{self.root}/")

    def add(self, scanner: Scanner, region: Region, location: str, allowance: Allowance) -> None:
        try:
            self.binaries.append(scanner.scan(region, self.shown(location), location, allowance))
        except MalformedError as error:
            self.binaries.append(Binary(self.shown(location), location, problem=str(error)))

    def add_foreign(self, location: str, head: bytes) -> None:
        # A library's name on a text file is a linker script.
        if location.endswith(_GPU_FILE) or (_LIBRARY.search(location) and (not head or b"\0" in head)):
            message = f"{self.shown(location)} is named like a binary, and is in no format that is known here."
            self.findings.append(Finding.warning("unknown-code", message, "Install or download it again."))

    def add_loop(self, location: str) -> None:
        message = f"{self.shown(location)} is a symbolic link in a loop."
        # A stray one in an environment stops nothing, and conda-forge's clang-tools has one.
        stray = self.kind == "prefix" and not _LIBRARY.search(location) and not location.endswith(_GPU_FILE)
        fix = "Point it at a real file, or remove it."
        self.findings.append(Finding("symlink-loop", "note" if stray else "error", message, fix))


def read_file(path: Path, scanner: Scanner, prefix: Prefix | None) -> Subject:
    real = path.resolve()
    with opened(real) as region:
        if not region.peek(0, HEAD_BYTES).startswith(MAGICS):
            raise MalformedError("it is not a package, wheel, ELF file, offload bundle or kernel pack")
        if region.peek(0, 4) == elf.MAGIC and region.peek(0, 6) != elf.MAGIC_64:
            raise MalformedError("it is not a 64-bit little-endian ELF file, as everything of ROCm's is")
        binary = scanner.scan(region, str(path), str(real), Allowance(region.size))
    prefix = prefix or Prefix.enclosing(real)
    return Subject("file", str(prefix.root) if prefix else _NOWHERE, prefix, [binary], [str(real)])


def read_folder(folder: Prefix, scanner: Scanner, prefix: Prefix | None) -> Subject:
    root = str(folder.root)
    if folder.is_environment:
        subject = Subject("prefix", root, prefix or folder)
    else:
        subject = Subject("folder", root, prefix or Prefix.enclosing(folder.root) or folder)
    for entry in folder.entries:
        subject.paths.append(entry.path)
        try:
            # A link into the folder would be a second reading of a file; one that leaves it is the only one.
            if entry.is_symlink() and os.path.realpath(entry.path, strict=True).startswith(f"{root}/"):
                continue
            if entry.is_file() and not entry.name.endswith(_TEXT):
                with opened(entry.path) as region:
                    if (head := region.peek(0, HEAD_BYTES)).startswith(MAGICS):
                        subject.add(scanner, region, entry.path, Allowance(region.size))
                    else:
                        subject.add_foreign(entry.path, head)
        except (FileNotFoundError, NotADirectoryError):
            continue  # a link to nothing matters only to a library that needs it
        except OSError as error:
            if error.errno == errno.ELOOP:
                subject.add_loop(entry.path)
            elif error.errno in (errno.EACCES, errno.EPERM):
                folder.denied.append(entry.path)
            else:
                raise
    subject.binaries += [Binary(subject.shown(path), path, problem="it cannot be opened") for path in folder.denied]
    subject.paths += (f"{path}/" for path in folder.empty)
    subject.packages = packages.installed(folder)
    return subject


def read_libraries(prefix: Prefix, scanner: Scanner, installed: Sequence[PackageMetadata]) -> Subject:
    """An environment by its shared libraries alone, which spares opening every file."""
    subject = Subject("prefix", str(prefix.root), prefix, packages=list(installed))
    subject.paths = [entry.path for entry in prefix.entries]
    for path in dict.fromkeys(map(os.path.realpath, prefix.libraries)):
        with suppress(OSError), opened(path) as region:
            if region.peek(0, 6) == elf.MAGIC_64:
                subject.add(scanner, region, path, Allowance(region.size))
    return subject


def read_package(path: Path, scanner: Scanner, prefix: Prefix | None) -> Subject:
    top = str(prefix.root) if prefix else _NOWHERE
    site = str(prefix.site_packages[0]) if prefix and prefix.site_packages else f"{top}/lib/python/site-packages"
    subject = Subject("package", site if path.suffix.lower() == ".whl" else top, prefix)
    allowance = Allowance(path.stat().st_size)
    documents: dict[str, bytes] = {}
    has_payload = False
    for member in archive.members(path, allowance):
        name = posixpath.normpath(member.name)
        if _escapes(member.name) or _escapes(member.copy_of or ""):
            subject.findings.append(_unsafe(member.name))
        elif packages.DOCUMENTS.fullmatch(name):
            if member.size + sum(map(len, documents.values())) > packages.MAX_DOCUMENT_BYTES:
                raise MalformedError(f"{name} is larger than the limit of {packages.MAX_DOCUMENT_BYTES >> 20} MiB")
            documents[name] = b"".join(member.chunks)
        elif subject.root != top or not name.startswith("info/"):
            if not has_payload:
                small = name.endswith(".py") and member.size < packages.STUB_BYTES
                has_payload = packages.is_payload(name, b"".join(member.chunks) if small else None)
            _read_member(subject, scanner, member, f"{subject.root}/{name}", allowance)
    subject.packages = [replace(packages.from_documents(path.name, documents), has_payload=has_payload)]
    _check_links(subject)
    return subject


def _read_member(subject: Subject, scanner: Scanner, member: archive.Member, at: str, allowance: Allowance) -> None:
    subject.paths.append(at)
    if member.link is not None:
        subject.links[at] = member.link
    elif member.copy_of:
        subject.links[at] = f"{subject.root}/{member.copy_of}"
    elif not at.endswith(_TEXT):
        head = b""
        while len(head) < HEAD_BYTES and (chunk := next(member.chunks, b"")):
            head += chunk
        if head.startswith(MAGICS):
            # Section tables come last, so a binary cannot be read as a stream.
            with spooled(chain([head], member.chunks)) as region:
                subject.add(scanner, region, at, allowance)
        else:
            subject.add_foreign(at, head[:HEAD_BYTES])


def _escapes(name: str) -> bool:
    return name.startswith(("/", "\\")) or ".." in re.split(r"[/\\]", name)


def _unsafe(name: str) -> Finding:
    message = f"the member {name} would be written outside the folder that the package is installed in."
    return Finding.error("unsafe-path", message, "Do not install this package.")


def _check_links(subject: Subject) -> None:
    for location in subject.paths if subject.links else ():
        folder = subject.loader.follow(posixpath.dirname(location))
        if location in subject.links and subject.loader.follow(location) is None:
            subject.add_loop(location)
        elif folder and not f"{folder}/".startswith(f"{subject.root}/"):
            subject.findings.append(_unsafe(subject.shown(location)))
