import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import GfxList, StackName


def command(
    file: Annotated[
        Path,
        typer.Argument(help="A requirements.txt, environment.yml, pyproject.toml, setup.cfg, pixi.toml or uv.lock."),
    ],
    gfx: GfxList = None,
    stack: StackName = None,
) -> None:
    """Print a dependency list made fit for ROCm. The reasons go to stderr."""
    from gfxforge import matrix
    from gfxforge.filter import filter_file, load_rules

    known = matrix.load()
    chosen = known.stack(stack)
    text, found = filter_file(
        file, load_rules(chosen, [architecture.name for architecture in known.select(gfx or (), chosen)])
    )
    for line in dict.fromkeys([*map(str, found.changes), *(f"warning: {warning}" for warning in found.warnings)]):
        output.aside(line)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # a file's bytes do not follow the locale
    output.say(text, end="")
