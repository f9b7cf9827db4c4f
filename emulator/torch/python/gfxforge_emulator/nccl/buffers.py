"""Tensors as NCCL sees them: so many elements of one type, in the order of their memory."""

from collections.abc import Sequence

import torch
from torch import Tensor


def describe(tensors: Tensor | Sequence[Tensor]) -> str:
    if isinstance(tensors, Tensor):
        return f"{str(tensors.dtype).removeprefix('torch.')}{list(tensors.shape)} on {tensors.device}"
    return f"[{', '.join(map(describe, tensors))}]"


def size_of(tensor: Tensor) -> str:
    return f"{tensor.numel()} {tensor.dtype}"


def is_dense(tensor: Tensor) -> bool:
    order = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
    return bool(tensor.permute(order).is_contiguous())


def flat(tensor: Tensor) -> Tensor:
    return tensor.as_strided([tensor.numel()], [1]) if is_dense(tensor) else tensor.contiguous().view(-1)


def to_host(tensor: Tensor) -> Tensor:
    return flat(tensor).to("cpu", copy=True)


def from_host(tensor: Tensor, data: Tensor) -> None:
    if is_dense(tensor):
        flat(tensor).copy_(data)
    else:
        tensor.copy_(data.view(tensor.shape))


def host_like(tensor: Tensor) -> Tensor:
    return torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu")


def as_bytes(data: Tensor) -> Tensor:
    return data.view(torch.uint8) if data.numel() else torch.empty(0, dtype=torch.uint8, device="cpu")
