"""Compares what each launch wrote on a card of 64 lanes and on one of 32. docs/reference/widths.md has the rules."""

from gfxforge.extensions.widths.comparison import Comparison, compare
from gfxforge.extensions.widths.launches import Run

__all__ = ["Comparison", "Run", "compare"]
