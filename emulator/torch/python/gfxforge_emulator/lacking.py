"""What a GPU build of PyTorch has and the emulator lacks. `gfxforge check` knows the message, and blames no project."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import torch


def lacks(what: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(f"gfxforge emulator: unsupported: {what} is not emulated")

    return refuse


def fill_in() -> None:
    """Defines each `torch._C._cuda_*` function that PyTorch's type stubs declare and that is still missing."""
    stubs = Path(torch.__file__).with_name("_C") / "__init__.pyi"
    for name in re.findall(r"\ndef (_cuda_\w+)", stubs.read_text("utf-8")):
        vars(torch._C).setdefault(name, lacks(f"torch._C.{name}"))
