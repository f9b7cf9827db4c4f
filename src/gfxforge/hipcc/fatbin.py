"""Joins a host object and code objects into the object that a one-step compile would have written."""

import re
from pathlib import Path

from .programs import run
from .toolkit import Toolkit

ALIGNMENT = 4096


def join(toolkit: Toolkit, host_object: Path, code_objects: dict[str, Path], output: Path) -> None:
    """All inputs are in one scratch folder."""
    folder = host_object.parent
    # A host-only compile leaves the fat binary undefined; with no kernel it does not name it.
    match = re.search(rb"(__hip_fatbin_[0-9a-f]{8,})\0", host_object.read_bytes())
    if not match:
        output.write_bytes(host_object.read_bytes())
        return
    targets = ["host-x86_64-unknown-linux-gnu", *(f"hipv4-amdgcn-amd-amdhsa--{target}" for target in code_objects)]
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


def _assembly(binary: str) -> str:
    return f"""
        .section .hip_fatbin,"a",@progbits
        .balign {ALIGNMENT}
        .globl {binary}
        .hidden {binary}
        {binary}: .incbin "bundle"
        .section .note.GNU-stack,"",@progbits
    """
