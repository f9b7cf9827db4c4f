"""Has PyTorch build extensions with the compatibility layer's compilers, which translate as they read.

A .pth file imports this module into every Python of the prefix, so it imports nothing until PyTorch is.
GFXFORGE_CUDA_COMPAT=0 leaves PyTorch as it is.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PREFIX = __file__.rsplit("/", 4)[0]
_COMPILERS = f"{_PREFIX}/cuda/compilers"


def _state_versions(torch: Any) -> None:
    """In a build, CMake starts Pythons of its own to ask which PyTorch this is."""
    if cuda := os.environ.get("GFXFORGE_CUDA_VERSION"):
        torch.version.cuda = cuda
        # cpp_extension then asks this as it is imported, and CPU PyTorch has nothing to answer with.
        torch.cuda.is_available = lambda: True
        _redirect_nvcc()
    elif hip := os.environ.get("GFXFORGE_HIP_VERSION"):
        torch.version.hip = hip


def _redirect_nvcc() -> None:
    """A script may name the machine's nvcc by its path, which no variable hides."""
    import re
    import subprocess

    start = subprocess.Popen.__init__

    def start_ours(self: Any, args: Any, *more: Any, **named: Any) -> None:
        def ours(word: Any) -> Any:
            return (
                re.sub(r"/usr/local/cuda[\d.-]*(?=/bin/)", f"{_PREFIX}/cuda", word) if isinstance(word, str) else word
            )

        start(self, list(map(ours, args)) if isinstance(args, list | tuple) else ours(args), *more, **named)

    subprocess.Popen.__init__ = start_ours


def _use_our_compilers(extension: Any) -> None:
    if os.environ.get("GFXFORGE_CUDA_VERSION"):
        # It would turn the -DWITH_CUDA of a project that knows only CUDA into -DWITH_HIP.
        extension.BuildExtension._hipify_compile_flags = lambda *_: None
    join, host_compiler = extension._join_rocm_home, extension.get_cxx_compiler
    extension._join_rocm_home = lambda *parts: f"{_COMPILERS}/hipcc" if parts == ("bin", "hipcc") else join(*parts)
    extension.get_cxx_compiler = lambda: f"{_COMPILERS}/g++" if host_compiler().endswith("gfx-g++") else host_compiler()


def _leave_sources_alone(hipify: Any) -> None:
    translate_tree, translate_file = hipify.hipify, hipify.preprocessor

    def unless_pytorch_asks(*given: Any, **named: Any) -> Any:
        asker = sys._getframe(1).f_globals.get("__name__")
        if asker == "torch.utils.cpp_extension":
            _note(named.get("extra_files", ()), named.get("header_include_dirs", ()))
        if asker == "torch.utils.cpp_extension" and not os.environ.get("GFXFORGE_KEEP_HIPIFY"):
            return {}
        # clang takes <<< >>> as it is, and hipify's rewriting of it moves lines.
        return translate_tree(*given, **named | {"hip_clang_launch": True})

    def naming_the_original(folder: str, original: str, *given: Any, **named: Any) -> Any:
        result = translate_file(folder, original, *given, **named)
        if result.status == "[ok]":
            _number_lines_as(os.path.join(folder, original), result.hipified_path)  # noqa: PTH118
        return result

    hipify.hipify, hipify.preprocessor = unless_pytorch_asks, naming_the_original


def _note(sources: list[str], folders: list[str]) -> None:
    """As the compilers do, so that a run of setup.py that compiles nothing tells what it would."""
    import json

    if record := os.environ.get("GFXFORGE_COMPILED_FILES"):
        with open(record, "a") as file:  # noqa: PTH123
            file.writelines(json.dumps([str(path) for path in (source, *folders)]) + "\n" for source in sources)


def _number_lines_as(original: str, hipified: str) -> None:
    """hipify puts a line or two of its own first."""
    import json
    from pathlib import Path

    if not Path(original).samefile(hipified) and not hipified.endswith(".txt"):
        lines = Path(hipified).read_text().splitlines(keepends=True)
        added = len(lines) - len(Path(original).read_text().splitlines())
        lines.insert(max(added, 0), f"#line 1 {json.dumps(os.path.relpath(original), ensure_ascii=False)}\n")
        Path(hipified).write_text("".join(lines))


class _AfterImport:
    """Finds no module of its own. It acts on those in `actions` once they have run."""

    def __init__(self, actions: dict[str, Any]) -> None:
        self.actions = actions

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.actions:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.loader:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), self.actions[name](module))
        return spec


if os.environ.get("GFXFORGE_CUDA_COMPAT") != "0":
    _ACTIONS = {
        "torch": _state_versions,
        "torch.utils.cpp_extension": _use_our_compilers,
        "torch.utils.hipify.hipify_python": _leave_sources_alone,
    }
    sys.meta_path.insert(0, _AfterImport(_ACTIONS))
