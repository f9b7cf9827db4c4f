"""Packages that hold one build of a library for each kind of GPU, and load only the one that fits."""

import posixpath
import re
from collections.abc import Iterator

from gfxforge.audit.binary import Binary
from gfxforge.audit.libraries import TORCH_LIBRARY
from gfxforge.audit.package import release
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding

# As libbitsandbytes_cuda128.so beside libbitsandbytes_rocm72.so, or libggml-cuda.so beside libggml-hip.so.
_BUILD = re.compile(r"(?P<stem>.+)[-_](?:(?P<amd>rocm|hip)|cuda|xpu|sycl|musa)(?P<version>\d*)(?:_\w+)?\..*\bso\b.*")


def _release(digits: str) -> tuple[int, ...]:
    """`72` is 7.2, `714` is 7.14 and `100` is 10.0."""
    cut = 2 if digits.startswith("1") else 1
    return release(f"{digits[:cut]}.{digits[cut:]}")


def _unused(subject: Subject, rocm: tuple[int, ...]) -> Iterator[Binary]:
    families: dict[tuple[str, str], dict[Binary, re.Match[str]]] = {}
    for binary in subject.hosts:
        # PyTorch's CUDA libraries beside its HIP ones are what is left of another install.
        if (match := _BUILD.fullmatch(binary.name)) and not TORCH_LIBRARY.match(binary.name):
            families.setdefault((posixpath.dirname(binary.location), match["stem"]), {})[binary] = match
    needed = {name for binary in subject.hosts for name in binary.elf.needed}
    for family in families.values():
        if for_amd := {binary: _release(match["version"]) for binary, match in family.items() if match["amd"]}:
            chosen = rocm if rocm in for_amd.values() else max(for_amd.values())
            yield from (binary for binary in family if for_amd.get(binary) != chosen and binary.name not in needed)


def set_aside(subject: Subject) -> None:
    """Takes out the builds for other GPUs, and for other ROCm releases than the environment's or else the newest."""
    sites = subject.prefix.site_packages if subject.prefix else []
    pytorch = next((path.name for site in sites for path in site.glob("torch-*+rocm*")), "")
    rocm = release(pytorch.partition("+rocm")[2])[:2]
    if not subject.exact and (unused := list(_unused(subject, rocm))):
        subject.binaries = [binary for binary in subject.binaries if binary not in unused]
        message = f"not checked, as builds for other GPUs or ROCm releases: {some(binary.path for binary in unused)}."
        subject.findings.append(Finding.note("other-builds", message))
