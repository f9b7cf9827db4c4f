"""Compiles the HIP programs in programs/, and runs them on the emulator."""

import functools
from pathlib import Path

import pytest

from support.commands import run

PROGRAMS = Path(__file__).parent / "programs"
# The host and the device must round alike and wrap alike.
FLAGS = ("-std=c++20", "-ffp-contract=off", "-fwrapv", f"-I{PROGRAMS}")


def card_macros(gfx, flags):
    """What the host's half of a program must know of the card."""
    generation = 9 if gfx.startswith("gfx9") else int(gfx[3:5])
    return f"-DGENERATION={generation}", f"-DLANES={64 if generation == 9 or '-mwavefrontsize64' in flags else 32}"


@pytest.fixture(scope="session")
def compiled(toolkit_prefix, tmp_path_factory):
    @functools.cache
    def compile_program(name, gfx="gfx942", flags=("-O3",)):
        source = name if isinstance(name, Path) else PROGRAMS / f"{name}.hip"
        program, hipcc = tmp_path_factory.mktemp(source.stem) / source.stem, toolkit_prefix / "bin/hipcc"
        # Compiling apart from linking goes through ccache.
        run(
            hipcc, *FLAGS, *flags, *card_macros(gfx, flags), f"--offload-arch={gfx}", "-c", source, "-o", f"{program}.o"
        )
        run(hipcc, f"{program}.o", "-o", program)
        return program

    return compile_program


@pytest.fixture(scope="session")
def emulate(compiled):
    """Runs a program. Other keywords are the emulator's settings: `seed=1` sets GFXFORGE_EMULATOR_SEED."""

    def run_program(name, *arguments, gfx="gfx942", target=None, flags=("-O3",), status=0, inputs=0, **settings):
        env = {f"GFXFORGE_EMULATOR_{key.upper()}": value for key, value in (settings | {"gfx": gfx}).items()}
        return run(compiled(name, target or gfx, flags), *arguments, env=env | {"TEST_SEED": inputs}, status=status)

    return run_program
