"""`gfxforge test` on this machine."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding, no_errors
from gfxforge.core.paths import bundled
from gfxforge.core.progress import step
from gfxforge.matrix import Target
from gfxforge.validate import (
    amd_runtime,
    coverage,
    devices,
    interposer,
    packages,
    preflight,
    sanitizer,
    session,
    vendor_runtime,
)
from gfxforge.validate.backend import is_rocjitsu, says_it_is_emulated
from gfxforge.validate.emulate import emulated_card
from gfxforge.validate.environment import Environment, Interpreter, architecture_of
from gfxforge.validate.report import Count, Extension, Report, SuiteRun
from gfxforge.validate.suites import Suite, discover, modules_of

_LIBRARY_LACKS_CARD = re.compile(r"gfxforge emulator: unsupported: (the emulator's \w+ is Debian's build, .*)")


@dataclass(frozen=True)
class RunRequest:
    prefix: Path
    timeout: float
    suites: tuple[str, ...] = ()
    quick: bool = False
    keyword: str = ""
    require: str | None = None
    gfx: Target | None = None
    hip: str = amd_runtime.OURS
    devices: int | None = None
    root: Path = Path("/")  # where the node's sys and dev are
    sanitize: bool | None = None  # by default, wherever the prefix has the emulator
    suppressions: tuple[sanitizer.Suppression, ...] = ()

    @property
    def selection(self) -> str:
        words = [f"--suite {name}" for name in self.suites]
        words += ["--quick"] if self.quick else []
        words += [f"-k {self.keyword}"] if self.keyword else []
        return " ".join(words) or "all"

    @property
    def vendors_runtime(self) -> Path | None:
        """The prefix's own HIP runtime, if that is to drive the emulated card."""
        has_a_card = any(map(is_rocjitsu, re.split("[ :]", os.environ.get("LD_PRELOAD", ""))))
        wanted = self.require == "emulator" and not has_a_card
        return vendor_runtime.runtime_in(self.prefix.expanduser().absolute()) if wanted else None


class Prepared(NamedTuple):
    environment: Environment
    contents: Interpreter
    report: Report
    suites: list[Suite]  # those that can run
    extensions: dict[str, list[Extension]]  # by suite


def fetch(request: RunRequest) -> None:
    """Puts all that a run needs into the cache, so that it can be made with no network."""
    environment, contents, suites = _open(request)
    with step(f"fetching what the suites need for {environment.prefix}"):
        for suite in suites:
            with _staged(suite, contents):
                if suite.has_kernels:
                    interposer.build(environment.prefix)


def prepare(request: RunRequest) -> Prepared:
    """The checks before any test. One that fails keeps back only the suites that it concerns."""
    environment, contents, suites = _open(request)
    timeout = min(request.timeout, preflight.IMPORT_SECONDS)
    runtime = next(filter(None, (suite.manifest.hip_runtime for suite in suites)), None)
    report = preflight.check_machine(
        environment, contents, request.require, request.gfx, timeout, runtime, suites, request.root
    )
    if report.backend == "emulator" and says_it_is_emulated(report.card):
        report = report.with_changes(emulator_runtime=amd_runtime.AMD if request.vendors_runtime else request.hip)
    has_device = no_errors(report.findings)
    # Where PyTorch does not import, no extension of it will.
    extensions, findings = preflight.import_extensions(environment, suites if report.pytorch else [], timeout)
    report = preflight.check_extensions(
        report.with_changes(findings, selection=request.selection),
        [contents.modules[name] for name in ("torch", *modules_of(suites)) if name in contents.modules],
        list(dict.fromkeys(extension for group in extensions.values() for extension in group)),
        [suite.manifest.package for suite in suites if suite.manifest.package],
    )
    if not has_device:
        return Prepared(environment, contents, report, [], extensions)

    not_run, findings = {}, []
    for suite in suites:
        if not _runs_on(suite, report, request):
            not_run[suite.name] = f"it is for {' or '.join(suite.manifest.backends)} only"
        elif report.pytorch and suite.name not in extensions:
            not_run[suite.name] = "its extension does not load"
        elif not all(no_errors(preflight.wrong_code(found, report.target)) for found in extensions.get(suite.name, ())):
            not_run[suite.name] = f"its extension cannot run on {report.gfx}"
    for name in sorted(set(request.suites) - {suite.name for suite in suites if _runs_on(suite, report, request)}):
        message = f"the suite {name} does not apply to {environment.prefix} (backend: {report.backend})."
        findings.append(Finding.error("no-tests", message, "See the module and the backends in its suite.yaml."))
    ready = [suite for suite in suites if suite.name not in not_run]
    return Prepared(environment, contents, report.with_changes(findings, not_run=not_run), ready, extensions)


