"""Linking, so that the result finds the HIP runtime under either vendor layout and the emulator."""

import re
from pathlib import Path

from .toolkit import VENDOR_LIBRARY_FOLDERS, Toolkit, default_architectures

_SITE_PACKAGES_TO_LIB = "../.."
# The interpreter has Python's symbols already. With the library too, a module would load a second copy of them.
_PYTHONS_LIBRARY = re.compile(r"(-l|.*/lib)python3[.\d]*(\.so[.\d]*)?")
# Here these two are names alone, so the linker cannot find every symbol.
_PYTORCHS_GPU_HALF = re.compile(r"(-l|.*/lib)(c10|torch)_hip(\.so)?")
_STRICT = ("-Wl,--no-undefined", "-Wl,-z,defs")
_RUN_PATH = re.compile(r"-Wl,(?:-rpath[,=]|-R,?)(.*)")
_RELOCATABLE_DEVICE_CODE = re.compile(rb"__CLANG_OFFLOAD_BUNDLE__hip-|\.llvm\.offloading")
# A CMake build does not say where under site-packages a module will go.
_DEPTHS = range(1, 4)


def program_flags(toolkit: Toolkit) -> list[str]:
    """For a program or library that stays on this machine."""
    return ["-fuse-ld=lld", f"-L{toolkit.rocm_home / 'lib'}", "-no-hip-rt", "-lamdhip64", *run_paths(toolkit)]


def run_paths(toolkit: Toolkit) -> list[str]:
    site_packages = sorted(toolkit.prefix.glob("lib/python3.??/site-packages"))
    folders = [*(site / folder for site in site_packages for folder in VENDOR_LIBRARY_FOLDERS), toolkit.prefix / "lib"]
    return [word for folder in folders if folder.is_dir() for word in ("-Xlinker", f"-rpath={folder}")]


def inputs_of(argv: list[str]) -> list[bytes]:
    return [Path(word).read_bytes() for word in argv if word.endswith((".o", ".a")) and Path(word).is_file()]


def device_link_flags(argv: list[str]) -> list[str]:
    """None, unless an object's device code was compiled to be linked with another's."""
    if not any(map(_RELOCATABLE_DEVICE_CODE.search, inputs_of(argv))):
        return []
    return ["-fgpu-rdc", *(f"--offload-arch={target}" for target in default_architectures())]


def without_python(argv: list[str]) -> list[str]:
    """For a shared library."""
    incomplete = any(_PYTHONS_LIBRARY.fullmatch(word) or _PYTORCHS_GPU_HALF.fullmatch(word) for word in argv)
    return [word for word in argv if not _PYTHONS_LIBRARY.fullmatch(word) and not (incomplete and word in _STRICT)]


def extension_command(toolkit: Toolkit, argv: list[str], output: Path) -> list[str]:
    """For a module that will be packaged: its run path is relative, and it needs GCC's OpenMP runtime.

    conda-forge's GCC adds the prefix to every run path, so clang drives this link.
    """
    kept = [word for given in without_python(argv) if given != "-fopenmp" and (word := _relative_only(given))]
    # setuptools writes it under `build/lib.PLATFORM`.
    known = [depth for depth, folder in enumerate(output.parents) if folder.name.startswith("lib.")][:1]
    places = (*VENDOR_LIBRARY_FOLDERS, _SITE_PACKAGES_TO_LIB)
    folders = [f"$ORIGIN/{'../' * depth}{place}" for depth in known or [0, *_DEPTHS] for place in places]
    device_link = device_link_flags(argv)
    return [
        *(toolkit.hip_clang() if device_link else toolkit.clang()),
        "-fuse-ld=lld",
        "-Wno-unused-command-line-argument",
        f"-L{toolkit.rocm_home / 'lib'}",
        *kept,
        *(["-lgomp"] if "-fopenmp" in argv else []),
        *([*device_link, "--hip-link", "-no-hip-rt"] if device_link else []),
        "-Wl,--enable-new-dtags",
        f"-Wl,-rpath,{':'.join(folders)}",
    ]


def _relative_only(word: str) -> str | None:
    if not (match := _RUN_PATH.fullmatch(word)):
        return word
    relative = [folder for folder in match[1].split(":") if folder.startswith("$")]
    return f"-Wl,-rpath,{':'.join(relative)}" if relative else None
