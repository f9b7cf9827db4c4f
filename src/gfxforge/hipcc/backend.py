"""Runs a project's own build backend, in the interpreter that has PyTorch.

Usage: backend.py HOOK FOLDER native|layer|stock HIP_VERSION. It is a script, as that interpreter may be a site's own.
There is no build isolation: an isolated environment would install PyPI's CUDA PyTorch.
"""

import copy
import importlib
import json
import os
import runpy
import sys
import threading
import tomllib
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from email.message import Message
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch


def present_as_rocm(hip_version: str) -> None:
    """Makes CPU PyTorch answer the two questions by which `torch.utils.cpp_extension` recognises a ROCm build."""
    is_compiled = torch.cuda._is_compiled
    torch.version.hip = hip_version
    torch.cuda._is_compiled = lambda: True
    importlib.import_module("torch.utils.cpp_extension")
    torch.cuda._is_compiled = is_compiled
    hipify = importlib.import_module("torch.utils.hipify.hipify_python")
    runpy.run_path(str(Path(__file__).with_name("hipified.py")))["name_the_originals"](hipify)


def use_every_core(extension: Any, workspace: Path) -> None:
    # Without ninja a project's files would be compiled one at a time.
    initialise = extension.BuildExtension.__init__
    extension.BuildExtension.__init__ = lambda *given, **named: initialise(*given, **named | {"use_ninja": True})
    build_side_by_side(extension.BuildExtension, workspace)


def record_sources(extension: Any, record: Path) -> None:
    """So that a run of setup.py that compiles nothing tells what it would."""
    make = extension.CUDAExtension

    def make_and_record(name: str, sources: list[str], *given: Any, **named: Any) -> Any:
        sources = list(sources)
        entries = ({"source": str(Path(path).absolute()), "live": {}, "help": [], "errors": ""} for path in sources)
        with record.open("a") as file:
            file.writelines(f"{json.dumps(entry)}\n" for entry in entries)
        return make(name, sources, *given, **named)

    extension.CUDAExtension = make_and_record


def build_side_by_side(command: Any, workspace: Path) -> None:
    """Compiles all of a project's modules at once. They still link in turn, as one may need another."""
    in_turn = command._build_extensions_serial

    def build_all(self: Any) -> None:
        for module in self.extensions:
            # ninja runs in another folder, which a project that turns it off has not reckoned with.
            module.include_dirs = [str(Path(folder).absolute()) for folder in module.include_dirs]
        (workspace / "sources").write_text(
            "".join(f"{name}\n" for module in self.extensions for name in module.sources)
        )
        if len(self.extensions) < 2 or type(self).build_extension is not command.build_extension:
            in_turn(self)
            return
        linked = [threading.Event() for _ in self.extensions]

        def build(index: int) -> None:
            def link(*given: Any, **named: Any) -> None:
                for earlier in linked[:index]:
                    earlier.wait()
                self.compiler.link_shared_object(*given, **named)

            # Modules share source files, and each ninja needs a folder to itself.
            own = copy.copy(self)
            own.build_temp = str(Path(self.build_temp, self.extensions[index].name))
            own.compiler = copy.copy(self.compiler)
            own.compiler.link_shared_object = link
            try:
                with own._filter_build_errors(self.extensions[index]):
                    own.build_extension(self.extensions[index])
            finally:
                linked[index].set()

        with ThreadPoolExecutor(1 + len(list((workspace / "cores").iterdir()))) as pool:
            list(pool.map(build, range(len(linked))))

    command._build_extensions_serial = command._build_extensions_parallel = build_all


def present_a_card(target: str) -> None:
    """Many a setup.py builds for the card that it sees, and for the CPU alone if it sees none."""
    digits = target.partition(":")[0].removeprefix("gfx")
    major, minor = int(digits[:-2]), int(digits[-2], 16)
    card = SimpleNamespace(name=target, gcnArchName=target, major=major, minor=minor)
    torch.backends.cuda.is_built = lambda: True
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_arch_list": [target],
        "get_device_name": target,
        "get_device_capability": (major, minor),
        "get_device_properties": card,
    }
    for question, answer in answers.items():
        setattr(torch.cuda, question, lambda *_, answer=answer, **__: answer)


class NoPrebuiltWheels(urllib.request.BaseHandler):
    """Some projects fetch a wheel of their own instead of compiling, and compile when there is none."""

    def default_open(self, request: urllib.request.Request) -> None:
        if request.selector.partition("?")[0].endswith(".whl"):
            raise urllib.error.HTTPError(request.full_url, 404, "gfxforge builds from source", Message(), None)


def load_backend() -> Any:
    project = Path("pyproject.toml")
    system = tomllib.loads(project.read_text("utf-8-sig")).get("build-system", {}) if project.exists() else {}
    sys.path[:0] = [str(Path(path).absolute()) for path in system.get("backend-path", [])]
    # MONAI, like others, imports a module that lies beside setup.py.
    sys.path.append(str(Path.cwd()))
    module, _, attribute = system.get("build-backend", "setuptools.build_meta:__legacy__").partition(":")
    backend = importlib.import_module(module)
    return getattr(backend, attribute) if attribute else backend


if __name__ == "__main__":
    hook, folder, way, version = sys.argv[1:]
    if way == "stock":
        present_as_rocm(version)
    if way != "layer":
        present_a_card(os.environ["PYTORCH_ROCM_ARCH"])
    if way != "native":
        cpp_extension = importlib.import_module("torch.utils.cpp_extension")
        use_every_core(cpp_extension, Path(os.environ["GFXFORGE_WORKSPACE"]))
        if hook != "build_wheel" and (record := os.environ.get("GFXFORGE_COMPILED_FILES")):
            record_sources(cpp_extension, Path(record))
    urllib.request.install_opener(urllib.request.build_opener(NoPrebuiltWheels))
    getattr(load_backend(), hook)(folder, json.loads(os.environ.get("GFXFORGE_CONFIG_SETTINGS") or "null"))
