"""Joins a host object and code objects into the object that a one-step compile would have written."""

import re
from pathlib import Path

from .programs import run
from .toolkit import Toolkit

ALIGNMENT = 4096


def join(toolkit: Toolkit, host_object: Path, code_objects: dict[str, Path], output: Path) -> None:
    """All inputs are in one scratch folder."""
    folder = host_object.parent
    # A host-only compile leaves the fat binary and its handle undefined; with no kernel it names neither.
    match = re.search(rb"__hip_fatbin_([0-9a-f]{8,})\0", host_object.read_bytes())
    if not match:
        output.write_bytes(host_object.read_bytes())
        return
    targets = ["host-x86_64-unknown-linux-gnu", *(f"hipv4-amdgcn-amd-amdhsa--{each}" for each in code_objects)]
    run(
        [
            toolkit.program("clang-offload-bundler"),
            "-type=o",
            f"-bundle-align={ALIGNMENT}",
            f"-targets={','.join(targets)}",
            *(f"-input={path}" for path in ("/dev/null", *code_objects.values())),
            "-output=bundle",
        ],
        folder,
    )
    (folder / "fatbin.s").write_text(_assembly(match[1].decode()))
    run([*toolkit.clang(), "-c", "fatbin.s", "-o", "fatbin.o"], folder)
    run([toolkit.program("ld.lld"), "-r", host_object, folder / "fatbin.o", "-o", output])


def _assembly(suffix: str) -> str:
    binary, handle = f"__hip_fatbin_{suffix}", f"__hip_gpubin_handle_{suffix}"
    return f"""
        .section .hip_fatbin,"a",@progbits
        .balign {ALIGNMENT}
        .globl {binary}
        .hidden {binary}
        {binary}: .incbin "bundle"
        .bss
        .balign 8
        .globl {handle}
        .hidden {handle}
        {handle}: .zero 8
        .section .note.GNU-stack,"",@progbits
    """
