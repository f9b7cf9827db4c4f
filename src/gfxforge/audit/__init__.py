"""Inspects packages, wheels, libraries, prefixes and channels for the GPU code in them, and how they link."""

from gfxforge.audit.report import Report
from gfxforge.audit.run import audit

__all__ = ["Report", "audit"]
