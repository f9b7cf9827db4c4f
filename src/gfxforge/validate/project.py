"""A project's own tests, run in its folder with its pytest configuration, against a build of it."""

import platform
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from gfxforge.core.files import write_text
from gfxforge.core.findings import Finding, no_errors
from gfxforge.core.progress import step
from gfxforge.matrix import Target
from gfxforge.validate import devices, preflight, sanitizer, session
from gfxforge.validate.environment import Environment, Interpreter
from gfxforge.validate.report import Report
from gfxforge.validate.run import conclude
from gfxforge.validate.suites import stage_modules

_EMULATORS_LIMIT = re.compile(
    rf"gfxforge emulator: (?:unsupported|timeout): .*|\A{session.TIMED_OUT} .*"
    r"|Could not run 'aten::\S+' with arguments from the '(?:Sparse|Nested|Quantized)\w*CUDA' backend"
    r"|Failed: Timeout \(?>[\d.]+s.*"  # pytest-timeout's
    # The emulator's work takes no time, so a stream or an event is never seen to be busy.
    r"|assert not \S+\.query\(\)|assertFalse\(\S+\.query\(\)"
)


@dataclass(frozen=True)
class Setting:
    """What the tests find around them, beyond the prefix."""

    variables: Mapping[str, str] = field(default_factory=dict)
    counts_triton: bool = False
    absent: Sequence[str] = ()
    devices: int | None = None
    sanitizes: bool = True
    suppressions: Sequence[sanitizer.Suppression] = ()
    seeds: bool = False
    # Where to keep what the prefix says of its GPU, which takes an import of PyTorch to ask.
    machine_file: Path | None = None


PLAIN = Setting()


def test(
    prefix: Path,
    folder: Path,
    arguments: Sequence[str],
    *,
    site: Path,
    libraries: Sequence[Path],
    gfx: Target,
    timeout: float,
    setting: Setting = PLAIN,
) -> Report:
    """`site` holds the build, and `libraries` are its files with GPU code. Tests may launch no kernel, but one must."""
    environment = replace(Environment.at(prefix), settings=devices.variables(setting.devices))
    contents = environment.contents([])
    report = _machine(environment, contents, gfx, setting.machine_file)
    extensions = [preflight.describe(path.name, path.absolute()) for path in libraries]
    report = preflight.check_extensions(report.with_changes(selection=" ".join(arguments) or "all"), [], extensions)
    if not no_errors(report.findings):
        return report
    # Some projects test their kernels only if a mask names a card.
    mask = {"CUDA_VISIBLE_DEVICES": devices.mask(setting.devices)} if report.backend == "emulator" else {}
    with tempfile.TemporaryDirectory(prefix="gfxforge-") as modules, step(f"running the tests on {report.card}"):
        stage_modules(contents, Path(modules))
        plan = session.Plan(
            name=folder.resolve().name,
            folder=folder,
            options=arguments,
            paths=[],
            python_path=[site.absolute(), Path(modules)],
            counted=[site.absolute(), *(Path(extension.path) for extension in extensions)],
            without_kernel="pass",
            timeout=timeout,
            variables={"PYTHONDONTWRITEBYTECODE": "1", **setting.variables, **mask},
            counts_triton=setting.counts_triton,
            absent=setting.absent,
            sanitizes=setting.sanitizes,
            suppressions=setting.suppressions,
            seeds=setting.seeds,
        )
        report = conclude(report, [session.run(plan, environment)], {})
    return _excuse_the_emulators_limits(report) if report.backend == "emulator" else report


def _machine(environment: Environment, contents: Interpreter, gfx: Target, kept: Path | None) -> Report:
    if kept and kept.exists():
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return Report.model_validate_json(kept.read_bytes()).with_changes(started=now, host=platform.node())
    report = preflight.check_machine(environment, contents, None, gfx, preflight.IMPORT_SECONDS)
    if kept and report.backend == "emulator" and not report.findings:
        write_text(kept, report.model_dump_json())
    return report


def _excuse_the_emulators_limits(report: Report) -> Report:
    """A test that the emulator is too slow for, or lacks an instruction for, has not shown the project to be wrong."""
    cases, findings = [], []
    for case in report.tests:
        limit = case.outcome == "failed" and _EMULATORS_LIMIT.search(case.message)
        cases.append(case.model_copy(update={"outcome": "skipped"}) if limit else case)
        if limit:
            fix = "Run it on hardware, make it smaller, or leave it out with -k."
            findings.append(Finding.error("beyond-emulator", f"{case.name} was not validated: {limit[0]}", fix))
    return report.with_changes(findings, tests=cases)
