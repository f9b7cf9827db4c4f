from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.check import AsCuda, Exclude, Ignore, Override, Stock, chosen_build
from gfxforge.cli.options import StackName
from gfxforge.core.errors import NotValidatedError
from gfxforge.core.findings import no_errors


def command(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="NAME==VERSION, a path or a git URL.")],
    stack: StackName = None,
    stock: Stock = False,
    as_cuda: AsCuda = False,
    override: Override = None,
    exclude: Exclude = None,
    ignore: Ignore = None,
    action: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO@REF", help="Where the workflow finds gfxforge's action.")
    ] = None,
) -> None:
    """Write a recipe, a place for its suite and a GitHub workflow for a CUDA extension, under this directory."""
    from gfxforge import matrix
    from gfxforge.scaffold.add import Options, add
    from gfxforge.scaffold.requirements import Overrides

    options = Options(
        matrix.load().stack(stack), Overrides(override or [], exclude or []), chosen_build(stock, as_cuda), action
    )
    added = add(source, Path.cwd(), options)
    for path in added.files:
        output.say(f"wrote {path.relative_to(Path.cwd())}")
    findings = [finding for finding in added.findings if finding.code not in (ignore or [])]
    output.findings(findings)
    if not no_errors(findings):
        output.say("If the project compiles those places, the build will fail until they are changed.")
        raise typer.Exit(NotValidatedError.status)
    output.say(f"Next: gfxforge build {added.package} --gfx gfx942")
