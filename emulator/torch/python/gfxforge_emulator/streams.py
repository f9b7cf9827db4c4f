"""The bases of `torch.cuda.Stream` and `torch.cuda.Event`, on PyTorch's types for any accelerator."""

import ctypes
from typing import Any, Self

import torch

from gfxforge_emulator.lacking import lacks
from gfxforge_emulator.libraries import hip

_CUDA = 1  # c10::DeviceType


def _card(index: int) -> int:
    return index if index >= 0 else int(torch._C._accelerator_getDeviceIndex())


def external(handle: int, index: int) -> tuple[int, int, int]:
    """A stream as PyTorch passes it about: ID, device index, device type. Our ID is the `hipStream_t`."""
    return handle, _card(index), _CUDA


def current(index: int) -> tuple[int, int, int]:
    return external(torch._C._accelerator_getStream(_card(index)).stream_id, index)


def make_current(**fields: int) -> None:
    """Its card becomes current too."""
    torch._C._accelerator_setStream(torch.Stream(**fields))


class StreamBase(torch.Stream):  # type: ignore[misc]
    def __new__(cls, priority: int = 0, stream_ptr: int | None = None, **fields: Any) -> Self:
        if stream_ptr is not None:
            fields = {"stream_id": stream_ptr, "device_index": _card(-1), "device_type": _CUDA}
        torch.cuda.init()
        stream: Self = super().__new__(cls, **(fields or {"device": "cuda", "priority": priority}))
        return stream

    @property
    def cuda_stream(self) -> int:
        return int(self.stream_id)

    @property
    def priority(self) -> int:
        value = ctypes.c_int()
        hip().hipStreamGetPriority(ctypes.c_void_p(self.cuda_stream), ctypes.byref(value))
        return value.value

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -1


class EventBase(torch.Event):  # type: ignore[misc]
    def __new__(cls, enable_timing: bool = False, interprocess: bool = False, **_: bool) -> Self:
        if interprocess:
            lacks("Sharing an event between processes")()
        event: Self = super().__new__(cls, "cuda", enable_timing=enable_timing)
        return event

    @property
    def cuda_event(self) -> int:
        return int(self.event_id)

    def elapsed_time(self, end: Self) -> float:
        """`torch.Event`'s own refuses a subclass for `end`."""
        milliseconds = ctypes.c_float()
        if hip().hipEventElapsedTime(ctypes.byref(milliseconds), *map(ctypes.c_void_p, (self.event_id, end.event_id))):
            hip().hipGetLastError()
            raise ValueError("Both events must be created with enable_timing=True, and recorded.")
        return milliseconds.value
