"""The layer's programs. Each launcher under `$PREFIX/cuda` passes its own name first."""

import shlex
import sys
from pathlib import Path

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


def _written_out(words: list[str]) -> list[str]:
    """CMake passes the objects and libraries of a CUDA target in response files."""
    # Unlike a compiler, shlex keeps the backslash of a quoted \$ORIGIN.
    texts = {word: Path(word[1:]).read_text().replace("\\$", "$") for word in words if word.startswith("@")}
    return [part for word in words for part in (shlex.split(texts[word]) if word in texts else [word])]


if __name__ == "__main__":
    try:
        PROGRAMS[sys.argv[1]](sys.argv[2:] if sys.argv[1] == "gfx-with-cuda" else _written_out(sys.argv[2:]))
    except ProgramFailedError as failure:
        sys.exit(failure.status)
    except (DriverError, OSError) as error:
        sys.exit(f"{sys.argv[1]}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
