import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import GfxList, StackName, Suppressions
from gfxforge.core.errors import InputError

if TYPE_CHECKING:
    from gfxforge.extensions.check import Checked

# After these, a failure gets one line. The log has them all.
WHOLE_FAILURES = 5

Override = Annotated[
    list[str] | None, typer.Option("--override", metavar="REQUIREMENT", help="Replaces the project's own of that name.")
]
Exclude = Annotated[list[str] | None, typer.Option("--exclude", metavar="NAME", help="A requirement to leave out.")]
Ignore = Annotated[list[str] | None, typer.Option("--ignore", metavar="CODE", help="A kind of finding to leave out.")]


def command(
    source: Annotated[
        str, typer.Argument(metavar="DIR", help="A working tree; or an sdist, a git URL, or NAME==VERSION.")
    ],
    pytest_arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- PYTEST ARGS...]")] = None,
    gfx: GfxList = None,
    stack: StackName = None,
    extra: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="SPEC", help="Also install this package, path or URL."),
    ] = None,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each test.")] = 600,
    folder: Annotated[Path | None, typer.Option("--output", metavar="DIR", help="For JSON and JUnit.")] = None,
    override: Override = None,
    exclude: Exclude = None,
    ignore: Ignore = None,
    sanitize: Annotated[
        bool, typer.Option("--sanitize", help="Fail on the sanitizer's findings, which are otherwise warnings.")
    ] = False,
    no_sanitizer: Annotated[bool, typer.Option("--no-sanitizer", help="Run faster, without it.")] = False,
    suppressions: Suppressions = None,
) -> None:
    """Build a CUDA extension for AMD GPUs, audit it, and run its own tests in the emulator."""
    from gfxforge import matrix
    from gfxforge.extensions.check import Options, check, status_of
    from gfxforge.extensions.reports import report_of
    from gfxforge.extensions.requirements import Overrides
    from gfxforge.validate import report_files, sanitizer

    if sanitize and no_sanitizer:
        raise InputError("--sanitize and --no-sanitizer contradict each other.", "Give one of them.")
    data = matrix.load()
    overrides = Overrides(override or [], exclude or [])
    strictness = False if no_sanitizer else sanitize or None
    options = Options(
        data.stack(stack),
        pytest_arguments or [],
        extra or [],
        timeout,
        overrides,
        ignore or [],
        strictness,
        suppressions,
    )
    architectures = data.select(gfx or [], options.stack)
    if folder:
        report_files.clear(folder)
    results = []
    for result in check(source, architectures, options):
        _print(result)
        if result.tests and not no_sanitizer:
            output.say(sanitizer.summary([finding for finding in result.kernel_findings if not finding.fault]))
        for line in sanitizer.annotations(result.kernel_findings, Path(source), sanitize):
            output.aside(line)
        results.append(result)
    verdicts = {0: "passed", 1: "failed", 3: "not validated"}
    rows = [(result.gfx, result.kernels, result.evidence, verdicts[result.status]) for result in results]
    output.table(["architecture", "kernels", "evidence", "result"], rows)
    if folder:
        report_files.write(report_of(results), folder)
        output.say(f"reports: {folder / report_files.JSON}, {folder / report_files.JUNIT}")
    raise typer.Exit(status_of(results))


def _print(result: "Checked") -> None:
    from gfxforge.cli.test import print_report

    output.findings(result.findings)
    if not result.tests:
        return
    for case in [case for case in result.tests.tests if case.outcome == "failed"][:WHOLE_FAILURES]:
        output.say(f"\n___ {case.name} ___\n{textwrap.indent(case.message, '  ')}\n")
    print_report(result.tests)
    if (late := result.tests.kernels.built_at_run_time).total:
        output.say(f"launched {late.launched} of {late.total} kernels that were compiled as the tests ran")
    if result.log:
        output.say(f"The whole log is {result.log}")
