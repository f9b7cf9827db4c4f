"""Gives CPU PyTorch a `cuda` device as it is imported.

A .pth file imports this module into every Python of the prefix, so it imports nothing until PyTorch is.
"""

import sys


class _TorchWatcher:
    """Finds no module. It acts at four moments of `import torch`, and then goes."""

    emulating = False

    def __init__(self) -> None:
        self.awaited = {"tensor types", "nccl"}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "torch._C":
            from gfxforge_emulator import libraries

            # Before PyTorch starts: it looks for a GPU backend once, and remembers.
            self.emulating = libraries.load()
            if not self.emulating:
                self.arrive_at(*self.awaited)
        elif name == "torch.cuda" and self.emulating:
            from gfxforge_emulator import bindings

            bindings.install()
        elif name == "torch.distributed.constants" and self.emulating and self.arrive_at("nccl"):
            from gfxforge_emulator import nccl

            nccl.install()
        elif hasattr(sys.modules.get("torch.cuda"), "FloatTensor") and self.arrive_at("tensor types"):
            from gfxforge_emulator import tensor_types

            tensor_types.install()

    def arrive_at(self, *moments: str) -> bool:
        """Whether it is the first time."""
        first = self.awaited.issuperset(moments)
        self.awaited.difference_update(moments)
        if not self.awaited:
            # A new list, as the import system is iterating over this one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        return first


sys.meta_path.insert(0, _TorchWatcher())
