"""`gfxforge check`: builds a working tree, audits it, and runs its own tests in the emulator."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import PathDistribution
from pathlib import Path

from gfxforge.audit import audit
from gfxforge.builder.runner import BuildError
from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_dir
from gfxforge.extensions import origin, portability, requirements, workbench
from gfxforge.formats.extract import extract
from gfxforge.matrix import Architecture, Stack, Target
from gfxforge.validate import project
from gfxforge.validate.report import FAILED, NOT_VALIDATED, OK, Report


@dataclass(frozen=True)
class Options:
    stack: Stack
    pytest_arguments: Sequence[str]
    extra_specs: Sequence[str]
    timeout: float


@dataclass(frozen=True)
class Checked:
    gfx: str
    # The highest level reached: none, compiled, inspected or emulated.
    evidence: str
    status: int
    kernels: int = 0
    findings: list[Finding] = field(default_factory=list)
    tests: Report | None = None


def check(text: str, architectures: Sequence[Architecture], options: Options) -> Iterator[Checked]:
    """One result for each architecture, as it comes. After a failed build there are no more."""
    with tempfile.TemporaryDirectory(dir=cache_dir("extensions"), ignore_cleanup_errors=True) as scratch:
        source = origin.obtain(text, Path(scratch))
        if not portability.has_gpu_sources(source.tree):
            raise InputError(f"{text} has no .cu or .hip file.", "Name the top of a project with a CUDA extension.")
        scanned = portability.scan(source.tree)
        host = workbench.build_requirements(source.tree, options.stack)
        notes = [*host.findings, *(finding for finding in scanned if finding.severity != "error")]
        for architecture in architectures:
            tree = shutil.copytree(source.tree, Path(scratch, architecture.name, "tree"), symlinks=True)
            try:
                wheel = workbench.wheel(tree, workbench.prefix(architecture, options.stack, host.specs), architecture)
            except BuildError as error:
                # Only now is it known that the unportable places are in files that the project compiles.
                failure = Finding.error("build-failed", error.message, error.fix)
                yield Checked(architecture.name, "none", FAILED, findings=[*host.findings, *scanned, failure])
                return
            yield _validate(wheel, tree, architecture, host.specs, notes, options)
            notes = []


def _validate(
    wheel: Path, tree: Path, architecture: Architecture, host: list[str], notes: list[Finding], options: Options
) -> Checked:
    # Over the sources, as an in-place build would: tests then get the built package however pytest sets their path.
    site = tree / "src" if any(tree.glob("src/*/__init__.py")) else tree
    # The audit gets the files without the metadata, whose CUDA-only requirements are filtered below.
    files = tree.with_name("files")
    extract(wheel, files)
    (info,) = (folder.name for folder in files.glob("*.dist-info"))
    shutil.copytree(files, site, dirs_exist_ok=True)
    shutil.rmtree(files / info)
    needed = requirements.for_conda(
        PathDistribution(site / info).requires or (), options.stack, requirements.TEST_EXTRAS
    )
    prefix = workbench.prefix(architecture, options.stack, [*host, *needed.specs, *options.extra_specs])

    name, target = architecture.name, Target(architecture.name)
    inspection = audit(files, target, prefix=prefix, exact=True, kernels=0)
    findings = [*notes, *needed.findings, *(finding for finding in inspection.findings if finding.severity != "note")]
    kernels = sum(file.kernels for file in inspection.files)
    if not inspection.ok:
        return Checked(name, "compiled", FAILED, kernels, findings)
    if not architecture.emulated:
        return Checked(name, "inspected", NOT_VALIDATED, kernels, findings)
    libraries = [site / file.path for file in inspection.files if file.kernels]
    report = project.test(
        prefix, tree, options.pytest_arguments, site=site, libraries=libraries, gfx=target, timeout=options.timeout
    )
    return Checked(name, "emulated" if report.status == OK else "inspected", report.status, kernels, findings, report)


def status_of(results: Sequence[Checked]) -> int:
    """An architecture that the emulator lacks counts only if there is no other."""
    if any(result.status == FAILED for result in results):
        return FAILED
    return max((result.status for result in results if result.tests), default=NOT_VALIDATED)
