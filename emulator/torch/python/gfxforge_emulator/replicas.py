"""Copies between the cards of one process, which `DataParallel` and `torch.cuda.comm` leave to a GPU build."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gfxforge_emulator.lacking import lacks


def _broadcast(tensor: Tensor, devices: Sequence[int]) -> list[Tensor]:
    return [tensor.cuda(device) for device in devices]


def _broadcast_out(tensor: Tensor, outputs: Sequence[Tensor]) -> list[Tensor]:
    return [output.copy_(tensor) for output in outputs]


def _broadcast_coalesced(tensors: Sequence[Tensor], devices: Sequence[int], _buffer_size: int) -> list[list[Tensor]]:
    if any(tensor.get_device() != devices[0] for tensor in tensors):
        raise RuntimeError(f"All tensors must be on devices[0]: {devices[0]}")
    return [list(tensors), *([tensor.detach().to(device, copy=True) for tensor in tensors] for device in devices[1:])]


def _copy_on(stream: Any, output: Tensor, chunk: Tensor) -> Tensor:
    with torch.cuda.stream(stream):
        return output.copy_(chunk, non_blocking=True)


def _scatter(
    tensor: Tensor, devices: Sequence[int], sizes: Sequence[int] | None, dim: int, streams: Any
) -> list[Tensor]:
    chunks = tensor.split(list(sizes), dim) if sizes else tensor.chunk(len(devices), dim)
    return [
        chunk if chunk.get_device() == device else _copy_on(stream, torch.empty_like(chunk, device=device), chunk)
        for chunk, device, stream in zip(chunks, devices, streams or [None] * len(devices), strict=False)
    ]


def _scatter_out(tensor: Tensor, outputs: Sequence[Tensor], dim: int, streams: Any) -> list[Tensor]:
    chunks = tensor.split([output.size(dim) for output in outputs], dim)
    return list(map(_copy_on, streams or [None] * len(outputs), outputs, chunks))


def _gather(tensors: Sequence[Tensor], dim: int, destination: int | None) -> Tensor:
    device = "cpu" if destination == -1 else torch.device("cuda", destination)
    return torch.cat([tensor.to(device) for tensor in tensors], dim)


def _gather_out(tensors: Sequence[Tensor], output: Tensor, dim: int) -> Tensor:
    return torch.cat([tensor.to(output.device) for tensor in tensors], dim, out=output)


def _reduce(inputs: Sequence[Tensor], output: Tensor, root: int, operation: int, *_streams_and_comms: Any) -> None:
    if operation != 0:
        lacks("torch.cuda.nccl.reduce with an operation other than the sum")()
    output.copy_(sum(tensor.to(output.device) for tensor in inputs))


def _all_reduce(inputs: Sequence[Tensor], outputs: Sequence[Tensor], operation: int, *_streams_and_comms: Any) -> None:
    _reduce(inputs, outputs[0], 0, operation)
    _broadcast_out(outputs[0], outputs[1:])


def install() -> None:
    functions = _broadcast, _broadcast_out, _broadcast_coalesced, _scatter, _scatter_out, _gather, _gather_out
    vars(torch._C).update({function.__name__: function for function in functions})
    vars(torch._C).update(_nccl_reduce=_reduce, _nccl_all_reduce=_all_reduce)
    for name in ("broadcast", "all_gather", "reduce_scatter", "unique_id", "init_rank"):
        vars(torch._C)[f"_nccl_{name}"] = lacks(f"torch.cuda.nccl.{name}")