def _runs_on(suite: Suite, report: Report, request: RunRequest) -> bool:
    # Where an emulator runs the vendor's PyTorch, the suites for hardware hold too, but slowly.
    borrowed = report.backend == "emulator" and not _stands_in(report, request) and suite.name in request.suites
    if _rehearses(suite, report, request):
        return True
    return report.backend in suite.manifest.backends or (borrowed and "hardware" in suite.manifest.backends)


def _stands_in(report: Report, request: RunRequest) -> bool:
    """Whether PyTorch's own work is the CPU's."""
    return report.backend == "emulator" and says_it_is_emulated(report.card) and not request.vendors_runtime


def _rehearses(suite: Suite, report: Report, request: RunRequest) -> bool:
    """Whether only its tests of several cards run."""
    return _stands_in(report, request) and bool(suite.manifest.on_emulated_cards) and devices.count(request.devices) > 1


def test(request: RunRequest) -> Report:
    report = _run_suites(request, prepare(request))
    if request.sanitize and report.tests and report.kernel_findings is None:
        return report.with_changes([sanitizer.NOTHING_WATCHED])
    return report


def _run_suites(request: RunRequest, prepared: Prepared) -> Report:
    environment, contents, report, suites, extensions = prepared
    if not suites and not no_errors(report.findings):
        return report

    files = {suite.name: [Path(extension.path) for extension in extensions.get(suite.name, ())] for suite in suites}
    modules = {suite.name: filter(None, [contents.modules.get(suite.manifest.module or "")]) for suite in suites}
    owners = packages.owners(environment.prefix, {name: [*files[name], *modules[name]] for name in files})
    outcomes, runs, findings = [], [], list[Finding]()
    for suite in suites:
        manifest = suite.manifest
        if _rehearses(suite, report, request):
            manifest = manifest.model_copy(update={"tests": manifest.on_emulated_cards, "uses_cpu": True})
        counted = files[suite.name]
        if report.backend == "cuda":
            # The interposer speaks HIP only, so the control run on an NVIDIA GPU counts nothing.
            counted, manifest = [], manifest.model_copy(update={"libraries": (), "triton": False})
        with step(f"running the suite {suite.name} on {report.card}"), _staged(suite, contents) as work:
            outcomes.append(
                outcome := session.run(_plan(Suite(suite.folder, manifest), request, work, counted), environment)
            )
        on_cpu = report.backend == "emulator" and manifest.emulator_uses_cpu and not outcome.launched
        outcome.counted &= not on_cpu
        kernels = Count(launched=len(outcome.launched), total=len(outcome.registered))
        if counted and manifest.complete and not request.keyword:
            findings += coverage.check(suite.name, outcome, manifest.not_launched)
        runs.append(
            SuiteRun(
                name=suite.name,
                packages=sorted({*owners[suite.name], *filter(None, [manifest.package])}),
                kernels=kernels if outcome.counted else None,
                cpu_only=manifest.uses_cpu or on_cpu,
            )
        )
    reasons = {template: reason for suite in suites for template, reason in suite.manifest.not_launched.items()}
    findings += _skip_where_a_library_lacks_the_card(outcomes)
    # What passed decides: a suite whose tests were all skipped or left out lends the run nothing.
    passed = {case.suite for outcome in outcomes for case in outcome.cases if case.outcome == "passed"}
    cpu_only = {run.cpu_only for run in runs if run.name in passed or not passed} == {True}
    return conclude(report.with_changes(findings, cpu_only=cpu_only, suites=runs), outcomes, reasons)


def _skip_where_a_library_lacks_the_card(outcomes: Sequence[session.Outcome]) -> list[Finding]:
    """Such a test has shown nothing wrong with the package. Gives a warning for each library."""
    counts: Counter[str] = Counter()
    for outcome in outcomes:
        for index, case in enumerate(outcome.cases):
            if case.outcome == "failed" and (lack := _LIBRARY_LACKS_CARD.search(case.message)):
                changes = {"outcome": "skipped", "message": f"not validated: {lack[1]}"}
                outcome.cases[index] = case.model_copy(update=changes)
                counts[lack[1]] += 1
    fix = "Run them on hardware, or in the emulator for gfx942."
    return [
        Finding.warning("beyond-emulator", f"tests not validated: {count}, as {why}.", fix)
        for why, count in counts.items()
    ]


