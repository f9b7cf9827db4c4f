import functools
import os

import pytest

from support.commands import run

from . import rows


@pytest.fixture(scope="session")
def printed(prefix_with, tmp_path_factory):
    """Builds a program with the layer's nvcc, runs it in the emulator, and gives the file of what it printed.

    GFXFORGE_TEST_NVCC names another nvcc, so that an edit of a header needs no new package.
    """

    @functools.cache
    def build_and_run(name, card, level):
        nvcc = os.environ.get("GFXFORGE_TEST_NVCC") or prefix_with("gfx-cuda-compat", "gfx-emulator") / "cuda/bin/nvcc"
        (program,), folder = (known for known in rows.programs() if known.name == name), tmp_path_factory.mktemp(name)
        (folder / "program.cu").write_text(program.source)
        env = {"PYTORCH_ROCM_ARCH": card, "GFXFORGE_EMULATOR_GFX": card}
        # As with NVIDIA's nvcc, the level alone is the host's. Compiling apart from linking goes through ccache.
        levels = ["-O0", "-Xarch_device", "-O0"] if level == "-O0" else [level]
        run(nvcc, *levels, *program.options, "-c", "program.cu", "-o", "program.o", cwd=folder, env=env)
        run(nvcc, "program.o", "-o", "program", cwd=folder, env=env)
        (folder / "transcript.txt").write_text(run(folder / "program", env=env).stdout)
        return folder / "transcript.txt"

    return lambda name, card="gfx942", level="-O3": build_and_run(name, card, level)
