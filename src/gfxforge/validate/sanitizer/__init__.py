"""The emulator's sanitizer, from outside: turning it on, and reading and publishing what it found."""

from gfxforge.validate.sanitizer.ci import annotations, junit_suite, summary
from gfxforge.validate.sanitizer.findings import KernelFinding
from gfxforge.validate.sanitizer.folder import environment, read, require
from gfxforge.validate.sanitizer.suppression import Suppression, suppressions

__all__ = [
    "KernelFinding",
    "Suppression",
    "annotations",
    "environment",
    "junit_suite",
    "read",
    "require",
    "summary",
    "suppressions",
]
