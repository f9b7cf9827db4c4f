"""`gfxforge test` on this machine."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gfxforge.core.findings import Finding, no_errors
from gfxforge.core.paths import bundled
from gfxforge.core.progress import step
from gfxforge.matrix import Target
from gfxforge.validate import amd_runtime, coverage, interposer, preflight, session
from gfxforge.validate.environment import Contents, Environment
from gfxforge.validate.report import Report
from gfxforge.validate.suites import Suite, discover, modules_of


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

    @property
    def selection(self) -> str:
        words = [f"--suite {name}" for name in self.suites]
        words += ["--quick"] if self.quick else []
        words += [f"-k {self.keyword}"] if self.keyword else []
        return " ".join(words) or "all"


def fetch(request: RunRequest) -> None:
    """Puts all that a run needs into the cache, so that it can be made with no network."""
    environment, contents, suites = _open(request)
    with step(f"fetching what the suites need for {environment.prefix}"):
        for suite in suites:
            with _staged(suite, contents):
                if suite.has_kernels:
                    interposer.build(environment.prefix)


def test(request: RunRequest) -> Report:
    environment, contents, suites = _open(request)
    timeout = min(request.timeout, preflight.IMPORT_SECONDS)
    runtime = next(filter(None, (suite.manifest.hip_runtime for suite in suites)), None)
    report = preflight.check_machine(environment, contents, request.require, request.gfx, timeout, runtime)
    if report.backend == "emulator":
        report = report.with_changes(emulator_runtime=request.hip)
    # Where PyTorch does not import, no extension of it will.
    extensions, findings = preflight.import_extensions(environment, suites if report.pytorch else [], timeout)
    report = preflight.check_extensions(
        report.with_changes(findings, selection=request.selection),
        [contents.modules[name] for name in ("torch", *modules_of(suites)) if name in contents.modules],
        list(dict.fromkeys(extension for group in extensions.values() for extension in group)),
        [suite.manifest.package for suite in suites if suite.manifest.package],
    )
    if not no_errors(report.findings):
        return report

    suites = [suite for suite in suites if report.backend in suite.manifest.backends]
    outcomes, findings = [], []
    for suite in suites:
        # The interposer speaks HIP only, so the control run on an NVIDIA GPU counts nothing.
        counted = [Path(extension.path) for extension in extensions.get(suite.name, ()) if report.backend != "cuda"]
        with step(f"running the suite {suite.name} on {report.card}"), _staged(suite, contents) as work:
            outcomes.append(session.run(_plan(suite, request, work, counted), environment))
        if counted and suite.manifest.complete and not request.keyword:
            findings += coverage.check(suite.name, outcomes[-1], suite.manifest.not_launched)
    for name in sorted(set(request.suites) - {suite.name for suite in suites}):
        message = f"the suite {name} does not apply to {environment.prefix} (backend: {report.backend})."
        findings.append(Finding.error("no-tests", message, "See the module and the backends in its suite.yaml."))
    reasons = {template: reason for suite in suites for template, reason in suite.manifest.not_launched.items()}
    cpu_only = report.backend == "emulator" and {suite.manifest.emulator_uses_cpu for suite in suites} == {True}
    return conclude(report.with_changes(findings, cpu_only=cpu_only), outcomes, reasons)


def conclude(report: Report, outcomes: Sequence[session.Outcome], reasons: Mapping[str, str]) -> Report:
    kernels = coverage.count(outcomes, [Path(extension.path) for extension in report.extensions], reasons)
    launched = Counter(library for library, _ in {kernel for outcome in outcomes for kernel in outcome.launched})
    report = report.with_changes(
        tests=[case for outcome in outcomes for case in outcome.cases],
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


def _open(request: RunRequest) -> tuple[Environment, Contents, list[Suite]]:
    environment = Environment.at(request.prefix)
    if request.hip == amd_runtime.AMD:
        environment = replace(environment, settings=amd_runtime.variables(environment.prefix))
    suites = discover(environment.prefix, request.suites)
    contents = environment.contents(modules_of(suites))
    return environment, contents, [suite for suite in suites if suite.applies(environment.prefix, contents)]


@contextmanager
def _staged(suite: Suite, contents: Contents) -> Iterator[Path]:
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
        # Upstream tests are not ours to mark, and many have a CPU case.
        without_kernel="skip" if suite.manifest.sdist else "fail",
        timeout=request.timeout,
        variables={"PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    )
