"""Edits an x86-64 ELF file in place, so that it loads with an older glibc than it was linked to.

A symbol whose version is too new loses its version, and binds to whichever one the system has. That is sound where
glibc only moved a function or changed how it reports errors. One that the system lacks altogether must come from
elsewhere: `recipes/gfx-rocm-base/glibc.c` has those that ROCm's libraries need on 2.28.

Recipes run this file as a script, so it uses only the standard library.
"""

import mmap
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

OLDEST = (2, 28)

_DYNSYM, _VERNEED, _VERSYM = 11, 0x6FFFFFFE, 0x6FFFFFFF
_SYMBOL_BYTES, _UNVERSIONED = 24, 1
# Every library of glibc on x86-64 defines it.
_FIRST_VERSION, _FIRST_VERSION_HASH = b"GLIBC_2.2.5\0", 0x09691A75
# These differ from the plain functions only in reading "0b101" as a number.
_C23 = b"__isoc23_"


class _Section(NamedTuple):
    kind: int
    offset: int
    size: int
    link: int
    info: int


def lower_glibc(path: Path) -> list[str]:
    """Returns the symbols that were changed. Raises ValueError for a file that cannot be edited so."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        if data[:6] != b"\x7fELF\x02\x01":
            raise ValueError(f"{path} is not a 64-bit ELF file")
        (table,), (entry_bytes, count) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<HH", data, 58)
        sections = [
            _Section(*struct.unpack_from("<4xI16xQQII", data, table + index * entry_bytes)) for index in range(count)
        ]
        by_kind = {section.kind: section for section in sections}
        if _VERNEED not in by_kind:
            return []
        strings = sections[by_kind[_DYNSYM].link]

        def string(offset: int) -> bytes:
            return data[strings.offset + offset : data.find(b"\0", strings.offset + offset)]

        first_version = data.find(_FIRST_VERSION, strings.offset, strings.offset + strings.size) - strings.offset
        too_new = set()
        for need in _version_needs(data, by_kind[_VERNEED]):
            index, name = struct.unpack_from("<6xHI", data, need)
            release = re.fullmatch(rb"GLIBC_(\d+)\.(\d+)", string(name))
            if release and (int(release[1]), int(release[2])) > OLDEST:
                if first_version < 0:
                    raise ValueError(f"{path} needs {string(name).decode()}, and names no old version to use instead")
                struct.pack_into("<I", data, need, _FIRST_VERSION_HASH)
                struct.pack_into("<I", data, need + 8, first_version)
                too_new.add(index)
        changed = []
        for number in range(by_kind[_DYNSYM].size // _SYMBOL_BYTES):
            symbol, version = by_kind[_DYNSYM].offset + number * _SYMBOL_BYTES, by_kind[_VERSYM].offset + number * 2
            if struct.unpack_from("<H", data, version)[0] in too_new:
                (name,) = struct.unpack_from("<I", data, symbol)
                changed.append(string(name).decode())
                struct.pack_into("<H", data, version, _UNVERSIONED)
                struct.pack_into("<I", data, symbol, name + len(_C23) * string(name).startswith(_C23))
        return changed


def _version_needs(data: mmap.mmap, section: _Section) -> Iterator[int]:
    """The offset of each version that is needed, of each library."""
    library = section.offset
    for _ in range(section.info):
        count, need, to_next_library = struct.unpack_from("<2xH4xII", data, library)
        for _ in range(count):
            yield library + need
            need += struct.unpack_from("<12xI", data, library + need)[0]
        library += to_next_library


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        sys.stdout.write(f"{argument}: {' '.join(lower_glibc(Path(argument)))}\n")
