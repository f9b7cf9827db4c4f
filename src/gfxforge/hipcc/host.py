"""`gfx-gcc` and `gfx-g++`: GCC for an extension's host-only files, with the same cache as `hipcc`.

GCC, because the vendor's PyTorch brings libgomp: code from clang would need a second OpenMP runtime.
"""

import shutil
import tempfile
from pathlib import Path

from . import arguments, link
from .passes import compile_pass, write_depfile
from .programs import run
from .toolkit import Toolkit
from .workspace import Workspace


def gcc(argv: list[str]) -> None:
    _main("gcc", argv)


def gxx(argv: list[str]) -> None:
    _main("g++", argv)


def _main(name: str, argv: list[str]) -> None:
    toolkit = Toolkit.installed()
    parsed = arguments.parse(argv)
    workspace = Workspace.current()
    compiler = [*toolkit.gcc(name), *toolkit.torch_overlay(argv)]
    if "-DUSE_ROCM=1" in argv:
        compiler.append(toolkit.version_macro())
        # Modules with GPU code have this folder and those without do not, and they can share precompiled headers.
        parsed.flags += ["-I", str(toolkit.rocm_home / "include")]
    if parsed.makes_one_object:
        with tempfile.TemporaryDirectory(prefix="gcc-", dir=workspace.root if workspace else None) as scratch:
            output = Path(scratch, "host.o")
            write_depfile(parsed, compile_pass(toolkit, compiler + parsed.flags, Path(parsed.sources[0]), output))
            shutil.copyfile(output, parsed.object_file)
    elif workspace and parsed.links and parsed.output and "-shared" in argv and not parsed.sources:
        run(link.extension_command(toolkit, argv, Path(parsed.output)))
    else:
        run([*compiler, *link.with_hip_libraries(argv)])
