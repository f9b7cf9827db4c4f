"""`--devices`: how many cards the emulator shows."""

import os

from gfxforge.core.errors import NotValidatedError
from gfxforge.validate import amd_runtime

VARIABLE = "GFXFORGE_EMULATOR_DEVICES"


def variables(count: int | None, hip: str = amd_runtime.OURS) -> dict[str, str]:
    """With no `count`, the caller's own variable stands."""
    if count and count > 1 and hip == amd_runtime.AMD:
        raise NotValidatedError("--hip amd emulates one card.", "Leave --hip out to use gfxforge's, which has up to 8.")
    return {VARIABLE: str(count)} if count else {}


def count(given: int | None) -> int:
    """The emulator itself refuses a variable that is wrong."""
    theirs = os.environ.get(VARIABLE, "").strip()
    return given or (min(int(theirs), 8) if theirs.isdecimal() else 1)


def mask(given: int | None) -> str:
    """A value for CUDA_VISIBLE_DEVICES that hides none of them."""
    return ",".join(map(str, range(count(given))))
