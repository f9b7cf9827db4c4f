"""`gfxforge check`: builds a working tree, audits it, and runs its own tests in the emulator."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gfxforge.core.findings import Finding, no_errors
from gfxforge.core.paths import cache_dir
from gfxforge.core.progress import step
from gfxforge.core.scratch import scratch_folder
from gfxforge.extensions import failures, lacks, portability, project_tests, unittest_arguments, widths
from gfxforge.extensions.builds import Build, Builder, Failure
from gfxforge.extensions.compile_errors import CompileErrors
from gfxforge.extensions.compiles import Compiles, Help
from gfxforge.extensions.environment import Environment
from gfxforge.matrix import Architecture, Stack
from gfxforge.scaffold import metadata, origin, requirements
from gfxforge.scaffold.scan import SourceScan, scan
from gfxforge.validate import sanitizer
from gfxforge.validate.report import FAILED, NOT_VALIDATED, OK, Report


@dataclass(frozen=True)
class Options:
    stack: Stack
    # For pytest, or for unittest.
    arguments: Sequence[str] = ()
    unittest: bool = False
    # Whether to build with AMD's tools alone. By default, if the project has a ROCm path.
    stock: bool | None = None
    extra_specs: Sequence[str] = ()
    overrides: requirements.Overrides = requirements.NO_OVERRIDES
    channel: str | None = None
    timeout: float = 600
    devices: int | None = None
    # The codes of warnings and notes to leave out.
    ignored: Sequence[str] = ()
    sanitize: bool = True
    suppressions: Path | None = None


@dataclass(frozen=True)
class Checked:
    gfx: str
    stock: bool
    # The highest level reached: none, compiled, inspected or emulated.
    evidence: str
    status: int
    kernels: int = 0
    findings: list[Finding] = field(default_factory=list)
    help: list[Help] = field(default_factory=list)
    tests: Report | None = None
    # The whole of every failed test.
    log: Path | None = None
    # With each earlier card of the other width.
    comparisons: list[widths.Comparison] = field(default_factory=list)


@dataclass(frozen=True)
class _Built:
    scan: SourceScan  # its `stock` says how
    environment: Environment
    builder: Builder
    result: Build | Failure
    findings: list[Finding]

    @property
    def came_to_gpu_code(self) -> bool:
        return self.result.compiles.has_gpu_sources or (isinstance(self.result, Build) and bool(self.result.kernels))

    def errors(self, compiles: Compiles | None = None) -> CompileErrors:
        failure = self.result.error if isinstance(self.result, Failure) else None
        builder = self.builder
        return CompileErrors(
            builder.source, compiles or self.result.compiles, builder.architecture, builder.stock, failure
        )


def check(text: str, architectures: Sequence[Architecture], options: Options) -> Iterator[Checked]:
    """One result for each architecture, as it comes. After a failed build there are no more."""
    with scratch_folder(cache_dir("extensions")) as scratch:
        source = origin.obtain(text, scratch.resolve()).tree
        found = scan(source, options.stock).require_gpu_code(text)
        testing = _testing(source, options)
        told: set[Finding] = set()
        compares = options.sanitize and has_both_widths(architectures)
        runs: list[widths.Run] = []
        for architecture in architectures:
            built = _build_one_way(source, found, _environment(source, found, architecture, options), options)
            # Every card then gets the same kind of build.
            found, options = built.scan, replace(options, stock=built.scan.stock)
            folder = scratch.resolve() / architecture.name
            run = widths.Run(architecture.name, architecture.wavefront, folder / "launches")
            result = _judge(built, testing, folder, run if compares else None)
            if compares and result.tests:
                result = replace(result, comparisons=_compare(run, runs, testing))
                runs.append(run)
            findings = [*result.findings, *(_own_loaders(source) if options.unittest and result.tests else ())]
            new = [
                finding
                for finding in dict.fromkeys(findings)
                if finding.severity == "error" or (finding not in told and finding.code not in options.ignored)
            ]
            told.update(new)
            yield replace(result, findings=new)
            if result.evidence == "none":
                return


def has_both_widths(architectures: Sequence[Architecture]) -> bool:
    return len({architecture.wavefront for architecture in architectures if architecture.emulated}) > 1


def _compare(run: widths.Run, earlier: Sequence[widths.Run], testing: project_tests.Options) -> list[widths.Comparison]:
    with step("comparing the widths"):
        return [widths.compare(other, run, testing.suppressions) for other in earlier if other.lanes != run.lanes]


def comparisons_of(results: Sequence[Checked]) -> list[widths.Comparison]:
    return [comparison for result in results for comparison in result.comparisons]


def status_of(results: Sequence[Checked]) -> int:
    """An architecture that the emulator lacks counts only if there is no other."""
    if any(result.status == FAILED for result in results) or any(one.fails for one in comparisons_of(results)):
        return FAILED
    counted = (result for result in results if result.tests or result.evidence != "inspected")
    return max((result.status for result in counted), default=NOT_VALIDATED)


def _testing(source: Path, options: Options) -> project_tests.Options:
    arguments = unittest_arguments.for_pytest(options.arguments, source) if options.unittest else options.arguments
    suppressions = sanitizer.suppressions(options.suppressions, source)
    return project_tests.Options(arguments, options.timeout, options.sanitize, suppressions, options.devices)


def _own_loaders(source: Path) -> Iterator[Finding]:
    for name in unittest_arguments.with_own_loaders(source):
        message = f"{name}: its load_tests is not called, so only the module's own test cases can have run."
        yield Finding.warning("load-tests", message, "Make any tests that it adds into methods of a TestCase.")


def _environment(source: Path, found: SourceScan, architecture: Architecture, options: Options) -> Environment:
    environment = Environment.of(architecture, options.stack, found, options.overrides, options.channel)
    wanted = requirements.applicable(metadata.build_requirements(source), options.stack)
    return environment.with_asked(options.extra_specs).with_requirements(wanted)


def _build_one_way(source: Path, found: SourceScan, environment: Environment, options: Options) -> _Built:
    """What looked like a ROCm path is none if AMD's tools are turned away before they compile a kernel."""
    built = _build(source, found, environment)
    if not found.ships_kernels:
        return built
    if not found.stock:
        if (
            built.came_to_gpu_code
            and found.asks_for_cuda
            and not replace(built.builder, stock=True).lists_gpu_sources()
        ):
            built.findings.append(_needs_cuda(found.asks_for_cuda[0]))
        return built
    refusal = _refusal(built)
    if refusal is None:
        return built
    if options.stock is None:
        second = _build(source, replace(found, stock=False), built.environment)
        built = second if second.came_to_gpu_code else built
    built.findings.extend([_needs_cuda(refusal)] if refusal or not built.scan.stock else [])
    return built


