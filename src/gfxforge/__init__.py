"""A reproducible conda distribution for PyTorch on AMD GPUs."""

from gfxforge import _moved

__version__ = "0.1.0"

_moved.install()
