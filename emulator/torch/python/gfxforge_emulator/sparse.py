"""Sparse `cuda` tensors. Their parts are on the card, and their operators run on copies on the CPU."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from gfxforge_emulator.lacking import lacks

_Key = torch._C.DispatchKey
# Their kernels only arrange a tensor's parts, through operators that any device has.
_STRUCTURAL = frozenset(
    """
    _coalesced_ _dimI _dimV _indices _nnz _values _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors
    ccol_indices clone col_indices copy_ copy_sparse_to_sparse_ crow_indices dense_dim empty empty_like indices
    is_coalesced is_pinned resize_ resize_as_sparse_ row_indices sparse_dim sparse_resize_ sparse_resize_and_clear_
    unsqueeze values zero_
    """.split()  # noqa: SIM905
)
# A GPU has no kernel for these.
_CPU_ONLY = frozenset({"aten::_sparse_mm_reduce_impl", "aten::_sparse_mm_reduce_impl_backward"})


def _as_it_is(operator: Any, key: Any, *values: Any, **options: Any) -> Any:
    # A new sparse tensor starts with empty parts on the current card.
    card = options.get("device") or values[0].device
    with torch.cuda.device(card if card.type == "cuda" else None):
        return operator.redispatch(torch._C.DispatchKeySet(key), *values, **options)


def _on_host(operator: Any, *values: Any, **options: Any) -> Any:
    if torch.cuda.is_current_stream_capturing():
        lacks("A sparse tensor in a graph")()
    tensors = {id(leaf): leaf for leaf in tree_leaves((values, options)) if isinstance(leaf, Tensor)}
    devices = sorted({str(tensor.device) for tensor in tensors.values() if tensor.is_cuda or tensor.dim() > 0})
    if len(devices) > 1:
        raise RuntimeError(f"Expected all tensors to be on the same device, but found {' and '.join(devices)}!")
    device = devices[0] if devices else options["device"]
    copies = {key: _moved(tensor, "cpu") for key, tensor in tensors.items()}

    def to_host(value: Any) -> Any:
        return torch.device("cpu") if isinstance(value, torch.device) else copies.get(id(value), value)

    try:
        results = operator(*tree_map(to_host, values), **tree_map(to_host, options))
    except NotImplementedError as error:
        lacks(f"{operator} on sparse tensors, whose CPU kernel says: {str(error).splitlines()[0]},")()
    named = dict(zip((argument.name for argument in operator._schema.arguments), values, strict=False)) | options
    originals = {}
    for argument in operator._schema.arguments:
        if argument.alias_info and argument.alias_info.is_write:
            for tensor in tree_leaves(named[argument.name]):
                originals[id(copies[id(tensor)])] = _overwrite(tensor, _moved(copies[id(tensor)], device))
    return tree_map(
        lambda result: (
            (originals[id(result)] if id(result) in originals else _moved(result, device))
            if isinstance(result, Tensor)
            else result
        ),
        results,
    )


def _moved(tensor: Tensor, device: Any) -> Tensor:
    return tensor.to(device).detach()


def _overwrite(tensor: Tensor, new: Tensor) -> Tensor:
    if tensor.layout == torch.strided:
        tensor.resize_as_(new)
    elif not tensor.is_sparse:
        tensor.resize_as_sparse_(new)
    elif tensor.shape != new.shape or tensor.sparse_dim() != new.sparse_dim():
        tensor.sparse_resize_and_clear_(new.shape, new.sparse_dim(), new.dense_dim())
    return tensor.copy_(new)


def _kernel(name: str, cpu_key: Any) -> Any:
    def run(*values: Any, **options: Any) -> Any:
        packet, _, overload = name.partition(".")
        operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
        with torch._C._AutoDispatchBelowADInplaceOrView(), torch._C.DisableTorchFunction():
            chosen = partial(_as_it_is, operator, cpu_key) if packet in _STRUCTURAL else partial(_on_host, operator)
            return chosen(*values, **options)

    return run


@cache  # the kernels last as long as the library object
def register() -> Any:
    # Not torch.library's, which takes ten times as long for these hundreds of operators.
    library = torch._C._dispatch_library("IMPL", "aten", "")
    for kind in ("Sparse", "SparseCsr", ""):
        for name in torch._C._dispatch_get_registrations_for_dispatch_key(f"{kind}CPU"):
            if name.startswith("aten::" if kind else "aten::_to_sparse") and name not in _CPU_ONLY:
                plain = name.removeprefix("aten::")
                library.impl(plain, f"{kind}CUDA", _kernel(plain, getattr(_Key, f"{kind}CPU")), False)
    return library
