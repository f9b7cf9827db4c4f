"""Options that several commands share."""

from typing import Annotated

import typer

GfxList = Annotated[
    list[str] | None,
    typer.Option("--gfx", metavar="ARCH", help="gfx942, a target ID or a card (MI300X); join several with , or ;"),
]
Gfx = Annotated[str | None, typer.Option("--gfx", metavar="ARCH", help="gfx942, a target ID or a card (MI300X).")]
StackName = Annotated[str | None, typer.Option("--stack", metavar="STACK", help="The matrix names the default.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
