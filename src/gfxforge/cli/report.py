from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import Force


def command(
    channel: Annotated[Path, typer.Option(metavar="DIR", help="The channel to describe.")] = Path("channel"),
    add: Annotated[
        list[Path] | None, typer.Option(metavar="REPORT", help="Keep this report.json of gfxforge test in the channel.")
    ] = None,
    force: Force = False,
) -> None:
    """Write the channel's page: what is there, and its evidence."""
    from gfxforge.audit.wording import printable
    from gfxforge.evidence.page import write

    page = write(channel, add or [], force=force)
    cells = {(entry.name, entry.gfx): _cell(entry.level, entry.coverage) for entry in page.entries}
    _grid("package", cells)
    if page.suites:
        output.say("\nno kernel launch was counted in:")
        _grid("suite", {(printable(cell.name), cell.gfx): _cell(cell.outcome, cell.detail) for cell in page.suites})
    output.say(f"\nwrote {page.path}")


def _cell(level: str, coverage: str) -> str:
    return f"{level} ({coverage})" if coverage else level


def _grid(title: str, cells: dict[tuple[str, str], str]) -> None:
    names, architectures = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
    rows = ([name, *(cells.get((name, gfx), "-") for gfx in architectures)] for name in names)
    output.table([title, *architectures], rows)
