"""`gfxforge check`: builds a working tree, audits it, and runs its own tests in the emulator."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gfxforge.core.findings import Finding, no_errors
from gfxforge.core.paths import cache_dir
from gfxforge.core.scratch import scratch_folder
from gfxforge.extensions import blame, builds, failures, portability, trial
from gfxforge.extensions.supplies import Bench
from gfxforge.matrix import Architecture, Stack
from gfxforge.nvcc import presenting
from gfxforge.scaffold import metadata, origin, requirements
from gfxforge.scaffold.survey import Survey, survey
from gfxforge.validate import sanitizer
from gfxforge.validate.report import FAILED, NOT_VALIDATED, OK, Report

_SHOW_CUDA = f"For a recipe, set {presenting.VARIABLE}=cuda and have gfx-cuda-compat in `host`."


@dataclass(frozen=True)
class Options:
    stack: Stack
    pytest_arguments: Sequence[str]
    extra_specs: Sequence[str]
    timeout: float
    overrides: requirements.Overrides = requirements.NO_OVERRIDES
    # The codes of warnings and notes to leave out.
    ignored: Sequence[str] = ()
    sanitize: bool = True
    suppressions: Path | None = None


@dataclass(frozen=True)
class Checked:
    gfx: str
    # The highest level reached: none, compiled, inspected or emulated.
    evidence: str
    status: int
    kernels: int = 0
    findings: list[Finding] = field(default_factory=list)
    tests: Report | None = None
    # The whole of every failed test.
    log: Path | None = None


def check(text: str, architectures: Sequence[Architecture], options: Options) -> Iterator[Checked]:
    """One result for each architecture, as it comes. After a failed build there are no more."""
    with scratch_folder(cache_dir("extensions")) as scratch:
        source = origin.obtain(text, scratch.resolve()).tree
        found = survey(source).require_gpu_code(text)
        told: set[Finding] = set()
        for architecture in architectures:
            result = _check_one(source, found, architecture, options, Path(scratch, architecture.name).resolve())
            new = [
                finding
                for finding in dict.fromkeys(result.findings)
                if finding.severity == "error" or (finding not in told and finding.code not in options.ignored)
            ]
            told.update(new)
            yield replace(result, findings=new)
            if result.evidence == "none":
                return


def _check_one(source: Path, found: Survey, architecture: Architecture, options: Options, folder: Path) -> Checked:
    name = architecture.name
    suppressions = sanitizer.suppressions(options.suppressions, source)
    bench = Bench.of(architecture, options.stack, found).with_asked(options.extra_specs)
    bench = bench.with_requirements(
        requirements.for_conda(metadata.build_requirements(source), options.stack, overrides=options.overrides)
    )
    bench, build = _build(source, bench)
    if found.ships_kernels and _came_to_no_kernel(build) and _was_shown_rocm(source):
        note = Finding.note("shown-cuda", "shown ROCm, the build compiled no kernel, so it was shown CUDA.", _SHOW_CUDA)
        second = _build(source, replace(bench, shows_cuda=True, findings=(*bench.findings, note)))
        bench, build = (bench, build) if _came_to_no_kernel(second[1]) else second
    if isinstance(build, builds.FailedBuild):
        return _failed_build(build, source, bench)

    # Which files are compiled at import is known only to the code that does it.
    scanned = portability.scan(source, None if found.compiles_at_import else build.compiled)
    findings = [*bench.findings, *(finding for finding in scanned if finding.severity != "error"), *build.findings]
    if found.makes_kernels_as_it_runs and not build.kernels:
        findings = [finding for finding in findings if finding.code != "no-gpu-code"]
        if found.ships_kernels:
            message = "the build compiled none of the project's CUDA kernels, so only those made as it runs are tested."
            findings.append(Finding.warning("not-compiled", message, "If a switch of its own turns them on, set it."))
    kernels = sum(build.kernels.values())
    if not no_errors(findings):
        ours = [finding for finding in findings if blame.lack_of_runtime(finding)]
        findings = [blame.lack_of_runtime(finding) or finding for finding in findings]
        theirs = sum(finding.severity == "error" for finding in findings) > len(ours)
        return Checked(name, "compiled", FAILED if theirs else NOT_VALIDATED, kernels, findings)
    if not architecture.emulated:
        return Checked(name, "inspected", NOT_VALIDATED, kernels, findings)

    tree = shutil.copytree(source, folder / "tree", symlinks=True)
    tests = trial.Trial(
        tree, found, build, options.pytest_arguments, options.timeout, options.overrides, options.sanitize, suppressions
    )
    report = failures.explained(tests.run(replace(bench, findings=())), tree)
    findings += [finding for finding in report.findings if finding.severity != "error"]
    if report.status == FAILED and found.compiles_at_import and not report.kernels.built_at_run_time.total:
        findings += [finding for finding in scanned if finding.severity == "error"]
    if not any(case.launches for case in report.tests):
        findings += portability.cuda_version_guards(build.folder)
    report = report.model_copy(update={"findings": [item for item in report.findings if item.severity == "error"]})
    status = report.status
    evidence = "emulated" if status == OK else "inspected"
    kernels += report.kernels.built_at_run_time.total
    return Checked(name, evidence, status, kernels, findings, report, failures.write_log(report))


def _build(source: Path, bench: Bench) -> tuple[Bench, builds.Build | builds.FailedBuild]:
    """A setup.py may import what it does not declare, and then that is installed."""
    tried: set[str] = set()
    while True:
        try:
            return bench, builds.build(source, bench)
        except builds.FailedBuild as failure:
            missing = [module for module in blame.missing_modules(failure.output) if module not in tried]
            tried.update(missing)
            grown, _ = trial.with_modules(bench, missing)
            if grown == bench:
                return bench, failure
            bench = grown


def _came_to_no_kernel(build: builds.Build | builds.FailedBuild) -> bool:
    return not any(name.endswith((".cu", ".hip")) for name in build.compiled) and not getattr(build, "kernels", None)


def _was_shown_rocm(source: Path) -> bool:
    return presenting.VARIABLE not in os.environ and presenting.knows_rocm(presenting.scripts_of(source))


def _failed_build(failure: builds.FailedBuild, source: Path, bench: Bench) -> Checked:
    # Only now is it known that the unportable places are in files that the project compiles.
    scanned = portability.scan(source, failure.compiled or None)
    lack = blame.lack(failure.output)
    if not lack and (missing := blame.missing_modules(failure.output)) and not any(source.glob(f"**/{missing[0]}*")):
        lack = f"the build imports {missing[0]}, which could not be installed.", "Supply it with --with."
    findings = [*bench.findings, *scanned, Finding.error("build-failed", failure.message, failure.fix)]
    if lack:
        findings.append(Finding.error("beyond-gfxforge", f"gfxforge cannot build it: {lack[0]}", lack[1]))
    return Checked(bench.architecture.name, "none", NOT_VALIDATED if lack else FAILED, findings=findings)


def status_of(results: Sequence[Checked]) -> int:
    """An architecture that the emulator lacks counts only if there is no other."""
    if any(result.status == FAILED for result in results):
        return FAILED
    counted = (result for result in results if result.tests or result.evidence != "inspected")
    return max((result.status for result in counted), default=NOT_VALIDATED)
