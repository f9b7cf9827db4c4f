"""`gfxforge test`"""

from collections.abc import Collection, Mapping
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import kernel_findings, options, output
from gfxforge.core.errors import InputError

if TYPE_CHECKING:
    from gfxforge.matrix.per_architecture import PerArchitecture
    from gfxforge.validate.report import Jobs, Report
    from gfxforge.validate.run import RunRequest

FAILURES_SHOWN = 20
REASONS_SHOWN = 10
SLURM_DEFAULTS = {"gres": "gpu:1", "time": "60"}


class Required(StrEnum):
    hardware = "hardware"
    emulator = "emulator"


def command(
    prefix: Annotated[
        list[str], typer.Option(metavar="DIR", help="The environment. With --slurm, also ARCH=DIR or DIR/{gfx}.")
    ],
    require: Annotated[
        Required | None,
        typer.Option(help="Exit 3 on any other backend. `emulator` gives a vendor's PyTorch the emulated card."),
    ] = None,
    gfx: options.GfxList = None,
    suite: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run only this suite.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Leave out the tests marked slow.")] = False,
    keyword: Annotated[str, typer.Option("-k", metavar="EXPRESSION", help="Choose tests, as pytest's -k does.")] = "",
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each test.")] = 600,
    folder: Annotated[Path, typer.Option("--output", metavar="DIR", help="For JSON and JUnit.")] = Path("test-report"),
    force: options.Force = False,
    fetch_only: Annotated[bool, typer.Option("--fetch-only", help="Fill the cache for a run with no network.")] = False,
    as_json: options.Json = False,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Submit one job for each --gfx.", rich_help_panel="Slurm")
    ] = False,
    partition: Annotated[list[str] | None, options.for_slurm("As for sbatch.")] = None,
    gres: Annotated[list[str] | None, options.for_slurm("As for sbatch; gpu:1 unless given.")] = None,
    constraint: Annotated[list[str] | None, options.for_slurm("As for sbatch.")] = None,
    account: Annotated[list[str] | None, options.for_slurm("As for sbatch.")] = None,
    time: Annotated[list[str] | None, options.for_slurm("As for sbatch; 60 minutes unless given.")] = None,
    hip: options.Hip = options.HipRuntime.gfxforge,
    devices: kernel_findings.Devices = None,
    sanitize: Annotated[bool, typer.Option("--sanitize", help="Exit 3 unless the sanitizer watches a kernel.")] = False,
    no_sanitizer: kernel_findings.NoSanitizer = False,
    suppressions: options.Suppressions = None,
) -> None:
    """Run the kernel suites on an AMD GPU, or in the emulator under its sanitizer."""
    from gfxforge.validate import report_files, run, sanitizer

    for_sbatch = {"partition": partition, "gres": gres, "constraint": constraint, "account": account, "time": time}
    options.check_slurm(slurm, for_sbatch)
    kernel_findings.check_options(sanitize, no_sanitizer)
    choices = _choices({"prefix": prefix, **for_sbatch}, gfx or [], slurm, fetch_only)
    request = partial(
        run.RunRequest,
        timeout=timeout,
        suites=tuple(suite or ()),
        quick=quick,
        keyword=keyword,
        require=require and require.value,
        hip=hip.value,
        devices=devices,
        sanitize=False if no_sanitizer else sanitize or None,
        suppressions=tuple(sanitizer.suppressions(suppressions, Path.cwd())),
    )
    requests = [request(choices.prefix(target), gfx=target) for target in choices.targets or (None,)]
    if fetch_only:
        for wanted in requests:
            run.fetch(wanted)
        return
    report_files.clear(folder, force)
    result = _submit(requests, choices, for_sbatch, folder, force) if slurm else run.test(requests[0])
    report_files.write(result, folder, force)
    _show(result, folder, as_json)
    raise typer.Exit(result.status)