def _build(source: Path, found: SourceScan, environment: Environment) -> _Built:
    """A setup.py may import what it does not declare, and then that is installed."""
    while True:
        prefix, findings = environment.install()
        builder = Builder(source, prefix, environment.architecture, found.stock)
        result = builder.build()
        missing = lacks.missing_modules(result.error.output) if isinstance(result, Failure) else []
        if (grown := environment.with_modules(missing)) == environment:
            return _Built(found, environment, builder, result, findings)
        environment = grown


def _refusal(built: _Built) -> str | None:
    """The place that keeps AMD's tools from the project's kernels, "" if it is not known, or None if nothing does."""
    if not built.came_to_gpu_code:
        return next(iter(built.scan.asks_for_cuda), "")
    first = next(iter(built.errors().diagnostics()), None) if isinstance(built.result, Failure) else None
    return first.place if first and first.code.replace(" ", "").startswith("#error") else None


def _needs_cuda(place: str) -> Finding:
    message = "with no CUDA on the machine, `pip install .` fails or builds no kernels."
    fix = "PyTorch's CUDAExtension builds on ROCm too: let `torch.version.hip` take this path as well."
    return Finding.warning("needs-cuda", f"{place}: {message}".removeprefix(": "), fix)


def _judge(built: _Built, testing: project_tests.Options, folder: Path, recorded: widths.Run | None) -> Checked:
    architecture, compiles = built.builder.architecture, built.result.compiles
    result = Checked(architecture.name, built.scan.stock, "none", FAILED, findings=built.findings, help=compiles.help)
    if isinstance(built.result, Failure):
        errors, is_ours = built.errors().explained()
        result = replace(result, status=NOT_VALIDATED if is_ours else FAILED, findings=[*errors, *result.findings])
    else:
        result = _inspect(result, built.result, built.scan)
        if result.evidence == "inspected" and architecture.emulated:
            tree = shutil.copytree(built.builder.source, folder / "tree", symlinks=True)
            tests = project_tests.ProjectTests(tree, built.scan, built.result, testing, recorded)
            report, late = tests.run(built.environment)
            result = _with_tests(result, built, failures.explained(report, tree, architecture), late)
            compiles.add(late)
    warnings = portability.warnings(built.builder.source, compiles, architecture) if result.stock else ()
    return replace(result, findings=[*result.findings, *warnings], help=compiles.help)


def _inspect(result: Checked, build: Build, found: SourceScan) -> Checked:
    findings = build.findings
    if found.makes_kernels_as_it_runs and not build.kernels:
        findings = [finding for finding in findings if finding.code != "no-gpu-code"]
        if found.ships_kernels:
            message = "the build compiled none of the project's CUDA kernels, so only those made as it runs are tested."
            findings.append(Finding.warning("not-compiled", message, "If a switch of its own turns them on, set it."))
    theirs = not no_errors(finding for finding in findings if not lacks.of_the_runtime(finding))
    return replace(
        result,
        evidence="inspected" if no_errors(findings) else "compiled",
        status=FAILED if theirs else NOT_VALIDATED,
        kernels=sum(build.kernels.values()),
        findings=[*result.findings, *(lacks.of_the_runtime(finding) or finding for finding in findings)],
    )


def _with_tests(result: Checked, built: _Built, report: Report, late: Compiles) -> Checked:
    assert isinstance(built.result, Build)
    findings = [*result.findings, *(finding for finding in report.findings if finding.severity != "error")]
    if not any(case.launches for case in report.tests):
        findings += portability.cuda_version_guards(built.result.folder)
    report = report.model_copy(update={"findings": [item for item in report.findings if item.severity == "error"]})
    # A library that no test loads has kernels too.
    report = report.with_changes(kernels=report.kernels.model_copy(update={"total": result.kernels}))
    if not result.stock:
        report = failures.excused_for_want_of_lds(report, built.builder.architecture)
    status = report.status
    # The project may have caught the error, and gone on without its kernels.
    if late.errors:
        errors, is_ours = built.errors(late).explained()
        report = failures.excused_for_want_of_kernels(report) if is_ours else report
        findings += errors
        status = NOT_VALIDATED if is_ours and report.status != FAILED else FAILED
    return replace(
        result,
        evidence="emulated" if status == OK else "inspected",
        status=status,
        kernels=result.kernels + report.kernels.built_at_run_time.total,
        findings=findings,
        tests=report,
        log=failures.write_log(report),
    )
