"""The base of `torch.cuda.CUDAGraph`, and what `torch.compile` needs to keep its graphs in one pool.

A pool hands no memory out twice. So it has no state to save and restore between graphs, as a caching one has.
"""

import ctypes
import itertools
import weakref
from typing import Any, Self

import torch

from gfxforge_emulator.lacking import lacks
from gfxforge_emulator.libraries import hip, native

_MODES = {"global": 0, "thread_local": 1, "relaxed": 2}
_pool_numbers = itertools.count(1)


def _new_pool() -> tuple[int, int]:
    return 0, next(_pool_numbers)


class _Owned:
    """A handle of HIP's, which goes with this object."""

    def __init__(self, handle: int, destroy: Any) -> None:
        self.handle = handle
        weakref.finalize(self, destroy, ctypes.c_void_p(handle)).atexit = False


class _PoolUse:
    def __init__(self, device: int, pool: tuple[int, int]) -> None:
        self.device, self.pool = device, pool
        native().begin_pool(device, *pool, False)
        weakref.finalize(self, native().release_pool, device, *pool).atexit = False


class GraphBase:
    _use: _PoolUse | None = None
    _graph: _Owned | None = None
    _executable: _Owned | None = None
    _keeps_graph: bool
    _stream: Any

    def __new__(cls, keep_graph: bool = False) -> Self:
        graph = super().__new__(cls)
        graph._keeps_graph = keep_graph
        return graph

    def capture_begin(self, pool: tuple[int, int] | None = None, capture_error_mode: str = "global") -> None:
        if self._graph:
            raise RuntimeError(
                "This CUDAGraph instance already owns a captured graph. To capture a new graph, create a new instance."
            )
        if capture_error_mode not in _MODES:
            raise RuntimeError(f"Unknown capture error mode. Expected one of {list(_MODES)}, got {capture_error_mode}")
        self._stream = torch.cuda.current_stream()
        native().begin_capture(_MODES[capture_error_mode])
        self._use = _PoolUse(self._stream.device_index, pool or _new_pool())

    def capture_end(self) -> None:
        GraphBase.capture_end_pre(self)
        if not self._keeps_graph:
            GraphBase.instantiate(self)

    # Later PyTorch ends a capture in two steps, and instantiates between them.
    def capture_end_pre(self) -> None:
        if not self._use or torch.cuda.current_stream() != self._stream:
            raise RuntimeError("Capture must end on the same stream it began on.")
        native().end_pool(self._use.device, *self._use.pool)
        self._graph = _Owned(native().end_capture(), hip().hipGraphDestroy)

    def capture_end_post(self) -> None:
        """The captured graph is kept in any case."""

    @property
    def _has_graph_exec(self) -> bool:
        return self._executable is not None

    def instantiate(self) -> None:
        self._executable = _Owned(native().instantiate(self.raw_cuda_graph()), hip().hipGraphExecDestroy)

    def replay(self) -> None:
        if not self._graph:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        if not self._executable:
            GraphBase.instantiate(self)
        with torch.cuda.device(self._stream.device_index):
            native().replay(self.raw_cuda_graph_exec())

    def reset(self) -> None:
        self._executable = self._graph = self._use = None

    def pool(self) -> tuple[int, int]:
        if not (self._graph and self._use):
            raise RuntimeError("Called CUDAGraph::pool() without a preceding successful capture.")
        return self._use.pool

    def raw_cuda_graph(self) -> int:
        if not self._graph:
            raise RuntimeError("You cannot access the raw graph until capture_end() has been called")
        return self._graph.handle

    def raw_cuda_graph_exec(self) -> int:
        if not self._executable:
            raise RuntimeError("You cannot access the raw executable graph until instantiate() has been called")
        return self._executable.handle

    def register_generator_state(self, generator: Any) -> None:
        """A replay draws from any generator that its capture used."""

    def enable_debug_mode(self) -> None:
        """It only prepares for `debug_dump`."""

    debug_dump = lacks("CUDAGraph.debug_dump")


def _is_capturing() -> bool:
    status = ctypes.c_int()
    if torch.cuda.is_initialized() and (stream := torch._C._cuda_getCurrentRawStream(-1)):
        hip().hipStreamIsCapturing(ctypes.c_void_p(stream), ctypes.byref(status))
    return bool(status.value)


def _tensor_on(layout: dict[str, Any], storage: Any) -> Any:
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        tensor = torch.empty(0, dtype=layout["dtype"], device=storage.device)
        return tensor.set_(storage, layout["storage_offset"], layout["size"], layout["stride"])


def _at_addresses(tensors: list[Any], addresses: list[int | None], indices: list[int]) -> bool:
    return all(tensors[index].data_ptr() == addresses[index] for index in indices)


def install() -> None:
    vars(torch._C).update(
        _CUDAGraph=GraphBase,
        _MemPool=type("_MemPool", (), {"__new__": lacks("torch.cuda.MemPool")}),
        _graph_pool_handle=_new_pool,
        _cuda_isCurrentStreamCapturing=_is_capturing,
        _cuda_beginAllocateCurrentThreadToPool=lambda device, pool: native().begin_pool(device, *pool, True),
        _cuda_endAllocateToPool=lambda device, pool: native().end_pool(device, *pool),
        _cuda_releasePool=lambda device, pool: native().release_pool(device, *pool),
        _construct_CUDA_Tensor_From_Storage_And_Metadata=_tensor_on,
        _tensors_data_ptrs_at_indices_equal=_at_addresses,
        _set_storage_access_error_msg=lambda tensor, why: native().retire_tensor(tensor._cdata, why),
        _set_storage_data_ptr_access_error_msg=lambda storage, why: native().retire_storage(storage, why),
        _cuda_CUDAAllocator_AllocatorState=type("AllocatorState", (), {}),
        _cuda_getCheckpointState=lambda device, pool: torch._C._cuda_CUDAAllocator_AllocatorState(),
        _cuda_setCheckpointPoolState=lambda device, state, stale, live: None,
        _cuda_checkPoolLiveAllocations=lambda device, pool, live: True,
        _cuda_cudaCachingAllocator_is_enabled=lambda: True,
        _cuda_cudaCachingAllocator_raw_delete=lambda address: None,
        _free_And_Remove_DeleterFn=lambda storage: None,
        _has_Standard_Deleter=lambda storage: True,
        _cuda_get_conv_benchmark_empty_cache=lambda: False,
        _cudnn_set_conv_benchmark_empty_cache=lambda enabled: None,
        _host_emptyCache=lambda: None,
    )
