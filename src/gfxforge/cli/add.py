from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.check import Exclude, Ignore, Override
from gfxforge.cli.options import StackName
from gfxforge.core.findings import no_errors


def command(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="NAME==VERSION, a path or a git URL.")],
    stack: StackName = None,
    override: Override = None,
    exclude: Exclude = None,
    ignore: Ignore = None,
) -> None:
    """Write a recipe, a place for its suite and a GitHub workflow for a CUDA extension, under this directory."""
    from gfxforge import matrix
    from gfxforge.extensions.add import add
    from gfxforge.extensions.requirements import Overrides

    added = add(source, matrix.load().stack(stack), Path.cwd(), Overrides(override or [], exclude or []), ignore or [])
    for path in added.files:
        output.say(f"wrote {path.relative_to(Path.cwd())}")
    output.findings(added.findings)
    if not no_errors(added.findings):
        output.say("If the project compiles those places, the build will fail until they are changed.")
        raise typer.Exit(1)
    output.say(f"Next: gfxforge build {added.package} --gfx gfx942")
