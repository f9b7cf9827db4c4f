"""What kinds of GPU code a project has, as far as its files tell without running anything."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.net.urls import redact
from gfxforge.scaffold import toolkits
from gfxforge.scaffold.sources import directives, files_of, text_of

_COMPILES_AT_IMPORT = re.compile(r"cpp_extension(\.| import (\([^)]*|.*)\b)load\b|\bload_inline\(")
_GPU_BUILD = re.compile(r"CUDAExtension|CMakeExtension|nvcc|hipcc")
_IMPORTS_TRITON = re.compile(r"(^|;)\s*(from\s+|import\s+([\w. \t]+,\s*)*)triton\b", re.MULTILINE)
# Our package for each of ROCm's libraries, by the headers and PyTorch's functions that lead to it.
_LIBRARIES = {
    "gfx-hipblas": r"\b(cu|hip)blas(_v2)?\.h|BlasHandle\b",
    "gfx-rocblas": r"\brocblas\.h",
    "gfx-rocsolver": r"\b(cu|hip|roc)solver\w*\.h|SolverDnHandle\b",
    "gfx-rocsparse": r"\b(cu|hip|roc)sparse(_v2)?\.h|SparseHandle\b",
    "gfx-rocfft": r"\b(cu|hip|roc)fft\w*\.h",
    "gfx-rocrand": r"\b(cu|hip|roc)randCreateGenerator\b",
    "gfx-hiprtc": r"\b(nv|hip)rtc\.h",
    "gfx-rccl": r"\b[nr]ccl\.h",
}
# The toolkit has the other libraries' headers.
WITH_HEADERS = ("gfx-rocfft", "gfx-rccl")
# NVIDIA's libraries that nothing stands in for, by their code: the name, the headers, and what ROCm has instead.
CUDA_ONLY = {
    "cutlass": ("CUTLASS", r"(?:cutlass|cute)/", "Composable Kernel, hipBLASLt or a plain kernel"),
    "cudnn": ("cuDNN", r"(?:ATen/(?:native/)?)?cudnn", "PyTorch's own operator or MIOpen"),
}
_NOT_BUILT = {"test", "tests", "example", "examples", "benchmark", "benchmarks", "docs", "tools"}


@dataclass(frozen=True)
class SourceScan:
    gpu_sources: bool
    # Whether its build scripts can compile them.
    has_gpu_build: bool
    compiles_at_import: bool
    triton: bool
    cmake: bool
    libraries: tuple[str, ...]
    # As `file:line`: the first sign that it has a ROCm path, and where its build looks for NVIDIA's toolkit.
    rocm_path: str | None
    asks_for_cuda: tuple[str, ...]
    # Whether it is to be built with AMD's tools alone, and not through the CUDA layer.
    stock: bool

    @property
    def has_gpu_code(self) -> bool:
        return self.gpu_sources or self.makes_kernels_as_it_runs

    @property
    def makes_kernels_as_it_runs(self) -> bool:
        return self.compiles_at_import or self.triton

    @property
    def ships_kernels(self) -> bool:
        """Whether its wheel is expected to hold machine code for the GPU."""
        return self.gpu_sources and (self.has_gpu_build or not self.makes_kernels_as_it_runs)

    def require_gpu_code(self, name: str) -> Self:
        """`name` is what the user calls the project."""
        if not self.has_gpu_code:
            raise InputError(
                f"{redact(name)} has no .cu or .hip file, no kernel that is compiled at import, and none in Triton.",
                "With no GPU code it installs as it is. If an sdist leaves its kernels out, give its git URL.",
            )
        return self


def scan(tree: Path, stock: bool | None = None) -> SourceScan:
    """Unless `stock` says otherwise, only C++ that has no ROCm path goes through the layer."""
    python = {path: text_of(path) for path in files_of(tree, {".py"})}
    native = "\n".join(map(text_of, files_of(tree)))
    setup = python.get(tree / "setup.py", "")
    kernels = bool(files_of(tree, {".cu", ".hip"})) or "__global__" in native
    in_strings = any("__global__" in text for text in python.values())
    loaders = [path for path, text in python.items() if _COMPILES_AT_IMPORT.search(text) and (kernels or in_strings)]
    rocm_path = toolkits.rocm_path(tree, loaders)
    return SourceScan(
        gpu_sources=kernels,
        has_gpu_build=bool(_GPU_BUILD.search(setup)) or (tree / "CMakeLists.txt").exists(),
        compiles_at_import=bool(loaders),
        triton=any(map(_IMPORTS_TRITON.search, python.values())),
        cmake=bool(re.search("(?i)cmake|skbuild", setup)) if setup else any(tree.glob("**/CMakeLists.txt")),
        libraries=tuple(package for package, pattern in _LIBRARIES.items() if re.search(pattern, native)),
        rocm_path=rocm_path,
        asks_for_cuda=tuple(toolkits.asks_for_cuda(tree, loaders)),
        stock=(bool(rocm_path) or not (kernels or loaders)) if stock is None else stock,
    )


def blockers(tree: Path, found: SourceScan) -> list[Finding]:
    """The first place that includes each of NVIDIA's own libraries under no condition. A ROCm path may avoid them."""
    places: dict[str, str] = {}
    # Beside kernels of another kind, the CUDA ones are often optional.
    is_certain = found.ships_kernels and not found.makes_kernels_as_it_runs and not found.stock
    for path in toolkits.own_sources(tree) if is_certain else ():
        name = path.relative_to(tree)
        if path.suffix in (".cu", ".cpp", ".cc") and not _NOT_BUILT.intersection(name.parts):
            for line, word, rest, depth in directives(text_of(path)):
                for code, (_, headers, _) in CUDA_ONLY.items():
                    if word == "include" and not depth and re.match(headers, rest[1:]):
                        places.setdefault(code, f"{name}:{line}")
    return [cuda_only(code, place) for code, place in places.items()]


def cuda_only(code: str, place: str) -> Finding:
    library, _, instead = CUDA_ONLY[code]
    message = f"{place}: it uses {library}, which neither ROCm nor gfxforge has."
    return Finding.error(code, message, f"Leave that code out of a build for AMD GPUs, and use {instead} there.")
