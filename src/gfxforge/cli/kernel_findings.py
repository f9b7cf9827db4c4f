"""Options for the emulator and its sanitizer, and printing what that found."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import output
from gfxforge.core.errors import InputError

if TYPE_CHECKING:
    from gfxforge.validate.sanitizer import KernelFinding

NoSanitizer = Annotated[bool, typer.Option("--no-sanitizer", help="Run faster, and look for no races.")]
Devices = Annotated[
    int | None,
    typer.Option("--devices", metavar="N", min=1, max=8, help="How many cards to emulate. The default is 1."),
]


def check_options(sanitize: bool, no_sanitizer: bool) -> None:
    if sanitize and no_sanitizer:
        raise InputError("--sanitize and --no-sanitizer contradict each other.", "Give one of them.")


def show(findings: Sequence["KernelFinding"], write: Callable[[str], None]) -> None:
    """A fault is only counted: it is shown with the test or the command that it failed."""
    from gfxforge.validate import sanitizer

    output.findings((found.as_finding() for found in findings if not found.fault and found.suppressed is None), write)
    write(sanitizer.summary(findings))


def annotate(findings: Sequence["KernelFinding"], root: Path) -> None:
    from gfxforge.validate import sanitizer

    for line in sanitizer.annotations(findings, root):
        output.aside(line)
