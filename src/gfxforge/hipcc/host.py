"""`gfx-gcc` and `gfx-g++`: for an extension's host-only files, with the same cache as `hipcc`.

To a build they are GCC, as under pip. `compiling.py` has clang stand in for it where that is safe.
"""

import shutil
import tempfile
from pathlib import Path

from . import arguments, link, record
from .passes import STOCK, PassProgram, compile_pass, write_depfile
from .programs import attempt
from .toolkit import Toolkit
from .workspace import Workspace


def gcc(argv: list[str], program: PassProgram = STOCK) -> None:
    _main("gcc", argv, program)


def gxx(argv: list[str], program: PassProgram = STOCK) -> None:
    _main("g++", argv, program)


def is_a_probe() -> bool:
    """CMake's questions about the compiler are for GCC itself."""
    return "CMakeFiles/CMakeScratch" in str(Path.cwd())


def _main(name: str, argv: list[str], program: PassProgram) -> None:
    toolkit, workspace = Toolkit.installed(), Workspace.current()
    argv = arguments.written_out(argv)
    argv = arguments.without_lto(argv) if workspace else argv
    parsed = arguments.parse(argv)
    compiler = toolkit.gcc(name)
    if "-DUSE_ROCM=1" in argv:
        # Modules with GPU code have this folder and those without do not, and they can share precompiled headers.
        parsed.flags += ["-I", str(toolkit.rocm_home / "include")]
    if parsed.makes_one_object and not is_a_probe():
        with tempfile.TemporaryDirectory(prefix="gcc-", dir=workspace.root if workspace else None) as scratch:
            output, command = Path(scratch, "host.o"), compiler + toolkit.with_torch_overlay(parsed.flags)
            write_depfile(parsed, compile_pass(toolkit, command, Path(parsed.sources[0]), output, program))
            shutil.copyfile(output, parsed.object_file)
    elif workspace and parsed.links and parsed.output and "-shared" in argv and not parsed.sources:
        record.conclude(attempt(link.extension_command(toolkit, argv, Path(parsed.output))), "")
    else:
        attempt([*compiler, *toolkit.with_torch_overlay(argv)]).show()
