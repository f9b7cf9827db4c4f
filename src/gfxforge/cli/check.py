from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import GfxList, StackName


def command(
    source: Annotated[str, typer.Argument(metavar="DIR", help="A working tree; or an sdist, or NAME==VERSION.")],
    pytest_arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- PYTEST ARGS...]")] = None,
    gfx: GfxList = None,
    stack: StackName = None,
    extra: Annotated[
        list[str] | None, typer.Option("--with", metavar="SPEC", help="A conda-forge package that the tests need.")
    ] = None,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each test.")] = 600,
) -> None:
    """Build a CUDA extension for AMD GPUs, audit it, and run its own tests in the emulator."""
    from gfxforge import matrix
    from gfxforge.cli.test import print_report
    from gfxforge.extensions.check import Options, check, status_of

    data = matrix.load()
    options = Options(data.stack(stack), pytest_arguments or [], extra or [], timeout)
    results = []
    for result in check(source, data.select(gfx or [], options.stack), options):
        output.findings(result.findings)
        if result.tests:
            print_report(result.tests)
        results.append(result)
    verdicts = {0: "passed", 1: "failed", 3: "not validated"}
    rows = [(result.gfx, result.kernels, result.evidence, verdicts[result.status]) for result in results]
    output.table(["architecture", "kernels", "evidence", "result"], rows)
    raise typer.Exit(status_of(results))
