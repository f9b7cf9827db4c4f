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
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the tables into the marked part of this file.")
    ] = None,
    force: Force = False,
) -> None:
    """Write the channel's page: what is there, and its evidence."""
    from gfxforge.evidence import tables
    from gfxforge.evidence.page import write

    if markdown:
        tables.marked_part(markdown)
    page = write(channel, add or [], force=force)
    heading, *rows = tables.of_packages(page)
    output.table(heading, rows)
    if page.suites:
        output.say("\nsuites that raise no package's level:")
        heading, *rows = tables.of_suites(page)
        output.table(heading, rows)
    output.say(f"\nwrote {page.path}")
    if markdown:
        tables.write_markdown(page, markdown)
        output.say(f"wrote the tables in {markdown}")
