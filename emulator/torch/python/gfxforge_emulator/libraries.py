"""The emulator's native libraries."""

import ctypes
import sys
from functools import cache
from pathlib import Path
from typing import Any

_TORCH_HIP = Path(__file__).parents[1] / "torch/lib/libtorch_hip.so"


def load() -> bool:
    """False if the PyTorch being imported is not the one that the emulator was built for."""
    version = sys.modules["torch.version"]
    # A virtual environment on top of this prefix may have its own PyTorch, and pip may have replaced this one.
    if version.hip or version.cuda or not Path(version.__file__ or "").parent.samefile(_TORCH_HIP.parents[1]):
        return False
    ctypes.CDLL(str(_TORCH_HIP))
    number = ctypes.c_int()
    hip().hipRuntimeGetVersion(ctypes.byref(number))
    release = f"{number.value // 10**7}.{number.value // 10**5 % 100}"
    vars(version).update(hip=f"{release}.{number.value % 10**5}", rocm=f"{release}.0")
    return True


def native() -> Any:
    """The functions that libtorch_hip has for this package."""
    return sys.modules["torch"].ops._gfxforge_emulator


@cache
def hip() -> ctypes.CDLL:
    """The runtime that PyTorch's half has loaded."""
    return ctypes.CDLL("libamdhip64.so.7")
