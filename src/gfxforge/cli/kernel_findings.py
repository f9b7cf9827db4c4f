"""Printing what the sanitizer found."""

from collections.abc import Callable, Sequence
from pathlib import Path

from gfxforge.cli import output
from gfxforge.validate import sanitizer


def show(findings: Sequence[sanitizer.KernelFinding], write: Callable[[str], None]) -> None:
    """A fault is left out: the process that met it has printed it."""
    found = [finding for finding in findings if not finding.fault]
    output.findings((finding.as_finding(strict=True) for finding in found if finding.suppressed is None), write)
    write(sanitizer.summary(found))


def annotate(findings: Sequence[sanitizer.KernelFinding]) -> None:
    for line in sanitizer.annotations(findings, Path.cwd(), strict=True):
        output.aside(line)
