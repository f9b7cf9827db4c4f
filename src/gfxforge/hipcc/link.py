"""Linking, so that the result finds the HIP runtime under either vendor layout and the emulator."""

from pathlib import Path

from .toolkit import VENDOR_LIBRARY_FOLDERS, Toolkit

_SITE_PACKAGES_TO_LIB = "../.."
_HIP_LIBRARIES = {
    "-lcuda": "-lamdhip64",
    "-lcudart": "-lamdhip64",
    "-lc10_cuda": "-lc10_hip",
    "-ltorch_cuda": "-ltorch_hip",
    "-lcudart_static": "-lamdhip64",
    "-lcudadevrt": "-lamdhip64",
    "-lcublas": "-lhipblas",
    "-lcublasLt": "-lhipblaslt",
    "-lcufft": "-lhipfft",
    "-lcurand": "-lhiprand",
    "-lcusolver": "-lhipsolver",
    "-lcusparse": "-lhipsparse",
    "-lnvrtc": "-lhiprtc",
    "-lnccl": "-lrccl",
}


def with_hip_libraries(argv: list[str]) -> list[str]:
    return [_HIP_LIBRARIES.get(word, word) for word in argv]


def program_flags(toolkit: Toolkit) -> list[str]:
    """For a program or library that stays on this machine."""
    site_packages = sorted(toolkit.prefix.glob("lib/python3.??/site-packages"))
    folders = [*(site / folder for site in site_packages for folder in VENDOR_LIBRARY_FOLDERS), toolkit.prefix / "lib"]
    run_paths = [word for folder in folders if folder.is_dir() for word in ("-Xlinker", f"-rpath={folder}")]
    return ["-fuse-ld=lld", f"-L{toolkit.rocm_home / 'lib'}", "-no-hip-rt", "-lamdhip64", *run_paths]


def extension_command(toolkit: Toolkit, argv: list[str], output: Path) -> list[str]:
    """For a module that will be packaged: its run path is relative, and it needs GCC's OpenMP runtime.

    conda-forge's GCC adds the prefix to every run path, so clang drives this link.
    """
    kept = [word for word in with_hip_libraries(argv) if not _is_absolute_run_path(word) and word != "-fopenmp"]
    up = "../" * _package_depth(output)
    folders = [f"$ORIGIN/{up}{folder}" for folder in (*VENDOR_LIBRARY_FOLDERS, _SITE_PACKAGES_TO_LIB)]
    return [
        *toolkit.clang(),
        "-fuse-ld=lld",
        "-Wno-unused-command-line-argument",
        f"-L{toolkit.rocm_home / 'lib'}",
        *kept,
        *(["-lgomp"] if "-fopenmp" in argv else []),
        "-Wl,--enable-new-dtags",
        f"-Wl,-rpath,{':'.join(folders)}",
    ]


def _is_absolute_run_path(word: str) -> bool:
    return word.startswith(("-Wl,-rpath,/", "-Wl,-rpath=/", "-Wl,-R/", "-Wl,-R,/"))


def _package_depth(output: Path) -> int:
    """How many folders below site-packages the module will be. setuptools writes it under `build/lib.PLATFORM`."""
    return next((depth for depth, folder in enumerate(output.parents) if folder.name.startswith("lib.")), 0)
