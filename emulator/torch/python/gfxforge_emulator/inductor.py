"""What `torch.compile` needs of a GPU build, beyond `torch.cuda`."""

import os
from typing import Any

import torch


def _empty_strided(size: tuple[int, ...], stride: tuple[int, ...], dtype: Any) -> Any:
    # As the real one, it is hidden from any mode that is active.
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        return torch.empty_strided(size, stride, dtype=dtype, device="cuda")


def install() -> None:
    # That launcher is C++ in a GPU build; Triton's own does the same. Inductor's workers read the variable too.
    os.environ["TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER"] = "0"
    torch._C._dynamo.guards._empty_strided_cuda = _empty_strided
