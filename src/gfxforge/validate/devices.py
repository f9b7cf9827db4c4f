"""`--devices`: how many cards the emulator shows."""

import os

VARIABLE = "GFXFORGE_EMULATOR_DEVICES"


def variables(count: int | None) -> dict[str, str]:
    """With no `count`, the caller's own variable stands."""
    return {VARIABLE: str(count)} if count else {}


def count(given: int | None) -> int:
    """The emulator itself refuses a variable that is wrong."""
    theirs = os.environ.get(VARIABLE, "").strip()
    return given or (min(int(theirs), 8) if theirs.isdecimal() else 1)


def mask(given: int | None) -> str:
    """A value for CUDA_VISIBLE_DEVICES that hides none of them."""
    return ",".join(map(str, range(count(given))))
