"""HIP's name for each of CUDA's: PyTorch's table, and what that leaves out."""

import importlib
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ..hipcc.programs import DriverError
from ..hipcc.toolkit import Toolkit

CUDA_RELEASE = (12, 4)

_RUNTIME = "hip/hip_runtime.h"
# Each pattern is a whole name in an #include. These come before PyTorch's table.
_HEADERS = {
    r"cuda(_runtime|_device_runtime_api|_occupancy|_texture_types|_surface_types|Profiler|Typedefs)?\.h": _RUNTIME,
    r"device_(atomic_functions|double_functions|functions|launch_parameters|types)\.h(pp)?": _RUNTIME,
    r"(crt/)?(builtin_types|common_functions|driver_functions|host_config|host_defines|math_functions)\.h": _RUNTIME,
    r"(texture|surface)_(types|functions|fetch_functions|indirect_functions)\.h|vector_functions\.h(pp)?": _RUNTIME,
    r"sm_\d\d_(atomic_functions|intrinsics|rt)\.h(pp)?": _RUNTIME,
    r"cuda_fp(4|6|8|16)\.h(pp)?": r"hip/hip_fp\1.h",
    r"cuda_bf16\.h(pp)?": "hip/hip_bf16.h",
    r"cuda_stdint\.h": "stdint.h",
    r"math_constants\.h": "hip/hip_math_constants.h",
    r"cuda_pipeline(_primitives)?\.h": "hip/gfxforge/pipeline.h",
    r"cooperative_groups\.h": "hip/gfxforge/groups.h",
    r"cooperative_groups/(reduce|scan|memcpy_async)\.h": "hip/gfxforge/collectives.h",
    r"(nvtx3/)?nvToolsExt(Cuda|CudaRt)?\.h": "hip/gfxforge/markers.h",
    r"cub/.+\.cuh": "hipcub/hipcub.hpp",
    r"cublas_api\.h": "hipblas/hipblas.h",
    r"cusparse_v2\.h": "hipsparse/hipsparse.h",
    r"cusolver(Dn|Sp|_common)\.h": "hipsolver/hipsolver.h",
    # The parts of libcu++ that the standard library has in constexpr form, which clang lets a kernel call.
    r"cuda/std/(array|bit|cassert|cfloat|climits|cmath|concepts|cstddef|cstdint|functional|limits|numbers|numeric"
    r"|optional|ratio|span|tuple|type_traits|utility)": r"\1",
    r"thrust/system/cuda/(.+)": r"thrust/system/hip/\1",
    # PyTorch has dropped it, and older extensions include it for what it included.
    r"THC/THC\.h": "ATen/hip/HIPContext.h",
}
_PYTORCH_HEADER = re.compile(r"(ATen(/native(/\w+)?)?|c10)/cuda/.+|THC/.+")

_TYPES = {
    "nv_bfloat16": "__hip_bfloat16",
    "nv_bfloat162": "__hip_bfloat162",
    "__nv_bfloat16": "__hip_bfloat16",
    "__nv_bfloat162": "__hip_bfloat162",
    "__nv_bfloat16_raw": "__hip_bfloat16_raw",
    "__nv_bfloat162_raw": "__hip_bfloat162_raw",
    "nv_half": "__half",
    "nv_half2": "__half2",
    "__nv_half": "__half",
    "__nv_half2": "__half2",
    "cub": "hipcub",
    "cuda::std::": "std::",
}
# For code that knows only CUDA. Code that knows ROCm has its own answers to these.
_WITHOUT_ROCM = {
    "USE_CUDA": "USE_CUDA",
    "__NVCC__": "__HIPCC__",
    "CUDA_VERSION": "GFXFORGE_CUDA_VERSION",
    "CUDART_VERSION": "GFXFORGE_CUDA_VERSION",
    "__CUDACC_VER_MAJOR__": "GFXFORGE_CUDA_MAJOR",
    "__CUDACC_VER_MINOR__": "GFXFORGE_CUDA_MINOR",
    "CUDART_CB": "",
    "CUDA_CB": "",
    "CUDARTAPI": "",
    "CUDAAPI": "",
    "__grid_constant__": "",
    # Percentages, for a hint that HIP takes and has no names for.
    "cudaSharedmemCarveoutDefault": "(-1)",
    "cudaSharedmemCarveoutMaxL1": "0",
    "cudaSharedmemCarveoutMaxShared": "100",
    # The driver's take the string by pointer, unlike the runtime's.
    "cuGetErrorName": "hipDrvGetErrorName",
    "cuGetErrorString": "hipDrvGetErrorString",
    "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": "hipDeviceAttributeSharedMemPerBlockOptin",
    "libcuda.so.1": "libamdhip64.so.7",
    "libcuda.so": "libamdhip64.so.7",
    **{f"nvtx{name}": f"nvtx{name}" for name in ("Mark", "MarkA", "RangePush", "RangePushA", "RangePop")},
    **{f"nvtx{name}": f"nvtx{name}" for name in ("RangeStart", "RangeStartA", "RangeEnd", "RangeId_t")},
    **{
        f"__{name}": f"__cuda_{name}"
        for name in (
            *("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync", "syncwarp", "activemask"),
            *("ballot_sync", "all_sync", "any_sync", "uni_sync", "match_any_sync", "match_all_sync"),
            *(f"reduce_{operation}_sync" for operation in ("add", "min", "max", "and", "or", "xor")),
        )
    },
}
VERSION_MACROS = {
    "GFXFORGE_CUDA_VERSION": CUDA_RELEASE[0] * 1000 + CUDA_RELEASE[1] * 10,
    "GFXFORGE_CUDA_MAJOR": CUDA_RELEASE[0],
    "GFXFORGE_CUDA_MINOR": CUDA_RELEASE[1],
}
# A name that no table has is translated if HIP's headers declare what these make of it.
_PREFIXES = {
    **{"cuda": "hip", "CUDART_": "HIP_", "__nv_": "__hip_", "__NV_": "__HIP_", "make_cu": "make_hip"},
    **{"cu": "hip", "CU": "HIP"},
}
_LIBRARY = re.compile(r"\b(?:cu|CU)(?i:(blas|sparse|solver|fft|rand))")
_DECLARING = (
    *("hip_runtime_api.h", "driver_types.h", "library_types.h", "texture_types.h", "amd_detail/amd_hip_complex.h"),
    *(f"amd_detail/amd_hip_{name}.h" for name in ("math_constants", "fp4", "fp6", "fp8")),
)
# NVIDIA's Thrust has libcu++'s tuples and pairs, so projects mix the two names. AMD's has its own.
_USES_THRUSTS_TUPLES = re.compile(r"\bthrust::(make_)?(tuple|pair|get|tie|zip_\w+)\b")
_AS_THRUSTS = {
    f"cuda::std::{name}": f"thrust::{name}" for name in ("tuple", "make_tuple", "pair", "make_pair", "get", "tie")
}
# PyTorch's table has these for cuBLAS's sake, and projects use them for their own versions.
_TOO_COMMON = ("MAJOR_VERSION", "MINOR_VERSION", "PATCH_LEVEL")


