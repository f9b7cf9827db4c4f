"""The layer's programs. Each launcher under `$PREFIX/cuda` passes its own name first."""

import sys

from ..hipcc.programs import DriverError, ProgramFailedError
from . import compilers, presenting, queries

PROGRAMS = {
    "nvcc": compilers.nvcc,
    "hipcc": compilers.hipcc,
    "amdclang++": compilers.amdclang,
    "gcc": compilers.gcc,
    "cc": compilers.gcc,
    "g++": compilers.gxx,
    "c++": compilers.gxx,
    "bin2c": queries.bin2c,
    "hipconfig": queries.hipconfig,
    "rocm_agent_enumerator": queries.agents,
    "gfx-with-cuda": presenting.main,
}

if __name__ == "__main__":
    try:
        PROGRAMS[sys.argv[1]](sys.argv[2:])
    except ProgramFailedError as failure:
        sys.exit(failure.status)
    except (DriverError, OSError) as error:
        sys.exit(f"{sys.argv[1]}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
