"""`gfx-with-cuda COMMAND...`: runs a project's build with this layer's compilers, and the toolkit that it expects."""

import os
import re
from pathlib import Path

from ..hipcc import hip, switches
from ..hipcc.toolkit import Toolkit
from ..hipcc.workspace import Workspace
from . import queries

# `cuda` or `rocm`, where the build scripts mislead.
VARIABLE = "GFXFORGE_PRESENT_AS"
_SCRIPTS = ("*.py", "*/setup*.py", "CMakeLists.txt", "cmake/*.cmake", "Makefile", "meson.build", "pyproject.toml")
_KNOWS_ROCM = re.compile(
    r"ROCM_HOME|ROCM_PATH|HIP_HOME|IS_HIP_EXTENSION|version\.hip|version,\s*.hip"
    r"|(?:LANGUAGES|enable_language|check_language|project)\b[^)\n]*\bHIP\b|find_package\s*\(\s*(?i:hip)\b"
)
# Code that includes what PyTorch's hipify writes, or a script that runs it, needs those files.
_NEEDS_HIPIFY = re.compile(r'#\s*include\s*"[^"]*(?:_hip\.\w+|/hip/[^"]*)"')


def main(argv: list[str]) -> None:
    toolkit, project = Toolkit.installed(), Path.cwd()
    scripts = scripts_of(project)
    chosen = os.environ.get(VARIABLE) or ("rocm" if knows_rocm(scripts) else "cuda")
    variables = switches.switched_on(scripts) | _cmake_defaults() | os.environ | _compilers(toolkit)
    variables |= _as_rocm(toolkit, project, scripts) if chosen == "rocm" else _as_cuda(toolkit, variables)
    if (workspace := Workspace.current()) and (project / "CMakeLists.txt").exists():
        # Tools that CMake drives do not ration themselves, and the workspace does.
        variables["CMAKE_BUILD_PARALLEL_LEVEL"] = str(2 * len(list((workspace.root / "cores").iterdir())))
    os.execve(argv[0], argv, variables)


def scripts_of(project: Path) -> str:
    paths = (path for pattern in _SCRIPTS for path in sorted(project.glob(pattern)) if path.is_file())
    return re.sub(r"(?m)^\s*#.*", "", "\n".join(path.read_text("utf-8-sig", errors="replace") for path in paths))


def knows_rocm(scripts: str) -> bool:
    """Such a project must find no CUDA. Any other is shown one."""
    return bool(_KNOWS_ROCM.search(scripts))


def _cmake_defaults() -> dict[str, str]:
    return {
        # CMake 4 refuses a project that asks for less.
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_TOOLCHAIN_FILE": str(Path(__file__).with_name("cmake") / "toolchain.cmake"),
    }


def _compilers(toolkit: Toolkit) -> dict[str, str]:
    folder = toolkit.prefix / "cuda/compilers"
    return {
        "PATH": os.pathsep.join([str(folder), os.environ.get("PATH", os.defpath)]),
        "CC": str(folder / "gcc"),
        "CXX": str(folder / "g++"),
        "HIPCXX": str(folder / "amdclang++"),
        "LDSHARED": "g++ -shared",
        "LDCXXSHARED": "g++ -shared",
        "GFXFORGE_PREFIX": str(toolkit.prefix),
    }


def _as_rocm(toolkit: Toolkit, project: Path, scripts: str) -> dict[str, str]:
    sources = (path for path in project.rglob("*") if path.suffix in (".cu", ".cuh", ".cpp", ".h", ".hpp", ".hip"))
    texts = (path.read_text(errors="replace") for path in sources if path.is_file())
    keep = "hipify" in scripts or any(map(_NEEDS_HIPIFY.search, texts))
    return {
        "GFXFORGE_HIP_VERSION": hip.hip_version(toolkit),
        "GFXFORGE_KEEP_HIPIFY": "1" if keep else "",
        "HIP_PATH": str(toolkit.rocm_home),
    }


def _as_cuda(toolkit: Toolkit, variables: dict[str, str]) -> dict[str, str]:
    home = toolkit.prefix / "cuda"
    return {
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_BIN_PATH", "CUDAToolkit_ROOT"), str(home)),
        "PATH": os.pathsep.join([str(home / "bin"), variables["PATH"]]),
        "CUDACXX": str(home / "bin/nvcc"),
        "CUDAARCHS": str(queries.CAPABILITY),
        "TORCH_CUDA_ARCH_LIST": str(queries.CAPABILITY / 10),
        "GFXFORGE_CUDA_VERSION": queries.RELEASE,
    }
