"""Clang's offload bundles: the fat binary of one translation unit, plain or compressed."""

from collections.abc import Iterator
from typing import Literal

from gfxforge.formats.region import Allowance, MalformedError, Region, expanded

PLAIN = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED = b"CCOB"
MAX_BUNDLES = 2**16
MAX_ENTRIES = 1024
MAX_ID_BYTES = 1024

# What follows the magic, version and method: the total size (from version 2), the plain size and a hash.
_HEADERS = {1: ("<I8x", 20), 2: ("<II8x", 24), 3: ("<QQ8x", 32)}
_METHODS: dict[int, Literal["zlib", "zstd"]] = {0: "zlib", 1: "zstd"}

Entries = list[tuple[str, Region]]


def bundles(section: Region, allowance: Allowance) -> Iterator[Entries]:
    """The device entries of each bundle in `section`, by ID. They can be read until the next bundle is asked for."""
    offset = count = 0
    while (offset := _skip_padding(section, offset)) < section.size:
        if (count := count + 1) > MAX_BUNDLES:
            raise MalformedError(f"it has more bundles than the limit of {MAX_BUNDLES}")
        rest = section.after(offset, "a bundle")
        if rest.peek(0, 4) != COMPRESSED:
            entries, length = _plain(rest)
            yield entries
        else:
            version, method = rest.unpack("<HH", 4, "a compressed bundle's header")
            if version not in _HEADERS or method not in _METHODS:
                raise MalformedError(f"it has a compressed bundle of unknown version {version} or method {method}")
            layout, header = _HEADERS[version]
            *total, size = rest.unpack(layout, 8, "a compressed bundle's header")
            stream = rest.part(header, (total[0] if total else rest.size) - header, "a compressed bundle")
            with expanded(stream, _METHODS[method], size, allowance) as (plain, consumed):
                yield _plain(plain)[0]
            length = total[0] if total else header + consumed
        offset += length


def _skip_padding(section: Region, offset: int) -> int:
    while block := section.peek(offset, 2**12):
        if rest := block.lstrip(b"\0"):
            return offset + len(block) - len(rest)
        offset += len(block)
    return offset


def _plain(bundle: Region) -> tuple[Entries, int]:
    if bundle.peek(0, len(PLAIN)) != PLAIN:
        raise MalformedError("its fat binary holds something that is not an offload bundle")
    (count,) = bundle.unpack("<Q", len(PLAIN), "a bundle's header")
    if count > MAX_ENTRIES:
        raise MalformedError(f"a bundle has {count} entries, and the limit is {MAX_ENTRIES}")
    entries: Entries = []
    position, end = len(PLAIN) + 8, 0
    for _ in range(count):
        offset, size, id_size = bundle.unpack("<QQQ", position, "a bundle's entry")
        if id_size > MAX_ID_BYTES:
            raise MalformedError(f"a bundle's entry has an ID longer than the limit of {MAX_ID_BYTES}")
        name = bundle.read(position + 24, id_size, "a bundle's entry").decode(errors="replace")
        position += 24 + id_size
        code = bundle.part(offset, size, f"the code for {name}")
        end = max(end, offset + size)
        if not name.startswith("host-"):
            entries.append((name, code))
    if sum(code.size for _, code in entries) > end:
        raise MalformedError("a bundle's entries overlap")
    return entries, max(position, end)