def _choices(given: Mapping[str, list[str] | None], gfx: list[str], slurm: bool, fetch_only: bool) -> "PerArchitecture":
    from gfxforge.matrix import load
    from gfxforge.matrix.per_architecture import PerArchitecture

    choices = PerArchitecture.parse(given, gfx, load())
    if slurm and not choices.targets:
        raise InputError("--slurm needs to know the architectures.", "Name them with --gfx, or as --prefix ARCH=DIR.")
    if not slurm and not fetch_only and len(choices.targets) > 1:
        raise InputError("one run tests one architecture.", "Give --gfx one, or add --slurm.")
    return choices


def _submit(
    requests: list["RunRequest"], choices: "PerArchitecture", names: Collection[str], folder: Path, force: bool
) -> "Jobs":
    from gfxforge.core.slurm import unless_set
    from gfxforge.validate.slurm import Order, test

    orders = [
        Order(target.processor, request, unless_set(SLURM_DEFAULTS) | choices.values(target, names))
        for target, request in zip(choices.targets, requests, strict=True)
    ]
    return test(orders, folder, force)


def _show(result: "Report | Jobs", folder: Path, as_json: bool) -> None:
    from gfxforge.validate import report_files
    from gfxforge.validate.report import Jobs

    for report in result.reports if isinstance(result, Jobs) else [result]:
        kernel_findings.annotate(report.kernel_findings or [], Path.cwd())
    if as_json:
        output.as_json(result.to_json())
    else:
        print_report(result)
        output.say(f"reports: {folder / report_files.JSON}, {folder / report_files.JUNIT}")


def print_report(result: "Report | Jobs") -> None:
    from gfxforge.validate.report import NOT_VALIDATED, Jobs

    if isinstance(result, Jobs):
        for job in result.jobs:
            output.say(f"{job.gfx}: job {job.id} {job.state}")
            if job.report:
                print_report(job.report)
        output.findings(result.findings)
        return
    _print_failures(result)
    output.findings(result.findings)
    if result.kernel_findings is not None:
        kernel_findings.show(result.kernel_findings, output.say)
    if result.runtime:
        output.say(f"runtime loaded: {', '.join(result.runtime)}")
    _print_what_was_left_out(result)
    _print_totals(result)
    if result.status == NOT_VALIDATED:
        output.say("nothing was validated")


def _print_failures(report: "Report") -> None:
    failures = [case for case in report.tests if case.outcome == "failed"]
    for case in failures[:FAILURES_SHOWN]:
        output.say(f"FAILED {case.suite}/{case.name}\n  {case.message.partition(chr(10))[0]}")
    if len(failures) > FAILURES_SHOWN:
        output.say(f"and {len(failures) - FAILURES_SHOWN} more")


def _print_what_was_left_out(report: "Report") -> None:
    for name, reason in report.not_run.items():
        output.say(f"the suite {name} was not run: {reason}")
    for reason, count in report.skip_reasons[:REASONS_SHOWN]:
        output.say(f"skipped {count}: {reason}")
    if rest := report.skip_reasons[REASONS_SHOWN:]:
        output.say(f"skipped {sum(count for _, count in rest)} for {len(rest)} other reasons, which the report gives")


def _print_totals(report: "Report") -> None:
    if report.tests:
        where = "CPU run" if report.cpu_only else f"{report.backend} ({report.card})"
        where += " under AMD's HIP runtime" if report.emulator_runtime == "amd" else ""
        output.say(
            f"{where}: {report.count('passed')} passed, {report.count('failed')} failed, "
            f"{report.count('skipped')} skipped, {report.count('xfailed')} failed as expected"
        )
    if (kernels := report.kernels).total:
        output.say(
            f"launched {kernels.launched} of {kernels.total} kernels, "
            f"and {kernels.templates.launched} of {kernels.templates.total} templates by type"
        )
    if (late := kernels.built_at_run_time).total:
        output.say(f"launched {late.launched} of {late.total} kernels that were compiled as the tests ran")
    if uncounted := [suite.name for suite in report.suites if suite.kernels is None]:
        output.say(f"no kernel launches were counted in {', '.join(uncounted)}")
