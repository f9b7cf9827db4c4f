"""What a GPU's kernels refuse and the CPU's take, and the reverse."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch

from gfxforge_emulator.libraries import native

# c10::ScalarType, in its order.
_TYPES = (
    *("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"),
    *("complex32", "complex64", "complex128", "bool", "qint8", "quint8", "qint32", "bfloat16"),
)
_GROUPS = {"integers": _TYPES[:5]}

Arguments = dict[str, Any]

# The GPU kernels that add up with atomics, and the name under which deterministic mode refuses each.
# PyTorch's documentation is wrong on two: a GPU refuses max_pool3d's gradient, and takes reflection_pad2d's.
_NONDETERMINISTIC: dict[str, str | Callable[[Arguments], str]] = {
    "_adaptive_avg_pool2d_backward": "adaptive_avg_pool2d_backward_cuda",
    "_adaptive_avg_pool3d_backward": "adaptive_avg_pool3d_backward_cuda",
    "_ctc_loss_backward": "ctc_loss_backward_gpu",
    "_embedding_bag_backward": lambda given: "embedding_bag_backward_cuda_max" * (given["mode"] == 2),
    "_embedding_bag_dense_backward": lambda given: "embedding_bag_backward_cuda_max" * (given["mode"] == 2),
    "_upsample_bicubic2d_aa_backward": "upsample_bicubic2d_aa_backward_out_cuda",
    "_upsample_bilinear2d_aa_backward": "upsample_bilinear2d_aa_backward_out_cuda",
    "adaptive_avg_pool3d_backward": "adaptive_avg_pool3d_backward_out_cuda",
    "adaptive_max_pool2d_backward": "adaptive_max_pool2d_backward_cuda",
    "avg_pool3d_backward": "avg_pool3d_backward_cuda",
    "bincount": lambda given: "_bincount_cuda" * (given["weights"] is not None),
    "fractional_max_pool2d_backward": "fractional_max_pool2d_backward_cuda",
    "fractional_max_pool3d_backward": "fractional_max_pool3d_backward_cuda",
    "grid_sampler_2d_backward": "grid_sampler_2d_backward_cuda",
    "grid_sampler_3d_backward": "grid_sampler_3d_backward_cuda",
    "histc": lambda given: "_histc_cuda with floating point input" * given["self"].is_floating_point(),
    "index_reduce": "index_reduce_cuda",
    "max_pool3d_with_indices_backward": "max_pool3d_with_indices_backward_cuda",
    "median": lambda given: "median CUDA with indices output" * ("dim" in given),
    "nanmedian": lambda given: "median CUDA with indices output" * ("dim" in given),
    "nll_loss2d_forward": lambda given: "nll_loss2d_forward_out_cuda_template" * (given["reduction"] != 0),
    "put": lambda given: "put_" * given["accumulate"],  # the CPU's refuses the other kind
    "reflection_pad1d_backward": "reflection_pad1d_backward_out_cuda",
    "reflection_pad3d_backward": "reflection_pad3d_backward_out_cuda",
    "replication_pad1d_backward": "replication_pad1d_backward_cuda",
    "replication_pad2d_backward": "replication_pad2d_backward_cuda",
    "replication_pad3d_backward": "replication_pad3d_backward_cuda",
    "scatter_reduce": lambda given: "scatter_reduce_cuda_prod_" * (given["reduce"] == "prod"),
    "upsample_bicubic2d_backward": "upsample_bicubic2d_backward_out_cuda",
    "upsample_bilinear2d_backward": "upsample_bilinear2d_backward_out_cuda",
    "upsample_linear1d_backward": "upsample_linear1d_backward_out_cuda",
    "upsample_trilinear3d_backward": "upsample_trilinear3d_backward_out_cuda",
}


def _nondeterministic_name(operator: str, arguments: Arguments) -> str:
    name = _NONDETERMINISTIC[operator.removeprefix("aten::").removesuffix("_")]
    return name if isinstance(name, str) else name(arguments)


def _bits(column: str) -> int:
    return sum(1 << _TYPES.index(name) for word in column.split() for name in _GROUPS.get(word, [word]))


@cache  # the kernel lasts as long as the library object
def register() -> torch.library.Library:
    lines = Path(__file__).with_name("operator_types.txt").read_text("utf-8").splitlines()
    rows = (line.split("|") for line in lines if not line.startswith("#"))
    types = {f"aten::{name.strip()}": list(map(_bits, columns)) for name, *columns in rows}
    native().set_rules(types, [f"aten::{name}" for name in _NONDETERMINISTIC])
    library = torch.library.Library("_gfxforge_emulator", "IMPL")
    library.impl("nondeterministic_name", _nondeterministic_name, "CPU")
    return library
