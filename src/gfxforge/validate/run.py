"""`gfxforge test` on this machine."""

import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gfxforge import node
from gfxforge.findings import Finding, no_errors
from gfxforge.matrix import Target
from gfxforge.progress import step
from gfxforge.validate import coverage, interposer, packages, preflight, session
from gfxforge.validate.environment import Contents, Device, Environment
from gfxforge.validate.report import Report
from gfxforge.validate.session import Selection
from gfxforge.validate.suites import Suite, discover, modules_of

# A first import from a cold network file system can take a minute or two.
IMPORT_SECONDS = 180
PROBE_SECONDS = 60


@dataclass(frozen=True)
class Request:
    prefix: Path
    selection: Selection
    suites: tuple[str, ...] = ()
    require: str | None = None
    gfx: Target | None = None


def fetch(request: Request) -> None:
    """Puts all that a run needs into the cache, so that it can be made with no network."""
    environment, contents, suites = _open(request)
    with step(f"fetching what the suites need for {environment.prefix}"):
        for suite in suites:
            suite.fetch(contents)
        if any(suite.manifest.extensions for suite in suites):
            interposer.build(environment.prefix)


def test(request: Request) -> Report:
    environment, contents, suites = _open(request)
    report = _preflight(request, environment, contents, suites)
    if not no_errors(report.findings):
        return report
    suites = [suite for suite in suites if report.backend in suite.manifest.backends]
    report = _run_suites(report, suites, environment, contents, request.selection)
    absent = sorted(set(request.suites) - {suite.name for suite in suites})
    # Tests of a reference or of an error message can pass while every kernel test is skipped.
    unproved = report.kernels.total and not report.kernels.launched
    if absent or (not report.count("failed") and (unproved or not report.count("passed"))):
        what = f"the suite {absent[0]} does not apply" if absent else "no kernel test ran"
        message = f"{what} in {environment.prefix} (backend: {report.backend})."
        finding = Finding.error("no-tests", message, "Check --suite and -k, and that the package is installed.")
        return report.model_copy(update={"findings": [*report.findings, finding]})
    return report


def _open(request: Request) -> tuple[Environment, Contents, list[Suite]]:
    environment = Environment.at(request.prefix)
    suites = discover(environment.prefix, request.suites)
    contents = environment.contents(modules_of(suites), PROBE_SECONDS)
    return environment, contents, [suite for suite in suites if suite.manifest.module in contents.modules]


def _preflight(request: Request, environment: Environment, contents: Contents, suites: list[Suite]) -> Report:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    timeout = min(request.selection.timeout, IMPORT_SECONDS)
    device, findings = preflight.find_device(environment, contents, timeout)
    backend = preflight.backend_of(device)
    if backend != "none":
        findings += preflight.check_device(device, request.require, request.gfx)
    driver = None
    if backend == "hardware" or (backend == "none" and contents.rocm):
        diagnosis = node.doctor(environment.prefix)
        findings += diagnosis.findings
        driver = diagnosis.driver

    # Where PyTorch does not import, no extension of it will.
    names = sorted({name for suite in suites for name in suite.manifest.extensions}) if device.pytorch else []
    extensions, problems = preflight.import_extensions(environment, names, timeout)
    card = _target_of(device)
    if card:
        problems += preflight.check_code(extensions, card)
    modules = [path for name, path in contents.modules.items() if name in {"torch", *modules_of(suites)}]
    tested, changed = packages.tested(environment.prefix, modules, extensions)
    return Report(
        prefix=str(environment.prefix),
        host=platform.node(),
        started=started,
        backend=backend,
        gfx=card.processor if card else None,
        card=device.card,
        driver=driver,
        pytorch=device.pytorch,
        hip=device.hip,
        selection=_describe(request),
        packages=tested,
        extensions=extensions,
        findings=[*findings, *problems, *changed],
    )


def _target_of(device: Device) -> Target | None:
    return Target.parse(device.target) if device.target else None


def _describe(request: Request) -> str:
    words = [f"--suite {name}" for name in request.suites]
    words += ["--quick"] if request.selection.quick else []
    words += [f"-k {request.selection.keyword}"] if request.selection.keyword else []
    return " ".join(words) or "all"


def _run_suites(
    report: Report, suites: list[Suite], environment: Environment, contents: Contents, selection: Selection
) -> Report:
    files = {extension.module: Path(extension.path) for extension in report.extensions}
    whole, findings = session.Outcome(), list(report.findings)
    reasons: dict[str, str] = {}
    for suite in suites:
        # The interposer speaks HIP only, so the control run on an NVIDIA GPU counts nothing.
        counted = [files[name] for name in suite.manifest.extensions if report.backend != "cuda"]
        with step(f"running the suite {suite.name} on {report.card}"):
            outcome = session.run(suite, environment, contents, counted, selection)
        if counted and suite.manifest.complete and not selection.keyword:
            missed = coverage.missed(outcome.registered, outcome.launched)
            findings += coverage.check(suite.name, missed, suite.manifest.not_launched)
        reasons |= suite.manifest.not_launched
        whole.cases += outcome.cases
        whole.registered |= outcome.registered
        whole.launched |= outcome.launched
    kernels = coverage.count(whole.registered, whole.launched, files.values(), reasons)
    return report.model_copy(update={"tests": whole.cases, "kernels": kernels, "findings": findings})
