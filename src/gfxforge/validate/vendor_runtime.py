"""The emulated card under a prefix that was made for a real one: our HSA layer, beneath the prefix's own HIP."""

import os
from pathlib import Path

from gfxforge.core import process
from gfxforge.core.errors import NotValidatedError
from gfxforge.core.paths import cache_tree
from gfxforge.matrix import Stack
from gfxforge.validate import amd_runtime

PACKAGE = "gfx-emulator-hsa"
LAYER = "libhsa-runtime64.so.1"
# In LD_AUDIT, it gives a process the layer beside it, and leaves its other libraries alone.
CHOOSER = "libgfx-choose-hsa.so"
# In LD_PRELOAD, it shows RCCL the emulated node. The chooser finds it.
FOR_RCCL = "libgfx-for-rccl.so"
# pytorch.org's wheel has ROCm inside it, and AMD's has it in a package of its own.
_RUNTIMES = ("torch/lib/libamdhip64.so*", "_rocm_sdk_core/lib/libamdhip64.so*")
_LOAD = (
    "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_NOW).hipInit(0); print(open('/proc/self/maps').read())"
)


def runtime_in(prefix: Path) -> Path | None:
    """The HIP runtime of a vendor's PyTorch."""
    found = (path for pattern in _RUNTIMES for path in sorted(prefix.glob(f"lib/python3*/site-packages/{pattern}")))
    return next(found, None)


def variables(prefix: Path, runtime: Path, target: str, stack: Stack | None = None) -> dict[str, str]:
    """The layer is built on first use, into a prefix of its own. `prefix` is not changed."""
    folder = amd_runtime.cached_prefix(stack, PACKAGE) / amd_runtime.FOLDER
    chosen = {
        "LD_AUDIT": os.pathsep.join(filter(None, [str(folder / CHOOSER), os.environ.get("LD_AUDIT")])),
        "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {FOR_RCCL}".strip(),
        "GFXFORGE_EMULATOR_GFX": target,
        # MIOpen times its kernels and keeps the winners under the card's name, where a job on a card would read them.
        "MIOPEN_USER_DB_PATH": str(cache_tree("miopen", "tuning")),
    }
    # The loader only warns of an LD_AUDIT that it cannot use, and a newer HIP may need what the layer lacks.
    result = process.run([prefix / "bin/python", "-Ic", _LOAD, runtime], env=process.environment(**chosen), timeout=600)
    if not result.ok or str((folder / LAYER).resolve()) not in result.stdout:
        cause = "".join(result.stderr.strip().splitlines()[-1:]) or "it did not load the emulator's HSA library"
        raise NotValidatedError(
            f"{runtime} does not start on the emulated card: {cause}",
            "Test an environment that was installed with --runtime emulator, or this one on a card.",
        )
    return chosen
