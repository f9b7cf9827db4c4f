"""What kinds of GPU code a project has, as far as its files tell without running anything."""

import re
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.extensions import portability
from gfxforge.net.urls import redact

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
}
# The toolkit has the other libraries' headers.
WITH_HEADERS = ("gfx-rocfft",)


@dataclass(frozen=True)
class Survey:
    gpu_sources: bool
    # Whether its build scripts can compile them.
    has_gpu_build: bool
    compiles_at_import: bool
    triton: bool
    cmake: bool
    libraries: tuple[str, ...]

    @property
    def makes_kernels_as_it_runs(self) -> bool:
        return self.compiles_at_import or self.triton

    @property
    def ships_kernels(self) -> bool:
        """Whether its wheel is expected to hold machine code for the GPU."""
        return self.gpu_sources and (self.has_gpu_build or not self.makes_kernels_as_it_runs)


def survey(tree: Path, name: str) -> Survey:
    """`name` is what the user calls the project."""
    python = "\n".join(map(portability.text_of, portability.files_of(tree, {".py"})))
    native = "\n".join(map(portability.text_of, portability.files_of(tree)))
    scripts = "\n".join(map(portability.text_of, tree.glob("setup.py")))
    kernels = portability.has_gpu_sources(tree) or "__global__" in native
    found = Survey(
        gpu_sources=kernels,
        has_gpu_build=bool(_GPU_BUILD.search(scripts)) or any(tree.glob("CMakeLists.txt")),
        compiles_at_import=bool(_COMPILES_AT_IMPORT.search(python)) and (kernels or "__global__" in python),
        triton=bool(_IMPORTS_TRITON.search(python)),
        cmake=bool(re.search("(?i)cmake|skbuild", scripts)) if scripts else any(tree.glob("**/CMakeLists.txt")),
        libraries=tuple(package for package, pattern in _LIBRARIES.items() if re.search(pattern, native)),
    )
    if not (found.gpu_sources or found.makes_kernels_as_it_runs):
        raise InputError(
            f"{redact(name)} has no .cu or .hip file, no kernel that is compiled at import, and none in Triton.",
            "With no GPU code it installs as it is. If an sdist leaves its kernels out, give the project's git URL.",
        )
    return found
