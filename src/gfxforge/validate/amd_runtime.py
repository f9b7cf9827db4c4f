"""`--hip amd`: AMD's own HIP runtime in place of ours, on the same emulated card."""

import os
from pathlib import Path

from gfxforge import matrix
from gfxforge.core import process
from gfxforge.core.errors import InputError, NotValidatedError
from gfxforge.matrix import Stack
from gfxforge.validate.environment import architecture_of

OURS, AMD = "gfxforge", "amd"
PACKAGE = "gfx-hip-amd"
FOLDER = "lib/gfx-hip-amd"
RUNTIME = "libamdhip64.so.7"
# In LD_AUDIT, it gives a process the runtime beside it whatever the process's own run path says.
CHOOSER = "libgfx-choose-amd.so"
_LOAD = f"import ctypes; ctypes.CDLL({RUNTIME!r}); print(open('/proc/self/maps').read())"


def variables(prefix: Path, stack: Stack | None = None) -> dict[str, str]:
    """What puts the programs of `prefix` on AMD's runtime. That is built on first use, into a prefix of its own."""
    if not (prefix / "lib/gfx-emulator").is_dir():
        raise InputError(
            f"--hip amd is for the emulated card, and {prefix} does not have the emulator.",
            "Leave --hip out, or make an environment with gfxforge install --runtime emulator.",
        )
    home = prefix if (prefix / FOLDER / RUNTIME).exists() else cached_prefix(stack)
    chosen = {"LD_AUDIT": os.pathsep.join(filter(None, [str(home / FOLDER / CHOOSER), os.environ.get("LD_AUDIT")]))}
    _check_loads(prefix if (prefix / "bin/python").exists() else home, home, chosen)
    # The library would look for the architecture's package in its own prefix.
    return chosen | {"GFXFORGE_EMULATOR_GFX": os.environ.get("GFXFORGE_EMULATOR_GFX") or architecture_of(prefix) or ""}


def cached_prefix(stack: Stack | None = None, package: str = PACKAGE) -> Path:
    from gfxforge.builder.prefixes import emulated_prefix  # slow to import

    data = matrix.load()
    # The packages are the same for every card.
    architecture = next(architecture for architecture in data.architectures.values() if architecture.emulated)
    return emulated_prefix([package], architecture, stack or data.stack())


def _check_loads(prefix: Path, home: Path, chosen: dict[str, str]) -> None:
    """The loader only warns of an LD_AUDIT that it cannot use, and the run would then pass on our runtime."""
    result = process.run([prefix / "bin/python", "-Ic", _LOAD], env=process.environment(**chosen), timeout=120)
    if str((home / FOLDER / RUNTIME).resolve()) not in result.stdout:
        cause = "".join(result.stderr.strip().splitlines()[-1:]) or "another runtime was loaded in its place"
        raise NotValidatedError(f"AMD's HIP runtime does not load here: {cause}", "Leave --hip out to use gfxforge's.")
