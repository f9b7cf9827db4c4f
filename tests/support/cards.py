"""The emulated cards, for tests that run on each."""

import pytest

CDNA = ["gfx908", "gfx90a", "gfx942", "gfx950"]
NARROW = ["gfx1100", "gfx1151", "gfx1201", "gfx1250"]
EMULATED = CDNA + NARROW
# Asks for 64 lanes on a card that has both widths.
WIDE = "-mwavefrontsize64"
# A project's matrix.yaml with a card that the emulator lacks.
NOT_EMULATED = 'version: 1\narchitectures: {gfx1030: {wavefront: 32, lds_bytes: 65536, min_rocm: "5.0"}}\n'


def cards(default, everything=EMULATED):
    """Parameters for pytest: those of `default`, and the rest of `everything` marked `full`."""
    rest = [case if isinstance(case, tuple) else (case,) for case in everything if case not in default]
    return [*default, *(pytest.param(*case, marks=pytest.mark.full) for case in rest)]
