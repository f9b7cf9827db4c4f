"""The `torch._C._cuda_*` functions of a GPU build. With them, PyTorch's own `torch.cuda` package runs unchanged."""

import atexit
import ctypes
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from gfxforge_emulator import autograd_threads, graphs, inductor, lacking, replicas, streams
from gfxforge_emulator.libraries import hip, native

_in_bad_fork = False


class _CudaDeviceProperties(SimpleNamespace):
    pass


def _device_count() -> int:
    count = ctypes.c_int()
    if hip().hipGetDeviceCount(ctypes.byref(count)):
        hip().hipGetLastError()
    return count.value


def _mark_bad_fork() -> None:
    global _in_bad_fork
    _in_bad_fork = True


def _start() -> None:
    from gfxforge_emulator import gpu_only, rules, sparse

    if not _device_count():
        raise RuntimeError("No HIP GPUs are available")
    cards = range(_device_count())
    # The device often starts inside a profiler's block, whose table should not have these calls.
    torch.autograd._enable_record_function(False)
    try:
        properties = [_CudaDeviceProperties(**native().device_properties(card)) for card in cards]
        torch.cuda.default_generators = tuple(map(native().default_generator, cards))
        for kernels in (gpu_only, rules, sparse):
            kernels.register()
    finally:
        torch.autograd._enable_record_function(True)
    torch.cuda._get_device_properties = properties.__getitem__
    os.register_at_fork(after_in_child=_mark_bad_fork)


def _exchange_device(index: int) -> int:
    if index < 0:
        return -1
    torch.cuda.init()
    previous: int = torch._C._accelerator_exchangeDevice(index)
    return previous


def _processor() -> str | None:
    return torch.cuda.get_device_properties(0).gcnArchName.partition(":")[0] if _device_count() else None


def _hip_version() -> int:
    major, minor, _ = map(int, torch.version.hip.split("."))
    return major * 100 + minor


def _generic(name: str) -> Callable[..., Any]:
    """PyTorch's function of that name for any accelerator, which finds the emulator by itself."""
    return getattr(torch._C, f"_accelerator_{name}")  # type: ignore[no-any-return]


def _extend_storage() -> None:
    """A CPU build's storage type refuses the `cuda` device, which `torch.load` and `copy.deepcopy` ask it for."""
    base = torch._C.StorageBase

    def new(cls: type, *arguments: Any, **options: Any) -> Any:
        device = options.get("device")
        if device is None or torch.device(device).type != "cuda":
            return base.__new__(cls, *arguments, **options)
        host = base.__new__(cls, *arguments)
        return torch.empty(0, dtype=torch.uint8).set_(host).to(device).untyped_storage()

    def resize_(self: Any, size: int) -> Any:
        if self.device.type != "cuda":
            return base.resize_(self, size)
        native().resize_storage(self, size)
        return self

    torch.UntypedStorage.__new__ = staticmethod(new)
    torch.UntypedStorage.resize_ = resize_


def install() -> None:
    """Runs just before `torch.cuda` is imported, which looks for these."""
    atexit.register(autograd_threads.wait_until_idle)
    vars(torch._C).update(
        _has_cuda=True,
        _cudart=SimpleNamespace(cudaMemGetInfo=_generic("getMemoryInfo")),
        _CudaDeviceProperties=_CudaDeviceProperties,
        _CudaStreamBase=streams.StreamBase,
        _CudaEventBase=streams.EventBase,
        _cuda_init=_start,
        _cuda_isInBadFork=lambda: _in_bad_fork,
        _cuda_getDeviceCount=_device_count,
        _cuda_getArchFlags=_processor,
        _cuda_getDevice=_generic("getDeviceIndex"),
        # Dynamo keeps its handlers by function, so each name needs one of its own.
        _cuda_setDevice=lambda index: _exchange_device(index),
        _cuda_exchangeDevice=_exchange_device,
        _cuda_maybeExchangeDevice=lambda index: _exchange_device(index),
        _cuda_hasPrimaryContext=lambda index: torch.cuda.is_initialized(),
        _cuda_getCompiledVersion=_hip_version,
        _cuda_getCurrentBlasHandle=lambda: native().blas_handle(),
        _cuda_canDeviceAccessPeer=lambda device, peer: device != peer,
        _cuda_synchronize=lambda: _generic("synchronizeDevice")(torch.cuda.current_device()),
        _cuda_getCurrentStream=streams.current,
        _cuda_getCurrentRawStream=lambda index: streams.current(index)[0],
        _cuda_getDefaultStream=lambda index: streams.external(0, index),
        _cuda_getStreamFromExternal=streams.external,
        _cuda_setStream=streams.make_current,
        _cuda_getAllocatorBackend=lambda: "emulator",
        _cuda_memoryStats=_generic("getDeviceStats"),
        _cuda_resetPeakMemoryStats=_generic("resetPeakStats"),
        _cuda_resetAccumulatedMemoryStats=_generic("resetAccumulatedStats"),
        _cuda_getMemoryFraction=lambda card: native().memory_fraction(None, card),
        _cuda_setMemoryFraction=lambda value, card: native().memory_fraction(value, card),
        # Nothing is cached, shared between processes, or left running.
        _cuda_emptyCache=lambda: None,
        _cuda_clearCublasWorkspaces=lambda: None,
        _cuda_ipc_collect=lambda: None,
        _cuda_sleep=lambda cycles: None,
        _cuda_isHistoryEnabled=lambda: False,
        _cuda_get_sync_debug_mode=lambda: 0,
        _cuda_tunableop_is_enabled=lambda: False,
        # Profiler ranges, for which there is no profiler.
        _nvtx=SimpleNamespace(
            **dict.fromkeys(("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA"), lambda *_: 0)
        ),
    )
    graphs.install()
    replicas.install()
    lacking.fill_in()
    inductor.install()
    _extend_storage()
