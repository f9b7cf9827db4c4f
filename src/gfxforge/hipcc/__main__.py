"""The toolkit's programs. Each launcher in `$ROCM_HOME/bin` passes its own name first."""

import sys

from . import extension, hip, host, precompiled
from .programs import DriverError, ProgramFailedError

PROGRAMS = {
    "hipcc": hip.main,
    "gfx-gcc": host.gcc,
    "gfx-g++": host.gxx,
    "gfx-compile-pass": precompiled.main,
    "gfx-build-extension": extension.main,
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
