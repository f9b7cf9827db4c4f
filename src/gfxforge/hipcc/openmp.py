"""The vendor's PyTorch brings libgomp, so an object from clang must not need LLVM's OpenMP runtime as a second."""

import re
from pathlib import Path

from .programs import run
from .toolkit import Toolkit

SOURCE = Path(__file__).with_name("openmp.c")
_LLVMS = re.compile(rb"__kmpc_\w+")


def moved_to_libgomp(host_object: Path) -> bool:
    """False if it calls more of the runtime than `openmp.c` has, as for a reduction. GCC must then compile it."""
    called = set(_LLVMS.findall(host_object.read_bytes()))
    if not called <= set(_LLVMS.findall(SOURCE.read_bytes())):
        return False
    if called:
        toolkit, ours, theirs = Toolkit.installed(), host_object.with_suffix(".omp"), host_object.with_suffix(".own")
        run([*toolkit.clang(), "-x", "c", "-O2", "-fPIC", "-c", SOURCE, "-o", ours])
        run([toolkit.program("ld.lld"), "-r", host_object.rename(theirs), ours, "-o", host_object])
    return True
