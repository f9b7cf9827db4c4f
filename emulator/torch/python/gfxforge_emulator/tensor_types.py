"""`torch.cuda.FloatTensor` and its kin, which a CPU build has and refuses to construct. Many extensions use them."""

from typing import Any

import torch


class _TensorType(type):
    original: Any

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls.original)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.original, name)

    def __call__(cls, *given: Any, device: Any = None) -> Any:
        device = torch.device("cuda" if device is None else device)
        if device.type != "cuda":
            raise RuntimeError(
                f"legacy constructor expects device type: cuda but device type: {device.type} was passed"
            )
        if len(given) == 1 and isinstance(given[0], cls):
            return given[0].view_as(given[0])
        sizes = given[0] if len(given) == 1 and isinstance(given[0], torch.Size) else given
        if all(isinstance(size, int) for size in sizes):
            return torch.empty(sizes or 0, dtype=cls.dtype, device=device)
        return getattr(torch, cls.original.__name__)(*given).to(device)


def install() -> None:
    for name, original in vars(torch.cuda).copy().items():
        if isinstance(original, type(torch.FloatTensor)):
            # Tensor.type() goes by this name.
            setattr(torch.cuda, name, _TensorType(f"torch.cuda.{name}", (), {"original": original}))
    set_natively, on_device = torch._C._set_default_tensor_type, False

    def set_default(kind: Any) -> None:
        nonlocal on_device
        if on_device or kind.is_cuda:
            torch.set_default_device("cuda" if (on_device := kind.is_cuda) else None)
        set_natively(getattr(torch, kind.original.__name__) if on_device else kind)

    torch._C._set_default_tensor_type = set_default
