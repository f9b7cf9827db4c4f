"""Writes the version scripts of libc10_hip and libtorch_hip, and a stub for each function that they should export.

    generate.py --output DIR --cpu LIBRARY... --nm NM -- COMPILER_FLAG...

What they should export is read from the headers. A stub is weak, so a function that we write takes its place; see
stubs.cpp for what one does when it is called.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clang import cindex
from clang.cindex import Cursor, CursorKind, TypeKind

# PyTorch's GPU headers, as patterns under an include folder.
TORCH_HEADERS = (
    "c10/hip/**/*.h",
    "ATen/hip/**/*.*h",
    "ATen/native/hip/*.*h",
    "ATen/ops/*_cuda_dispatch.h",
    "torch/csrc/cuda/*.h",
    "torch/csrc/stable/c/shim.h",
    "torch/csrc/inductor/aoti_torch/c/shim.h",
    "torch/csrc/inductor/aoti_torch/generated/c_shim_cuda.h",
)
EXPORT_MACRO = re.compile(r"\b((C10|TORCH)_((CUDA|HIP)\w*_)?API|C10_EXPORT|AOTI_TORCH_EXPORT)\b")

# A ROCm PyTorch is linked to these, so an extension may call them without naming them to the linker.
ROCM_LIBRARIES = {
    "hipblas/hipblas.h": "libhipblas.so.3",
    "hipblaslt/hipblaslt.h": "libhipblaslt.so.1",
    "hipfft/hipfft.h": "libhipfft.so.0",
    "hiprand/hiprand.h": "libhiprand.so.1",
    "hipsolver/hipsolver.h": "libhipsolver.so.1",
    "hipsparse/hipsparse.h": "libhipsparse.so.4",
    "rocblas/rocblas.h": "librocblas.so.5",
}

SCOPES = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC, CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL)
WITH_VARIANTS = (CursorKind.CONSTRUCTOR, CursorKind.DESTRUCTOR)
FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD, CursorKind.CONVERSION_FUNCTION, *WITH_VARIANTS)
DEFAULT_VISIBILITY = 3
KEEP_GOING = 0x200  # past a header that needs what is not here, such as RCCL's

libclang = cindex.conf.lib
for query in ("clang_getCursorVisibility", "clang_Cursor_isFunctionInlined", "clang_isInvalidDeclaration"):
    getattr(libclang, query).argtypes = [Cursor]


class Export(NamedTuple):
    symbol: str
    is_function: bool
    returns_status: bool
    forward_to: str | None


def declarations(scope: Cursor, owners: dict[str, str]) -> Iterator[tuple[Cursor, str]]:
    """The functions and variables that the headers in `owners` leave to a library to define, each with that library."""
    for cursor in scope.get_children():
        if not (cursor.location.file and (owner := owners.get(cursor.location.file.name))):
            continue
        if cursor.kind in SCOPES:
            yield from declarations(cursor, owners)
        elif is_external(cursor) and (owner in ROCM_LIBRARIES.values() or is_exported(cursor)):
            yield cursor, owner


def is_external(cursor: Cursor) -> bool:
    if cursor.kind not in FUNCTIONS and (cursor.kind != CursorKind.VAR_DECL or cursor.is_definition()):
        return False
    return cursor.linkage == cindex.LinkageKind.EXTERNAL and not (
        libclang.clang_isInvalidDeclaration(cursor)
        or libclang.clang_Cursor_isFunctionInlined(cursor)
        or cursor.is_pure_virtual_method()
        or cursor.type.is_const_qualified()
    )


def is_exported(cursor: Cursor) -> bool:
    return bool(libclang.clang_getCursorVisibility(cursor) == DEFAULT_VISIBILITY)


def symbols(cursor: Cursor) -> set[str]:
    """A constructor or destructor has a second symbol, for when its class is a base."""
    name = cursor.mangled_name
    if cursor.kind not in WITH_VARIANTS:
        return {name}
    return {name, re.sub(r"([CD])1(?=E|B\d)", r"\g<1>2", name, count=1)}


def read_headers(flags: Sequence[str]) -> dict[str, list[Export]]:
    folders = [Path(flag.removeprefix("-I")) for flag in flags if flag.startswith("-I")]
    found: dict[Path, Path] = {}
    for folder in folders:
        for path in sorted(path for pattern in TORCH_HEADERS for path in folder.glob(pattern)):
            found.setdefault(path.relative_to(folder), path)
    included = [path for path in found.values() if EXPORT_MACRO.search(path.read_text())]
    owners = {str(path): "c10_hip" if name.parts[0] == "c10" else "torch_hip" for name, path in found.items()}
    for header, library in ROCM_LIBRARIES.items():
        for path in filter(Path.exists, (folder / header for folder in folders)):
            included.insert(0, path)
            owners |= {str(part): library for part in path.parent.rglob("*.h")}

    source = "".join(f'#include "{path}"\n' for path in included)
    options = cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | KEEP_GOING
    arguments = [*flags, "-std=c++20", "-fvisibility=hidden", "-fclang-abi-compat=17", "-ferror-limit=0", "-w"]
    arguments.append("-nostdlibinc")  # or what is exported would depend on the machine's own headers
    unit = cindex.Index.create().parse("all.cpp", arguments, [("all.cpp", source)], options)
    exports: dict[str, list[Export]] = {"c10_hip": [], "torch_hip": []}
    for cursor, owner in declarations(unit.cursor, owners):
        is_function = cursor.kind in FUNCTIONS
        is_c = is_function and cursor.mangled_name == cursor.spelling
        returns_status = is_c and cursor.result_type.get_canonical().kind in (TypeKind.INT, TypeKind.ENUM)
        if owner in exports:
            exports[owner] += (Export(name, is_function, returns_status, None) for name in symbols(cursor))
        elif is_c:
            exports["torch_hip"].append(Export(cursor.spelling, True, returns_status, owner))
    return exports


def stub(number: int, export: Export) -> str:
    """Its record is a `Stub` of stubs.cpp."""
    return f"""
    .text
    .weak {export.symbol}
    .type {export.symbol}, @function
{export.symbol}:
    lea .Lrecord{number}(%rip), %r11
    jmp *(%r11)
    .data
