"""The layer's programs. Each launcher under `$PREFIX/cuda` passes its own name first."""

from ..hipcc.programs import dispatch
from . import compilers, installation, queries, reading, with_cuda

PROGRAMS = {
    "nvcc": compilers.nvcc,
    **dict.fromkeys(("gcc", "cc"), compilers.gcc),
    **dict.fromkeys(("g++", "c++"), compilers.gxx),
    "bin2c": queries.bin2c,
    "gfx-with-cuda": with_cuda.main,
    "gfx-translate-pass": reading.main,
    "gfx-install-layer": installation.main,
}

if __name__ == "__main__":
    dispatch(PROGRAMS)
