"""The toolkit's programs. Each launcher under `$ROCM_HOME` passes its own name first."""

from . import compiling, extension, hip, host, queries
from .programs import dispatch

PROGRAMS = {
    "hipcc": hip.main,
    "amdclang++": hip.amdclang,
    "hipconfig": queries.hipconfig,
    "rocm_agent_enumerator": queries.agents,
    **dict.fromkeys(("gfx-gcc", "gcc", "cc"), host.gcc),
    **dict.fromkeys(("gfx-g++", "g++", "c++"), host.gxx),
    "gfx-compile-pass": compiling.main,
    "gfx-build-extension": extension.main,
}

if __name__ == "__main__":
    dispatch(PROGRAMS)
