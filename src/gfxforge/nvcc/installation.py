"""`gfx-install-layer`: writes what the layer's package derives from PyTorch, from ROCm and from its own headers."""

import importlib
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from ..hipcc import hip
from ..hipcc.programs import DriverError, ask
from ..hipcc.toolkit import Toolkit
from .compilers import INCLUDE, layer_flags
from .names import OWN, TABLES, Names

_RUNTIME = (
    "cuda cuda_runtime cuda_runtime_api cuda_device_runtime_api cuda_occupancy cuda_profiler_api cuda_texture_types "
    "cuda_surface_types cudaProfiler cudaTypedefs builtin_types common_functions driver_functions host_config "
    "host_defines math_functions device_atomic_functions device_double_functions device_functions device_types "
    "device_launch_parameters texture_types texture_fetch_functions texture_indirect_functions surface_types "
    "surface_functions surface_indirect_functions sm_20_atomic_functions sm_32_atomic_functions sm_35_atomic_functions "
    "sm_60_atomic_functions sm_20_intrinsics sm_30_intrinsics sm_32_intrinsics sm_35_intrinsics sm_61_intrinsics "
    "crt/host_config crt/host_defines crt/common_functions crt/math_functions crt/device_functions channel_descriptor "
    "driver_types library_types"
)
_CUB = "config version util_arch util_compiler util_cpp_dialect util_debug util_macro util_math util_namespace"
_OTHERS = {
    **dict.fromkeys(("nvToolsExt.h", "nvToolsExtCuda.h", "nvToolsExtCudaRt.h"), "gfxforge/markers.h"),
    **dict.fromkeys(("nvtx3/nvToolsExt.h", "nvtx3/nvToolsExtCuda.h", "nvtx3/nvToolsExtCudaRt.h"), "gfxforge/markers.h"),
    **dict.fromkeys(("cusolverDn.h", "cusolverSp.h", "cusolver_common.h"), "hipsolver/hipsolver.h"),
    **{f"{name}.hpp": f"{name}.h" for name in ("cuda_fp16", "cuda_bf16", "cuda_fp8", "device_functions")},
    "cublas_api.h": "hipblas/hipblas.h",
    "cusparse_v2.h": "hipsparse/hipsparse.h",
    "nccl.h": "rccl/rccl.h",
    "cuda_stdint.h": "stdint.h",
    # PyTorch has dropped it, and older extensions include it for what it included.
    "THC/THC.h": "ATen/hip/HIPContext.h",
}
# C code includes CUDA's headers inside `extern "C"`, and HIP's have templates.
_FORWARDER = """#pragma once
#ifdef __cplusplus
extern "C++" {{
#include <{0}>
}}
#else
#include <{0}>
#endif
"""
_NAME = re.compile(r"\w+(::\w+)*")
_HEADER = re.compile(r"(cu\w+|nvrtc)\.h")
# In PyTorch's table, but the layer has its own, or projects use them for their own purposes.
_LEFT_ALONE = re.compile(r"cub(::.*)?|nvtx\w+|cudnn\w+|CUDNN\w+|USE_CUDA|(MAJOR|MINOR)_VERSION|PATCH_LEVEL|.*::hip::.*")


def main(_: list[str]) -> None:
    toolkit = Toolkit.installed()
    table = _table_of_pytorch(toolkit.prefix)
    pytorchs = dict(_pytorchs_headers(toolkit))
    libraries = {old: new for old, new in table.items() if _HEADER.fullmatch(old)}
    for name, target in (libraries | pytorchs | dict(_other_headers(toolkit))).items():
        if not (INCLUDE / name).exists():
            (path := toolkit.prefix / "cuda/include" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_FORWARDER.format(target))
    names = {old: new for old, new in table.items() if _NAME.fullmatch(old) and not _LEFT_ALONE.fullmatch(old)}
    # It has some namespaces with the `::` after them.
    names |= {old[:-2]: new[:-2] for old, new in table.items() if old.endswith("::") and old.count("::") > 1}
    # Using one of these is no help of the layer's.
    headers = {"cuda.h", "math.h", "nccl.h", *pytorchs, *(old for old in table if "." in old)}
    tables = {"hipify": names, "own": sorted(_own_names(toolkit)), "headers": sorted(headers)}
    (toolkit.prefix / TABLES).write_text(json.dumps(tables, sort_keys=True))


def _table_of_pytorch(prefix: Path) -> dict[str, str]:
    """Read without importing PyTorch, which this Python cannot."""
    package = ModuleType("gfxforge_hipify")
    package.__path__ = [str(path) for path in prefix.glob("lib/python3.??/site-packages/torch/utils/hipify")]
    sys.modules[package.__name__] = package
    module = importlib.import_module(f"{package.__name__}.cuda_to_hip_mappings")
    table: dict[str, str] = {}
    for mapping in module.CUDA_TO_HIP_MAPPINGS:
        if mapping is not getattr(module, "CAFFE2_SPECIFIC_MAPPINGS", None):
            # Up to PyTorch 2.10 a value is a tuple, and the solver's variants of a name come second.
            special = mapping is getattr(module, "CUDA_SPECIAL_MAP", None)
            for old, new in mapping.items():
                if isinstance(new, str) or not (special and old in table):
                    table[old] = new if isinstance(new, str) else new[0]
    return table


def _files(include: Path, *patterns: str) -> list[str]:
    return [str(path.relative_to(include)) for glob in patterns for path in include.glob(glob) if path.is_file()]


def _pytorchs_headers(toolkit: Toolkit) -> Iterator[tuple[str, str]]:
    for name in _files(toolkit.rocm_home / "include", "ATen/**/*", "c10/**/*", "THH/*"):
        yield name.replace("hip", "cuda").replace("HIP", "CUDA").replace("THH", "THC"), name


def _other_headers(toolkit: Toolkit) -> Iterator[tuple[str, str]]:
    include = toolkit.rocm_home / "include"
    yield from ((f"{name}.h", "hip/hip_runtime.h") for name in _RUNTIME.split())
    yield from ((name.replace("/hip/", "/cuda/"), name) for name in _files(include, "thrust/system/hip/**/*.h"))
    parts = [name.removesuffix(".hpp") for name in _files(include / "hipcub", "**/*.hpp") if "backend/" not in name]
    yield from ((f"cub/{name}.cuh", "cub/cub.cuh") for name in (*parts, *_CUB.split()))
    yield from _OTHERS.items()


def _own_names(toolkit: Toolkit) -> set[str]:
    """Those that the layer's headers declare, in either pass. Macros make many of them."""
    public = (name for name in sorted(_files(INCLUDE, "**/*")) if not re.match(r"gfxforge/|bits/|.*detail/|__", name))
    flags = layer_flags(toolkit, ["-std=c++20", "-w"], Names({}, frozenset()), for_gpu=True)
    found: set[str] = set()
    with tempfile.NamedTemporaryFile("w", suffix=".hip") as source:
        source.writelines(f"#include <{name}>\n" for name in (*public, "gfxforge/markers.h"))
        source.flush()
        for side in (["--offload-host-only"], ["--offload-device-only", "--no-gpu-bundle-output"]):
            command = [*hip.compile_command(toolkit, flags), *side, "--offload-arch=gfx942", "-E", "-dD", source.name]
            if (outcome := ask(command)).status:
                raise DriverError(f"the layer's headers cannot be read:\n{outcome.said}")
            found.update(re.findall(rf"\b{OWN}(\w+)", outcome.output))
    return found
