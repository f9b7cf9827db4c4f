"""Kernel packs (`.kpack`), in which AMD's newer builds keep a library's code objects, one file per architecture."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from gfxforge.formats.region import Allowance, MalformedError, Region, expanded, unpacking

MAGIC = b"KPAK"
PLACEHOLDER = "@GFXARCH@"
MAX_CODE_OBJECTS = 2**16
MAX_CONTENTS_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Reference:
    """A library's pointer to its packs: the paths to search, and the key of each translation unit there."""

    name: str
    search_paths: tuple[str, ...]
    keys: tuple[str, ...]


def reference(marker: Region, wrappers: Region | None) -> Reference:
    """From the sections `.rocm_kpack_ref` and `.hipFatBinSegment`."""
    with unpacking(marker.part(0, min(marker.size, 2**16), "the marker"), "its reference to kernel packs") as reader:
        fields = reader.unpack()
        name, paths = fields["kernel_name"], fields["kpack_search_paths"]
        if not isinstance(paths, list) or not all(isinstance(text, str) for text in (name, *paths)):
            raise TypeError("a name is not text")
    table = wrappers.read(0, wrappers.size - wrappers.size % 24, "the fat binary wrappers") if wrappers else b""
    indexes = {index for magic, index in struct.iter_unpack("<4s12xI4x", table) if magic == b"HIPK"}
    if len(name) * len(indexes) > MAX_CONTENTS_BYTES:
        raise MalformedError("its reference to kernel packs names too many translation units")
    return Reference(name, tuple(paths), tuple(f"{name}#{index}" for index in sorted(indexes)))


def code_objects(pack: Region, allowance: Allowance) -> Iterator[tuple[str, str, Region]]:
    """Each key, architecture and code object. The last can be read until the next is asked for."""
    version, offset = pack.unpack("<IQ", 4, "the kernel pack's header")
    if version != 1:
        raise MalformedError(f"it is a kernel pack of unknown version {version}")
    table = pack.after(offset, "the table of contents")
    if table.size > MAX_CONTENTS_BYTES:
        raise MalformedError(f"its table of contents is larger than the limit of {MAX_CONTENTS_BYTES >> 20} MiB")
    with unpacking(table, "the table of contents", MAX_CODE_OBJECTS) as reader:
        contents = reader.unpack()
        scheme = contents.get("compression_scheme", "none")
        if scheme == "none":
            blobs = [pack.part(_whole(at["offset"]), _whole(at["size"]), "a code object") for at in contents["blobs"]]
        elif scheme == "zstd-per-kernel":
            blobs = _frames(pack.part(_whole(contents["zstd_offset"]), _whole(contents["zstd_size"]), "the code"))
        else:
            raise MalformedError(f"it is a kernel pack with the unknown compression {str(scheme)[:40]!r}")
        entries = [
            # Keys of the first packs have no number, and mean the only translation unit.
            (key if "#" in key else f"{key}#0", str(target), blobs[_whole(entry["ordinal"])], entry)
            for key, by_target in contents["toc"].items()
            for target, entry in by_target.items()
        ]
        sizes = [blob.size if scheme == "none" else _whole(entry["original_size"]) for _, _, blob, entry in entries]
    for (key, target, blob, _), size in zip(entries, sizes, strict=True):
        if scheme == "none":
            allowance.spend(size)  # any number of entries may name one blob
            yield key, target, blob
        else:
            with expanded(blob, "zstd", size, allowance) as (code, _):
                yield key, target, code


def _whole(value: object) -> int:
    if not isinstance(value, int) or value < 0:
        raise TypeError("a size or an offset is not a whole number")
    return value


def _frames(blob: Region) -> list[Region]:
    (count,) = blob.unpack("<I", 0, "the count of code objects")
    if count > MAX_CODE_OBJECTS:
        raise MalformedError(f"it has {count} code objects, and the limit is {MAX_CODE_OBJECTS}")
    frames, offset = [], 4
    for _ in range(count):
        (size,) = blob.unpack("<I", offset, "a code object")
        frames.append(blob.part(offset + 4, size, "a code object"))
        offset += 4 + size
    return frames
