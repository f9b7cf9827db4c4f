from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import GfxList, StackName


def command(
    packages: Annotated[
        list[str] | None, typer.Argument(metavar="[PACKAGE]...", help="By default, all but the vendors' wheels.")
    ] = None,
    gfx: GfxList = None,
    stack: StackName = None,
    channel: Annotated[Path, typer.Option(metavar="DIR", help="The channel to add to.")] = Path("channel"),
    native: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="Compile with this Python's ROCm PyTorch and ROCm tree.")
    ] = None,
    wheel: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write each extension as a wheel.")] = None,
    vendor_wheels: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take the vendors' wheels from here, not from their indexes.")
    ] = None,
    stage: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Build nothing: write the recipes, with sources, for conda build."),
    ] = None,
) -> None:
    """Build what is missing or stale, with what it needs, and index the channel."""
    from gfxforge.build.request import Request

    request = Request.parse(packages or [], gfx or [], stack, channel, native, vendor_wheels)
    if stage:
        for folder in request.stage(stage):
            output.say(str(folder))
        return
    rows = request.carry_out(wheel)
    output.table(["package", "build", "status"], [(row.name, row.build, row.status) for row in rows])
    output.say(f"\n{request.advice()}")
