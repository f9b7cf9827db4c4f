"""Architectures, target IDs and stacks."""

from gfxforge.matrix.model import Architecture, Matrix, Stack, load
from gfxforge.matrix.target import Target

__all__ = ["Architecture", "Matrix", "Stack", "Target", "load"]
