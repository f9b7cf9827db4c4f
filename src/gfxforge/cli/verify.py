from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output


def command(
    package: Annotated[Path, typer.Argument(metavar="PACKAGE", help="A .conda file. Its recipe is run.")],
    channel: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds our packages that it was built with. Default: its own.")
    ] = None,
    source: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="The working tree or archive that it was built from.")
    ] = None,
    native: Annotated[str | None, typer.Option(metavar="PYTHON", help="The Python that it was built with.")] = None,
    vendor_wheels: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take the vendors' wheels from here, not from their indexes.")
    ] = None,
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the rebuilt package here.")] = None,
) -> None:
    """Build a package again from the inputs that it records, with no compiler cache, and compare the bytes."""
    from gfxforge.builder.verify import Places, verify

    verdict = verify(package, Places(channel, source or (), native, vendor_wheels), keep)
    if verdict.ok:
        output.say(f"{package.name} is reproduced: sha256 {verdict.sha256}")
        return
    output.say(
        f"{package.name} is not reproduced: its sha256 is {verdict.sha256}, the rebuild's {verdict.rebuilt_sha256}"
    )
    if verdict.differences:
        output.table(["file", "difference"], list(verdict.differences.items()))
    else:
        output.say("Every file has the same contents. The archives differ in modes, times, order or compression.")
    raise typer.Exit(1)