.Lrecord{number}:
    .quad gfxtorch_enter_stub, .Lname{number}, .Llibrary{number}, {int(export.returns_status)}
    .section .rodata.str1.1, "aMS", @progbits, 1
.Lname{number}: .asciz "{export.symbol}"
.Llibrary{number}: .asciz "{export.forward_to or ""}"
"""


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--cpu", nargs="+", required=True, help="CPU PyTorch's libraries, whose symbols stay theirs")
    parser.add_argument("--nm", required=True)
    parser.add_argument("flags", nargs="+")
    options = parser.parse_args()

    listed = subprocess.check_output([options.nm, "-Dpj", "--defined-only", *options.cpu], text=True)
    taken = set(listed.split())
    for library, declared in read_headers(options.flags).items():
        exports = sorted({export.symbol: export for export in declared if export.symbol not in taken}.values())
        if not exports:
            raise SystemExit(f"the headers export nothing from lib{library}")
        taken |= {export.symbol for export in exports}
        names = [*(export.symbol for export in exports), "_ZT?N2at17CUDAGeneratorImplE"]
        script = "".join(f"    {name};\n" for name in names)
        (options.output / f"{library}.map").write_text(f"{{\nglobal:\n{script}local:\n    *;\n}};\n")
        stubs = (stub(number, export) for number, export in enumerate(exports) if export.is_function)
        preamble = '.section .note.GNU-stack, "", @progbits\n.data\n.balign 8\n'
        (options.output / f"{library}.s").write_text(preamble + "".join(stubs))


if __name__ == "__main__":
    main()
