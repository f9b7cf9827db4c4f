"""What each of CUDA's names becomes: the layer's own, HIP's, or nothing that is defined."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from ..hipcc.toolkit import Toolkit

OWN = "__gfxforge_"
# Under the prefix. `installation.py` writes it.
TABLES = "cuda/names.json"

# What would turn on a project's own branches for ROCm. PyTorch's headers and HIP's still see them.
_SAYS_ROCM = re.compile(
    r"USE_ROCM|ROCM_VERSION|(TORCH_)?HIP_VERSION\w*|HIPBLAS_V2|__HIP(CC)?__|__HIP_(PLATFORM|DEVICE_COMPILE|ARCH|CLANG|ROCclr)\w*"
    r"|__AMD(GCN|GPU)?__|__AMDGCN_\w+|__amdgcn_\w+__|__(gfx|GFX)\w+__"
)
# Under nvcc a project sees its GCC's version, and may leave features out for clang's 4.2. Libraries still see clang's.
GCC_VERSION = {"__GNUC__": 14, "__GNUC_MINOR__": 4, "__GNUC_PATCHLEVEL__": 0}
_ABOUT_WARPS = re.compile(r"__(shfl\w*|ballot|all|any|activemask|syncwarp|\w+_sync)|warpSize|warp_size")
# What PyTorch's table leaves out.
_MORE = {
    **dict.fromkeys(("nv_bfloat16", "__nv_bfloat16"), "__hip_bfloat16"),
    **dict.fromkeys(("nv_bfloat162", "__nv_bfloat162"), "__hip_bfloat162"),
    "__nv_bfloat16_raw": "__hip_bfloat16_raw",
    "__nv_bfloat162_raw": "__hip_bfloat162_raw",
    **dict.fromkeys(("nv_half", "__nv_half"), "__half"),
    **dict.fromkeys(("nv_half2", "__nv_half2"), "__half2"),
    # The driver's take the string by pointer, unlike the runtime's.
    "cuGetErrorName": "hipDrvGetErrorName",
    "cuGetErrorString": "hipDrvGetErrorString",
    "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": "hipDeviceAttributeSharedMemPerBlockOptin",
    "THRUST_DEVICE_SYSTEM_CUDA": "THRUST_DEVICE_SYSTEM_HIP",
    "thrust::system::cuda": "thrust::system::hip",
}
# A name that no table has is translated if HIP's headers declare what these make of it.
_PREFIXES = {"cuda": "hip", "CUDART_": "HIP_", "make_cu": "make_hip", "cu": "hip", "CU": "HIP"}
_OF_A_LIBRARY = re.compile(r"(?:cu|CU)(?i:(blas|sparse|solver|fft|rand))")
_OF_THE_RUNTIME = re.compile(r"cu(da)?[A-Z]|CU[a-z_]|CUDA(RT)?_|make_cu")
_RUNTIMES_HEADERS = ("hip/hip_runtime_api.h", "hip/driver_types.h", "hip/library_types.h", "hip/texture_types.h")


class Renamed(NamedTuple):
    text: str
    # Which help this is, in the record's words. Empty if PyTorch's hipify does the same.
    kind: str = ""


@dataclass(frozen=True)
class Names:
    # PyTorch's table. A key may be several names with `::` between them.
    hipify: Mapping[str, str]
    own: frozenset[str]
    # Those that hipify knows.
    headers: frozenset[str] = frozenset()
    # ROCm's include folder.
    include: Path = Path()
    _declared: dict[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, toolkit: Toolkit) -> Self:
        tables = json.loads((toolkit.prefix / TABLES).read_bytes())
        own, headers = frozenset(tables["own"]), frozenset(tables["headers"])
        return cls(tables["hipify"], own, headers, toolkit.rocm_home / "include")

    def renamed(self, name: str) -> Renamed | None:
        if name in self.own:
            return Renamed(OWN + name, _kind_of_own(name))
        if name in GCC_VERSION:
            return Renamed(OWN + name)
        if _SAYS_ROCM.fullmatch(name):
            return Renamed(f"{OWN}off_{name}")
        if name in _MORE:
            return Renamed(_MORE[name], "" if self.hipify.get(name) == _MORE[name] else "name")
        if name in self.hipify:
            return Renamed(self.hipify[name])
        library = _OF_A_LIBRARY.match(name)
        if not (library or _OF_THE_RUNTIME.match(name)):
            return None
        declared = self._declared_by(library[1].lower() if library else "")
        return next((Renamed(like, "name") for like in _likes(name) if like in declared), None)

    def _declared_by(self, library: str) -> frozenset[str]:
        if library not in self._declared:
            patterns = [f"hip{library}*/**/*.h"] if library else _RUNTIMES_HEADERS
            text = "".join(path.read_text(errors="replace") for glob in patterns for path in self.include.glob(glob))
            self._declared[library] = frozenset(re.findall(r"\b(?:(?:make_)?hip[A-Za-z]|HIP)\w+", text))
        return self._declared[library]


def _kind_of_own(name: str) -> str:
    if name == "__CUDA_ARCH__":
        return "arch"
    if name in ("__CUDACC__", "__launch_bounds__"):
        return ""
    return "warp" if _ABOUT_WARPS.fullmatch(name) else "name" if name.isupper() else "function"


def _likes(word: str) -> Iterator[str]:
    yield from (new + word.removeprefix(old) for old, new in _PREFIXES.items() if word.startswith(old))
    if re.match("CU[a-z]", word):
        yield f"hip{word[2].upper()}{word[3:]}_t"
    if word.startswith("CU_"):
        yield "hip" + word.removeprefix("CU_").title().replace("_", "")
