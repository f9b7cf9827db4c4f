"""Installs the CUDA layer for a STACK and an ARCHITECTURE, and prints where its nvcc is. `emulate`'s nvcc runs it."""

import sys

from gfxforge import matrix
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.cli import output, progress
from gfxforge.core.errors import GfxforgeError

if __name__ == "__main__":
    data = matrix.load()
    try:
        with progress.shown():
            prefix = emulated_prefix(["gfx-cuda-compat"], data.architectures[sys.argv[2]], data.stack(sys.argv[1]))
    except GfxforgeError as error:
        output.error(error)
        sys.exit(error.status)
    output.say(str(prefix / "cuda/bin/nvcc"))
