"""Keeps the machine's own CUDA and ROCm out of a cross build."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

PROGRAMS = {
    *("nvcc", "ptxas", "nvlink", "fatbinary", "bin2c", "cuobjdump", "nvidia-smi", "__nvcc_device_query"),
    *("hipcc", "hipconfig", "amdclang", "amdclang++", "rocminfo", "rocm_agent_enumerator", "rocm-smi", "amd-smi"),
}
_LOCATION = re.compile(
    r"(CUDA|CUDNN|NVCC|NCCL|ROCM|HIP|HIP_CLANG|HIP_DEVICE_LIB|DEVICE_LIB|HSA)_(HOME|PATH|ROOT|DIR|BIN_PATH)"
    r"|CUDA(CXX|HOSTCXX|ARCHS|_TOOLKIT_ROOT_DIR|Toolkit_ROOT)|HIPCXX|PYTORCH_NVCC|NVCC"
)
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "CMAKE_PREFIX_PATH")
_LANDMARKS = ("cuda_runtime.h", "hip/hip_runtime.h", "libcudart.so", "libamdhip64.so", "bin/nvcc", "bin/hipcc")


def isolated(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """`variables`, with nothing that leads to a GPU toolkit. `scratch` must last as long as they are used."""
    kept = {name: value for name, value in variables.items() if not _LOCATION.fullmatch(name)}
    for name in kept.keys() & _SEARCH_PATHS:
        folders = kept[name].split(os.pathsep)
        kept[name] = os.pathsep.join(folder for folder in folders if not _holds_any(Path(folder), _LANDMARKS))
    folders = list(dict.fromkeys(filter(None, kept.get("PATH", os.defpath).split(os.pathsep))))
    visible = (_without_programs(Path(folder), scratch / str(index)) for index, folder in enumerate(folders))
    return kept | {"PATH": os.pathsep.join(map(str, visible))}


def _holds_any(folder: Path, names: tuple[str, ...] | set[str]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _without_programs(folder: Path, links: Path) -> Path:
    """A folder such as /usr/bin cannot just be left out, so links to its other programs take its place."""
    if not _holds_any(folder, PROGRAMS):
        return folder
    links.mkdir(parents=True)
    for program in folder.absolute().iterdir():
        if program.name not in PROGRAMS:
            (links / program.name).symlink_to(program)
    return links
