"""Inspects packages, wheels, libraries, prefixes and channels for the GPU code in them, and how they link."""

from gfxforge.audit.report import File, Report
from gfxforge.audit.run import audit
from gfxforge.formats.code_object import Kernel
from gfxforge.formats.elf import Elf, Symbol, read_elf

__all__ = ["Elf", "File", "Kernel", "Report", "Symbol", "audit", "read_elf"]
