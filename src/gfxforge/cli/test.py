"""`gfxforge test`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import options, output
from gfxforge.core.errors import InputError

if TYPE_CHECKING:
    from gfxforge.validate.report import Jobs, Report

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
    require: Annotated[Required | None, typer.Option(help="Exit 3 on any other backend.")] = None,
    gfx: options.GfxList = None,
    suite: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run only this suite.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Leave out the tests marked slow.")] = False,
    keyword: Annotated[str, typer.Option("-k", metavar="EXPRESSION", help="Choose tests, as pytest's -k does.")] = "",
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each test.")] = 600,
    folder: Annotated[Path, typer.Option("--output", metavar="DIR", help="For JSON and JUnit.")] = Path("test-report"),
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
    sanitize: options.Sanitize = False,
    suppressions: options.Suppressions = None,
) -> None:
    """Run the kernel suites on an AMD GPU, or in the emulator."""
    from gfxforge.cli import kernel_findings
    from gfxforge.matrix import load
    from gfxforge.matrix.per_architecture import PerArchitecture
    from gfxforge.validate import report_files, run, sanitizer
    from gfxforge.validate.report import Jobs

    given = {"partition": partition, "gres": gres, "constraint": constraint, "account": account, "time": time}
    options.check_slurm(slurm, given)
    options.check_sanitize(sanitize, {"suppressions": suppressions})
    known = sanitizer.suppressions(suppressions, Path.cwd()) if sanitize else []
    choices = PerArchitecture.parse({"prefix": prefix, **given}, gfx or [], load())
    if slurm and not choices.targets:
        raise InputError("--slurm needs to know the architectures.", "Name them with --gfx, or as --prefix ARCH=DIR.")
    if not slurm and not fetch_only and len(choices.targets) > 1:
        raise InputError("one run tests one architecture.", "Give --gfx one, or add --slurm.")
    requests = [
        run.RunRequest(
            choices.prefix(target),
            timeout,
            tuple(suite or ()),
            quick,
            keyword,
            require and require.value,
            target,
            hip.value,
            sanitize=sanitize,
            suppressions=tuple(known),
        )
        for target in choices.targets or (None,)
    ]
    if fetch_only:
        for request in requests:
            run.fetch(request)
        return

    report_files.clear(folder)
    result: Report | Jobs
    if slurm:
        from gfxforge.core.slurm import unless_set
        from gfxforge.validate.slurm import Order, test

        orders = [
            Order(target.processor, request, unless_set(SLURM_DEFAULTS) | choices.values(target, given))
            for target, request in zip(choices.targets, requests, strict=True)
        ]
        result = test(orders, folder)
    else:
        result = run.test(requests[0])
    report_files.write(result, folder)
    for report in result.reports if isinstance(result, Jobs) else [result]:
        kernel_findings.annotate(report.kernel_findings or [])
    if as_json:
        output.as_json(result.to_json())
    else:
        print_report(result)
        output.say(f"reports: {folder / report_files.JSON}, {folder / report_files.JUNIT}")
    raise typer.Exit(result.status)


def print_report(result: "Report | Jobs") -> None:
    from gfxforge.cli import kernel_findings
    from gfxforge.validate.report import NOT_VALIDATED, Jobs

    if isinstance(result, Jobs):
        for job in result.jobs:
            output.say(f"{job.gfx}: job {job.id} {job.state}")
            if job.report:
                print_report(job.report)
        output.findings(result.findings)
        return
    failures = [case for case in result.tests if case.outcome == "failed"]
    for case in failures[:FAILURES_SHOWN]:
        output.say(f"FAILED {case.suite}/{case.name}\n  {case.message.partition(chr(10))[0]}")
    if len(failures) > FAILURES_SHOWN:
        output.say(f"and {len(failures) - FAILURES_SHOWN} more")
    output.findings(result.findings)
    if result.kernel_findings is not None:
        kernel_findings.show(result.kernel_findings, output.say)
    if result.runtime:
        output.say(f"runtime loaded: {', '.join(result.runtime)}")
    for name, reason in result.not_run.items():
        output.say(f"the suite {name} was not run: {reason}")
    for reason, count in result.skip_reasons[:REASONS_SHOWN]:
        output.say(f"skipped {count}: {reason}")
    if rest := result.skip_reasons[REASONS_SHOWN:]:
        output.say(f"skipped {sum(count for _, count in rest)} for {len(rest)} other reasons, which the report gives")
    if result.tests:
        where = "CPU run" if result.cpu_only else f"{result.backend} ({result.card})"
        where += " under AMD's HIP runtime" if result.emulator_runtime == "amd" else ""
        output.say(
            f"{where}: {result.count('passed')} passed, {len(failures)} failed, "
            f"{result.count('skipped')} skipped, {result.count('xfailed')} failed as expected"
        )
    if (kernels := result.kernels).total:
        output.say(
            f"launched {kernels.launched} of {kernels.total} kernels, "
            f"and {kernels.templates.launched} of {kernels.templates.total} templates by type"
        )
    if uncounted := [suite.name for suite in result.suites if suite.kernels is None]:
        output.say(f"no kernel launches were counted in {', '.join(uncounted)}")
    if result.status == NOT_VALIDATED:
        output.say("nothing was validated")