def conclude(report: Report, outcomes: Sequence[session.Outcome], reasons: Mapping[str, str]) -> Report:
    kernels = coverage.count(outcomes, [Path(extension.path) for extension in report.extensions], reasons)
    launched = Counter(library for library, _ in {kernel for outcome in outcomes for kernel in outcome.launched})
    watched = [outcome.kernel_findings for outcome in outcomes if outcome.kernel_findings is not None]
    report = report.with_changes(
        (finding for outcome in outcomes for finding in outcome.findings),
        tests=[*report.tests, *(case for outcome in outcomes for case in outcome.cases)],
        kernel_findings=[finding for found in watched for finding in found] if watched else None,
        kernels=kernels,
        extensions=[
            extension.model_copy(update={"launched": launched[str(Path(extension.path).resolve())]})
            for extension in report.extensions
        ],
    )
    # Tests of a reference or of an error message can pass while every kernel test is skipped.
    needs_launch = report.backend != "cuda" and any(outcome.counted for outcome in outcomes)
    proved = any(case.outcome == "passed" and (case.launches or not needs_launch) for case in report.tests)
    if proved or report.count("failed") or not no_errors(report.findings):
        return report
    message = f"no kernel test passed or failed in {report.prefix} (backend: {report.backend})."
    return report.with_changes([Finding.error("no-tests", message, "Check the selection, and what is installed.")])


def _open(request: RunRequest) -> tuple[Environment, Interpreter, list[Suite]]:
    environment = Environment.at(request.prefix)
    if request.sanitize:
        sanitizer.require(environment.prefix)
    settings = devices.variables(request.devices) | _runtime_variables(environment.prefix, request)
    environment = replace(environment, settings=settings)
    suites = discover(environment.prefix, request.suites)
    contents = environment.contents(modules_of(suites))
    return environment, contents, [suite for suite in suites if suite.applies(environment.prefix, contents)]


def _runtime_variables(prefix: Path, request: RunRequest) -> dict[str, str]:
    if runtime := request.vendors_runtime:
        data = matrix.load()
        target, _ = emulated_card(str(request.gfx) if request.gfx else architecture_of(prefix), data, data.stack())
        return vendor_runtime.variables(prefix, runtime, str(target))
    if request.devices and not (prefix / "lib/gfx-emulator").is_dir():
        raise InputError(
            "--devices is for emulated cards.", "Leave it out: the tests use the cards that the node shows."
        )
    return amd_runtime.variables(prefix) if request.hip == amd_runtime.AMD else {}


@contextmanager
def _staged(suite: Suite, contents: Interpreter) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gfxforge-", ignore_cleanup_errors=True) as folder:
        suite.stage(contents, Path(folder, "tests"), Path(folder, "site"))
        yield Path(folder)


def _plan(suite: Suite, request: RunRequest, work: Path, counted: list[Path]) -> session.Plan:
    options: list[str | Path] = ["-c", bundled("tests/kernels/pytest.ini"), "--rootdir=.", "--confcutdir=."]
    options += ["--basetemp", work / "temporary", *(["-m", "not slow"] if request.quick else [])]
    if keywords := [f"({keyword})" for keyword in (suite.manifest.keyword, request.keyword) if keyword]:
        options += ["-k", " and ".join(keywords)]
    return session.Plan(
        name=suite.name,
        folder=work / "tests",
        options=options,
        paths=suite.manifest.tests or ["."],
        python_path=[work / "site"],
        counted=counted,
        counts_triton=suite.manifest.triton,
        libraries=suite.manifest.libraries,
        # Upstream tests are not ours to mark, and many have a CPU case.
        without_kernel="skip" if suite.manifest.sdist else "fail",
        timeout=request.timeout,
        variables={"PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        sanitizes=request.sanitize is not False and sanitizer.is_in(request.prefix.expanduser()),
        suppressions=[*request.suppressions, *suite.manifest.known_findings],
        xfail_expects_faults=True,
    )
