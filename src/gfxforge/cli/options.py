"""Options that several commands share."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gfxforge.core.errors import InputError

GfxList = Annotated[
    list[str] | None,
    typer.Option("--gfx", metavar="ARCH", help="gfx942, a target ID or a card (MI300X); join several with , or ;"),
]
Gfx = Annotated[str | None, typer.Option("--gfx", metavar="ARCH", help="gfx942, a target ID or a card (MI300X).")]
StackName = Annotated[str | None, typer.Option("--stack", metavar="STACK", help="The matrix names the default.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that gfxforge did not write.")]
IMPORT_SECONDS = 120
ImportTimeout = Annotated[
    int,
    typer.Option(
        "--import-timeout", metavar="SECONDS", min=0, help="For importing each new direct dependency; 0 imports none."
    ),
]


class HipRuntime(StrEnum):
    gfxforge = "gfxforge"
    amd = "amd"


Hip = Annotated[
    HipRuntime, typer.Option("--hip", case_sensitive=False, help="Whose HIP runtime drives the emulated card.")
]


Sanitize = Annotated[
    bool, typer.Option("--sanitize", help="Fail on races, uninitialised reads and uneven barriers in kernels.")
]
Suppressions = Annotated[
    Path | None,
    typer.Option("--suppressions", metavar="FILE", help="Known findings; by default ./gfxforge-suppressions.yaml."),
]


def check_sanitize(sanitize: bool, given: Mapping[str, object]) -> None:
    if unused := [name for name, value in given.items() if value and not sanitize]:
        raise InputError(f"--{unused[0]} goes with --sanitize.", "Add --sanitize, or leave it out.")


def for_slurm(what: str) -> Any:
    return typer.Option(metavar="[ARCH=]VALUE", help=what, rich_help_panel="Slurm")


def check_slurm(slurm: bool, given: Mapping[str, object]) -> None:
    if not slurm and (stray := [name for name, values in given.items() if values]):
        raise InputError(f"--{stray[0]} means nothing without --slurm.", "Add --slurm, or leave it out.")
