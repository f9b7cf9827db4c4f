"""Takes the calls of `nccl` groups from PyTorch's dispatcher, through which both Python's and C++'s go."""

import atexit
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from gfxforge_emulator.nccl.backend import ProcessGroupNCCL, backend_of, c10d
from gfxforge_emulator.nccl.buffers import describe
from gfxforge_emulator.nccl.capture import capture
from gfxforge_emulator.nccl.collectives import Collectives

_Key = torch._C.DispatchKey
_BELOW = torch._C._dispatch_keyset_full_after(_Key.BackendSelect)


def _done(result: Any) -> Any:
    future: Any = torch.futures.Future()
    future.set_result(tree_leaves(result))
    return c10d._create_work_from_future(future)


def _run(name: str, operator: Any, keys: Any, *values: Any) -> Any:
    given = dict(zip((argument.name for argument in operator._schema.arguments), values, strict=False))
    group = c10d.ProcessGroup.unbox(given["process_group"])
    backend = backend_of(group)
    if backend and not keys.has(_Key.CUDA) and keys.has(_Key.CPU) and torch.device("cpu") not in group._device_types:
        tensors = [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]
        text = f"{name.strip('_')}({describe(tensors)})"
        backend.refuse(RuntimeError, "No backend type associated with device type cpu: nccl takes cuda tensors.", text)
    if not backend or not (keys.has(_Key.CUDA) or keys.has(_Key.SparseCUDA)):
        return operator.redispatch(keys & _BELOW, *values)
    if group.bound_device_id is not None and backend.card is None:
        backend.card = group.bound_device_id.index
    collective = getattr(Collectives(backend), name)
    card = next(leaf.device for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor) and leaf.is_cuda)
    with torch._C._AutoDispatchBelowADInplaceOrView(), torch._C.DisableTorchFunction(), torch.cuda.device(card):
        if not torch.cuda.is_current_stream_capturing():
            result = collective(**given)
        else:
            if name == "barrier":
                torch.cuda.current_stream().synchronize()  # which a capture forbids
            capture(collective, **given)
            result = values[0]
    work = _done(result).boxed()
    return (result, work) if len(operator._schema.returns) == 2 else work


def _split(
    parent: Any,
    ranks: list[int],
    timeout: timedelta,
    opts: Any,
    group_name: str,
    group_desc: str | None = None,
    device_types: list[torch.device] | None = None,
) -> Any:
    """A new group of some of the parent's ranks, as a device mesh asks for when the job is bound to its cards."""
    if parent.rank() not in ranks:
        return None
    store, rank = c10d.PrefixStore(f"{group_name}/", parent.get_group_store()), ranks.index(parent.rank())
    opts._timeout, opts.group_name = timeout, group_name
    opts.global_ranks_in_group = [torch.distributed.get_global_rank(parent, member) for member in ranks]
    group, kinds = c10d.ProcessGroup(store, rank, len(ranks)), c10d.ProcessGroup.BackendType
    group._set_default_backend(kinds.NCCL)
    group._register_backend(torch.device("cuda"), kinds.NCCL, ProcessGroupNCCL(store, rank, len(ranks), opts))
    if torch.device("cpu") in (device_types or parent._device_types):
        gloo = c10d.ProcessGroupGloo(c10d.PrefixStore("cpu/", store), rank, len(ranks), timeout)
        group._register_backend(torch.device("cpu"), kinds.GLOO, gloo)
    group._set_group_name(group_name)
    group._set_group_desc(group_desc or "undefined")
    return group


def _take_over(name: str, ours: Callable[..., Any]) -> None:
    """For a method of ProcessGroup that calls its backend's directly."""
    theirs = getattr(c10d.ProcessGroup, name)

    def method(group: Any, *values: Any, **options: Any) -> Any:
        return (ours if backend_of(group) else theirs)(group, *values, **options)

    setattr(c10d.ProcessGroup, name, method)


@cache  # the kernels last as long as the library object
def register() -> torch.library.Library:
    library = torch.library.Library("c10d", "IMPL")
    for name in vars(Collectives):
        if not name.startswith("__") and hasattr(torch.ops.c10d, name):
            library.impl(
                name, partial(_run, name, getattr(torch.ops.c10d, name).default), "BackendSelect", with_keyset=True
            )
    _take_over("_start_coalescing", lambda group, device: backend_of(group)._group_start())
    _take_over("_end_coalescing", lambda group, device: backend_of(group)._group_end() or _done([]))
    _take_over("split_group", _split)
    shutdown = c10d.ProcessGroup.shutdown
    _take_over("shutdown", lambda group: backend_of(group).leave() or shutdown(group))
    atexit.register(lambda: [backend.transfers.finish() for backend in ProcessGroupNCCL.by_name.values()])
    return library
