"""Has PyTorch build extensions as CUDA, with the layer's compilers.

The package puts this module into site-packages, where a .pth file imports it into every Python of the prefix. So it
imports nothing until PyTorch is. GFXFORGE_CUDA_COMPAT=0 leaves PyTorch's builds as they are on ROCm.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PREFIX = __file__.rsplit("/", 4)[0]
_HOME = f"{_PREFIX}/cuda"
_IS_HIP = "HIP code in a build as CUDA"
# `gfx-with-cuda` sets it for a build, in which CMake starts Pythons of its own to ask which PyTorch this is.
_RELEASE = os.environ.get("GFXFORGE_CUDA_VERSION")


def _present_an_a100(torch: Any) -> None:
    """Many a setup.py builds for the card that it sees, and for the CPU alone if it sees none."""
    from types import SimpleNamespace

    vars(torch.version).update(cuda=_RELEASE, hip=None, rocm=None)
    torch.backends.cuda.is_built = lambda: True
    card = SimpleNamespace(name="A100", major=8, minor=0, multi_processor_count=108, total_memory=80 << 30)
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_arch_list": ["sm_80"],
        "get_device_name": card.name,
        "get_device_capability": (card.major, card.minor),
        "get_device_properties": card,
    }
    for question, answer in answers.items():
        setattr(torch.cuda, question, lambda *_, answer=answer, **__: answer)
    _redirect_nvcc()


def _redirect_nvcc() -> None:
    """A script may name the machine's nvcc by its path, which no variable hides."""
    import re
    import subprocess

    process: Any = subprocess.Popen
    start = process.__init__

    def start_ours(self: Any, args: Any, *more: Any, **named: Any) -> None:
        def ours(word: Any) -> Any:
            return re.sub(r"/usr/local/cuda[\d.-]*(?=/bin/)", _HOME, word) if isinstance(word, str) else word

        start(self, list(map(ours, args)) if isinstance(args, list | tuple) else ours(args), *more, **named)

    process.__init__ = start_ours


def _build_as_cuda(extension: Any) -> None:
    as_cuda: dict[str, Any] = {
        "IS_HIP_EXTENSION": False,
        "ROCM_HOME": None,
        "HIP_HOME": None,
        "get_cxx_compiler": lambda: f"{_HOME}/compilers/g++",
        # The layer's nvcc needs neither an older GCC nor the name of a card.
        "_check_cuda_version": lambda *_: None,
        "_get_cuda_arch_flags": lambda *_: [],
    }
    extension.CUDA_HOME = _HOME
    if _RELEASE:
        vars(extension).update(as_cuda)
        return
    compile_it = extension._jit_compile

    # Outside a build only `load` changes, as the rest of PyTorch must still know that it is on ROCm.
    def compile_as_cuda(name: str, sources: Any, *given: Any, **named: Any) -> Any:
        listed = [sources] if isinstance(sources, str) else sources
        if not any(str(source).endswith(".hip") for source in listed):
            before = {key: getattr(extension, key) for key in as_cuda}
            vars(extension).update(as_cuda)
            try:
                return compile_it(name, sources, *given, **named)
            except RuntimeError as error:
                if _IS_HIP not in str(error):
                    raise
                extension.JIT_EXTENSION_VERSIONER.entries.pop(name, None)
            finally:
                vars(extension).update(before)
        return compile_it(name, sources, *given, **named)

    extension._jit_compile = compile_as_cuda


def _name_the_originals(hipify: Any) -> None:
    import runpy

    runpy.run_path(f"{_PREFIX}/rocm/libexec/hipcc/hipified.py")["name_the_originals"](hipify)


class _AfterImport:
    """Finds no module of its own. It acts on those in `actions` once they have run."""

    def __init__(self, actions: dict[str, Callable[[Any], None]]) -> None:
        self.actions = actions

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.actions:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path, target)
        if spec and spec.loader:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), self.actions[name](module))
        return spec


def _install() -> None:
    actions: dict[str, Callable[[Any], None]] = {}
    if os.environ.get("GFXFORGE_COMPILED_FILES"):
        actions["torch.utils.hipify.hipify_python"] = _name_the_originals
    if os.environ.get("GFXFORGE_CUDA_COMPAT") != "0":
        actions["torch.utils.cpp_extension"] = _build_as_cuda
        # A package that compiles at import looks for nvcc first, and turns itself off if there is none.
        folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([f"{_HOME}/bin", *folders]))
        if _RELEASE:
            actions["torch"] = _present_an_a100
            os.environ.pop("ROCM_HOME", None)  # which activation has just set
    sys.meta_path.insert(0, _AfterImport(actions))


if __name__ == "gfxforge_cuda":
    _install()