@dataclass(frozen=True)
class Names:
    table: Mapping[str, str]
    declared_by_hip: frozenset[str]

    @classmethod
    def of(cls, toolkit: Toolkit, code: str = "") -> "Names":
        """With the names of the libraries that `code` uses."""
        include = toolkit.rocm_home / "include"
        headers = [path for name in _DECLARING if (path := include / "hip" / name).exists()]
        for library in {name.lower() for name in _LIBRARY.findall(code)}:
            headers += include.glob(f"hip{library}*/**/*.h")
        text = "".join(path.read_text(errors="replace") for path in headers)
        declared = frozenset(re.findall(r"\b(?:(?:make_)?hip[A-Za-z]|HIP|__hip_|__HIP_)\w+", text))
        return cls(_table_of_pytorch(toolkit.prefix) | _TYPES, declared)

    def header(self, name: str) -> str:
        for pattern, replacement in _HEADERS.items():
            if match := re.fullmatch(pattern, name):
                return match.expand(replacement)
        if _PYTORCH_HEADER.fullmatch(name) and name not in self.table:
            return name.replace("cuda", "hip").replace("CUDA", "HIP").replace("THC", "THH")
        return self.table.get(name, name) if "." in name else name

    def for_text(self, text: str, knows_rocm: bool) -> dict[str, str]:
        """The names in `text` that change."""
        table = {**self.table, **({} if knows_rocm else _WITHOUT_ROCM)}
        table |= _AS_THRUSTS if _USES_THRUSTS_TUPLES.search(text) else {}
        words = set(re.findall(r"[A-Za-z_]\w+", text))
        found = {word: table[word] for word in words if word in table}
        found |= {name: table[name] for name in table if ("::" in name or ".so" in name) and name in text}
        for word in () if knows_rocm else words - found.keys():
            found[word] = next((guess for guess in _guesses(word) if guess in self.declared_by_hip), word)
        return {old: new for old, new in found.items() if old != new}


def _guesses(word: str) -> Iterator[str]:
    yield from (new + word.removeprefix(old) for old, new in _PREFIXES.items() if word.startswith(old))
    if re.match("CU[a-z]", word):
        yield f"hip{word[2].upper()}{word[3:]}_t"
    if word.startswith("CU_"):
        yield "hip" + word.removeprefix("CU_").title().replace("_", "")


def _table_of_pytorch(prefix: Path) -> dict[str, str]:
    """Read without importing PyTorch, which takes seconds."""
    package = ModuleType("gfxforge_hipify")
    package.__path__ = [str(path) for path in prefix.glob("lib/python3.??/site-packages/torch/utils/hipify")]
    if not package.__path__:
        raise DriverError(f"{prefix} has no PyTorch, whose table of HIP's names the translation needs.")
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
    return {old: new for old, new in table.items() if old not in _TOO_COMMON}
