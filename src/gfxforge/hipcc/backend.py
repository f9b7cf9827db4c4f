"""Builds a wheel with the project's own build backend, in the interpreter that has PyTorch.

Usage: backend.py WHEEL_FOLDER [HIP_VERSION]. It runs as a script, as that interpreter may be a site's own.
There is no build isolation: an isolated environment would install PyPI's CUDA PyTorch.
"""

import importlib
import sys
import tomllib
from pathlib import Path


def present_as_rocm(hip_version: str) -> None:
    """Makes CPU PyTorch answer the two questions by which `torch.utils.cpp_extension` recognises a ROCm build."""
    import torch

    is_compiled = torch.cuda._is_compiled
    torch.version.hip = hip_version
    torch.cuda._is_compiled = lambda: True
    importlib.import_module("torch.utils.cpp_extension")
    torch.cuda._is_compiled = is_compiled


def build_wheel(folder: str) -> None:
    project = Path("pyproject.toml")
    system = tomllib.loads(project.read_text("utf-8-sig")).get("build-system", {}) if project.exists() else {}
    sys.path[:0] = [str(Path(path).absolute()) for path in system.get("backend-path", [])]
    # MONAI, like others, imports a module that lies beside setup.py.
    sys.path.append(str(Path.cwd()))
    module, _, attribute = system.get("build-backend", "setuptools.build_meta:__legacy__").partition(":")
    backend = importlib.import_module(module)
    (getattr(backend, attribute) if attribute else backend).build_wheel(folder)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        present_as_rocm(sys.argv[2])
    build_wheel(sys.argv[1])
