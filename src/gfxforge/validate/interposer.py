"""Builds the library that counts kernel launches. It is the same one on hardware and in the emulator."""

import platform
import shutil
from pathlib import Path

from gfxforge.conda import tools
from gfxforge.core import process
from gfxforge.core.files import replacing, sha256_of
from gfxforge.core.paths import cache_entry

SOURCE = Path(__file__).with_name("inside") / "launches.c"
CONDA_COMPILER = "x86_64-conda-linux-gnu-gcc"


def build(prefix: Path) -> Path:
    """The library, from the cache."""
    library = cache_entry("launches", f"{sha256_of(SOURCE)[:16]}-{''.join(platform.libc_ver())}.so")
    if not library.exists():
        command = [compiler(prefix), "-O2", "-shared", "-fPIC", SOURCE]
        with replacing(library) as partial:
            process.run([*command, "-o", partial, "-ldl"]).check()
    return library


def compiler(prefix: Path) -> str | Path:
    """That of `prefix`, else the system's, else conda-forge's."""
    return (
        shutil.which(prefix / "bin" / CONDA_COMPILER)
        or shutil.which("cc")
        or tools.environment(["gcc_impl_linux-64", "sysroot_linux-64 2.28.*"]) / "bin" / CONDA_COMPILER
    )
