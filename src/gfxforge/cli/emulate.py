"""`gfxforge emulate`"""

from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import options


def command(
    words: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command and its arguments.")],
    gfx: options.Gfx = None,
    prefix: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An environment with the emulator; by default one in the cache.")
    ] = None,
    stack: options.StackName = None,
    hip: options.Hip = options.HipRuntime.gfxforge,
) -> None:
    """Run a command with hipcc on PATH and an emulated GPU, and return its status."""
    from gfxforge.validate.emulate import emulate

    raise typer.Exit(emulate(words, gfx, prefix, stack, hip.value))
