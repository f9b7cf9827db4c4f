"""Gives CPU PyTorch a `cuda` device as it is imported.

A .pth file imports this module into every Python of the prefix, so it imports nothing until PyTorch is.
"""

import sys


class _TorchWatcher:
    """Finds no module. It acts at three moments of `import torch`, and then goes."""

    emulating = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "torch._C":
            from gfxforge_emulator import libraries

            # Before PyTorch starts: it looks for a GPU backend once, and remembers.
            self.emulating = libraries.load()
        elif name == "torch.cuda" and self.emulating:
            from gfxforge_emulator import bindings

            bindings.install()
        elif hasattr(sys.modules.get("torch.cuda"), "FloatTensor"):
            # A new list, as the import system is iterating over this one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            if self.emulating:
                from gfxforge_emulator import tensor_types

                tensor_types.install()


sys.meta_path.insert(0, _TorchWatcher())
