import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import kernel_findings, output
from gfxforge.cli.kernel_findings import NoSanitizer
from gfxforge.cli.options import Force, GfxList, StackName, Suppressions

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
    force: Force = False,
    override: Override = None,
    exclude: Exclude = None,
    ignore: Ignore = None,
    sanitize: Annotated[
        bool, typer.Option("--sanitize", help="Fail on the sanitizer's findings: the default.")
    ] = False,
    no_sanitizer: NoSanitizer = False,
    suppressions: Suppressions = None,
) -> None:
    """Build a CUDA extension for AMD GPUs, audit it, and run its own tests in the emulator."""
    from gfxforge import matrix
    from gfxforge.extensions.check import Options, check, status_of
    from gfxforge.extensions.reports import report_of
    from gfxforge.scaffold.requirements import Overrides
    from gfxforge.validate import report_files

    kernel_findings.check_options(sanitize, no_sanitizer)
    data = matrix.load()
    overrides = Overrides(override or [], exclude or [])
    options = Options(
        data.stack(stack),
        pytest_arguments or [],
        extra or [],
        timeout,
        overrides,
        ignore or [],
        not no_sanitizer,
        suppressions,
    )
    architectures = data.select(gfx or [], options.stack)
    if folder:
        report_files.clear(folder, force)
    results = []
    for result in check(source, architectures, options):
        _print(result)
        kernel_findings.annotate((result.tests and result.tests.kernel_findings) or [], Path(source))
        results.append(result)
    verdicts = {0: "passed", 1: "failed", 3: "not validated"}
    rows = [(result.gfx, result.kernels, result.evidence, verdicts[result.status]) for result in results]
    output.table(["architecture", "kernels", "evidence", "result"], rows)
    if folder:
        report_files.write(report_of(results), folder, force)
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
