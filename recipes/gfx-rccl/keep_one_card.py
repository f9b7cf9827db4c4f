"""Usage: keep_one_card.py LIBRARY GFX. Puts that card's code, uncompressed, in the place of the library's bundle.

The whole bundle inflates to 1.2 GB, in each rank. The layouts are from clang's ClangOffloadBundler.rst.
"""

import mmap
import struct
import subprocess
import sys
from pathlib import Path

MAGIC, ZSTD_OF_VERSION_3 = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB\x03\x00\x01\x00"
HEADER_BYTES, PAGE_BYTES = 32, 4096


def entries_of(bundle: bytes) -> dict[bytes, memoryview]:
    (count,), position, entries = struct.unpack_from("<Q", bundle, len(MAGIC)), len(MAGIC) + 8, {}
    for _ in range(count):
        offset, size, length = struct.unpack_from("<3Q", bundle, position)
        position += 24 + length
        entries[bundle[position - length : position]] = memoryview(bundle)[offset : offset + size]
    return entries


def bundle_of(entries: dict[bytes, memoryview]) -> bytes:
    index, contents = MAGIC + struct.pack("<Q", len(entries)), b""
    for target, code in entries.items():
        index += struct.pack("<3Q", PAGE_BYTES + len(contents), len(code), len(target)) + target
        contents += code
    return index.ljust(PAGE_BYTES, b"\0") + contents


def main(library: str, gfx: str) -> None:
    with Path(library).open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        if (start := data.find(ZSTD_OF_VERSION_3)) < 0:
            sys.exit(f"{library} has no compressed bundle")
        (size,) = struct.unpack_from("<Q", data, start + len(ZSTD_OF_VERSION_3))
        packed = data[start + HEADER_BYTES : start + size]
        whole = subprocess.run(["bsdcat"], input=packed, stdout=subprocess.PIPE, check=True).stdout
        kept = {
            target: code
            for target, code in entries_of(whole).items()
            if target.startswith(b"host-") or target.endswith(f"--{gfx}".encode())
        }
        data[start : start + size] = bundle_of(kept).ljust(size, b"\0")


if __name__ == "__main__":
    main(*sys.argv[1:])
