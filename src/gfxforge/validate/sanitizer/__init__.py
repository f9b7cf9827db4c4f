"""The emulator's faults and its sanitizer, from outside: recording a run, and publishing what was found."""

from gfxforge.validate.sanitizer.ci import annotations, junit_suite, summary
from gfxforge.validate.sanitizer.findings import KernelFinding
from gfxforge.validate.sanitizer.recording import NOTHING_WATCHED, Recording, is_in, is_switched_on, recording, require
from gfxforge.validate.sanitizer.suppression import Suppression, suppressions

__all__ = [
    "NOTHING_WATCHED",
    "KernelFinding",
    "Recording",
    "Suppression",
    "annotations",
    "is_in",
    "is_switched_on",
    "junit_suite",
    "recording",
    "require",
    "summary",
    "suppressions",
]
