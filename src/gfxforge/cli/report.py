from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output


def command(
    channel: Annotated[Path, typer.Option(metavar="DIR", help="The channel to describe.")] = Path("channel"),
    add: Annotated[
        list[Path] | None, typer.Option(metavar="REPORT", help="Keep this report.json of gfxforge test in the channel.")
    ] = None,
) -> None:
    """Write the channel's page: what is there, and its evidence."""
    from gfxforge.evidence.page import write

    page = write(channel, add or [])
    architectures = list(dict.fromkeys(entry.gfx for entry in page.entries))
    levels = {(entry.name, entry.gfx): entry.level for entry in page.entries}
    names = dict.fromkeys(entry.name for entry in page.entries)
    rows = ([name, *(levels.get((name, gfx), "-") for gfx in architectures)] for name in names)
    output.table(["package", *architectures], rows)
    output.say(f"\nwrote {page.path}")
