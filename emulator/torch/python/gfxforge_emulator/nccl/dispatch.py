"""Takes the calls of `nccl` groups from PyTorch's dispatcher, through which both Python's and C++'s go."""

import atexit
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from gfxforge_emulator.lacking import lacks
from gfxforge_emulator.nccl.backend import ProcessGroupNCCL, c10d
from gfxforge_emulator.nccl.buffers import describe
from gfxforge_emulator.nccl.collectives import Collectives

_Key = torch._C.DispatchKey
_BELOW = torch._C._dispatch_keyset_full_after(_Key.BackendSelect)


def _backend_of(group: Any) -> ProcessGroupNCCL | None:
    backend = group._get_backend(torch.device("cuda")) if torch.device("cuda") in group._device_types else None
    backend = getattr(backend, "wrapped_pg", backend)  # under TORCH_DISTRIBUTED_DEBUG=DETAIL
    return backend if isinstance(backend, ProcessGroupNCCL) else None


def _done(result: Any) -> Any:
    future: Any = torch.futures.Future()
    future.set_result(tree_leaves(result))
    return c10d._create_work_from_future(future)


def _run(name: str, operator: Any, keys: Any, *values: Any) -> Any:
    given = dict(zip((argument.name for argument in operator._schema.arguments), values, strict=False))
    group = c10d.ProcessGroup.unbox(given["process_group"])
    backend = _backend_of(group)
    if backend and not keys.has(_Key.CUDA) and keys.has(_Key.CPU) and torch.device("cpu") not in group._device_types:
        tensors = [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]
        text = f"{name.strip('_')}({describe(tensors)})"
        backend.refuse(RuntimeError, "No backend type associated with device type cpu: nccl takes cuda tensors.", text)
    if not backend or not (keys.has(_Key.CUDA) or keys.has(_Key.SparseCUDA)):
        return operator.redispatch(keys & _BELOW, *values)
    if torch.cuda.is_current_stream_capturing():
        lacks("A collective in a graph")()
    if group.bound_device_id is not None and backend.card is None:
        backend.card = group.bound_device_id.index
    with torch._C._AutoDispatchBelowADInplaceOrView(), torch._C.DisableTorchFunction():
        result = getattr(Collectives(backend), name)(**given)
    work = _done(result).boxed()
    return (result, work) if len(operator._schema.returns) == 2 else work


def _take_over(name: str, ours: Callable[[ProcessGroupNCCL], Any], also_theirs: bool = False) -> None:
    """For a method of ProcessGroup that calls its backend's directly."""
    theirs = getattr(c10d.ProcessGroup, name)

    def method(group: Any, *values: Any, **options: Any) -> Any:
        if not (backend := _backend_of(group)):
            return theirs(group, *values, **options)
        ours(backend)
        return theirs(group, *values, **options) if also_theirs else _done([])

    setattr(c10d.ProcessGroup, name, method)


@cache  # the kernels last as long as the library object
def register() -> torch.library.Library:
    library = torch.library.Library("c10d", "IMPL")
    for name in vars(Collectives):
        if not name.startswith("__") and hasattr(torch.ops.c10d, name):
            library.impl(
                name, partial(_run, name, getattr(torch.ops.c10d, name).default), "BackendSelect", with_keyset=True
            )
    _take_over("_start_coalescing", ProcessGroupNCCL._group_start)
    _take_over("_end_coalescing", ProcessGroupNCCL._group_end)
    _take_over("shutdown", ProcessGroupNCCL.leave, also_theirs=True)
    atexit.register(lambda: [backend.transfers.finish() for backend in ProcessGroupNCCL.by_name.values()])
    return library
