"""What an ELF file says about linking.

Records are parsed by pyelftools, but for the long tables. Its `ELFFile` is not used: it believes the sizes that a file
states, and parses every hash table on the way to a section, which is slow for PyTorch's libraries.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.structs import ELFStructs

from gfxforge.core.errors import InputError
from gfxforge.formats.region import MalformedError, Region, opened

MAGIC = b"\x7fELF"
# ROCm runs on 64-bit little-endian machines only.
MAGIC_64 = MAGIC + b"\x02\x01"
MAX_RECORDS = 4096
MAX_SECTIONS = 2**18
MAX_SYMBOLS = 2**19
MAX_NAME_BYTES = 2**16

PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_GNU_STACK = 1, 2, 3, 4, 0x6474E551
PAGE_BYTES = 4096
_EXECUTABLE = 1
_WEAK = 2


class Symbol(NamedTuple):
    name: str
    version: str | None = None
    weak: bool = False


class Segment(NamedTuple):
    p_type: int
    p_offset: int
    p_vaddr: int
    p_filesz: int
    p_flags: int = 0


@dataclass(frozen=True)
class Elf:
    needed: tuple[str, ...] = ()
    soname: str | None = None
    runpath: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    needed_versions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by library
    defined_versions: tuple[str, ...] = ()
    undefined: tuple[Symbol, ...] = ()
    defined: tuple[Symbol, ...] = ()
    executable_stack: bool = False  # a library that asks for one
    misaligned: bool = False  # a segment that cannot be mapped

    @property
    def search_path(self) -> tuple[str, ...]:
        """The loader ignores RPATH when there is a RUNPATH."""
        return self.runpath or self.rpath


def read_elf(path: Path) -> Elf:
    """The dynamic section and dynamic symbols of the library or program at `path`."""
    try:
        with opened(path) as region:
            return Image(region).linking()
    except MalformedError as error:
        raise InputError(f"cannot read {path}: {error}.", "Is it a whole ELF file?") from None


@cache
def _layouts() -> Any:
    layouts = ELFStructs(little_endian=True, elfclass=64)
    layouts.create_basic_structs()
    layouts.create_advanced_structs()
    return layouts


def _record(name: str, region: Region, offset: int, what: str) -> Any:
    layout = getattr(_layouts(), name)
    return layout.parse(region.read(offset, _size_of(name), what))


@cache
def _size_of(name: str) -> int:
    return 16 if name == "Elf_Dyn" else int(getattr(_layouts(), name).sizeof())


def _table(name: str, region: Region, offset: int, count: int, what: str) -> Iterator[Any]:
    size = _size_of(name)
    table = region.part(offset, count * size, what)
    return (_record(name, table, index * size, what) for index in range(count))


class _Strings:
    def __init__(self, data: bytes) -> None:
        self.data = data
        # Names may overlap, so a small table could otherwise be made to fill memory.
        self.left = 8 * len(data) + 2**20

    def __getitem__(self, offset: int) -> str:
        end = self.data.find(0, offset, offset + MAX_NAME_BYTES) if offset < len(self.data) else -1
        self.left -= end - offset
        if end < 0 or self.left < 0:
            raise MalformedError("a name lies outside its string table, or is too long")
        return self.data[offset:end].decode(errors="replace")


class Image:
    """An ELF file's headers."""

    def __init__(self, region: Region) -> None:
        if region.read(0, 64, "the ELF header")[:6] != MAGIC_64:
            raise MalformedError("it is not a 64-bit little-endian ELF file")
        self.region = region
        self.header = _record("Elf_Ehdr", region, 0, "the ELF header")
        if self.header.e_phnum > MAX_RECORDS:
            raise MalformedError(f"it has more segments than the limit of {MAX_RECORDS}")
        # In bulk: a fat binary has thousands of code objects, each with such a table.
        table = region.read(self.header.e_phoff, 56 * self.header.e_phnum, "the segment table")
        self.segments = [
            Segment(kind, offset, address, size, flags)
            for kind, flags, offset, address, size in struct.iter_unpack("<IIQQ8xQ16x", table)
        ]
        for segment in self.segments:
            if segment.p_filesz:
                region.part(segment.p_offset, segment.p_filesz, "a segment")

    def sections(self, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
        offset, count, names_at = self.header.e_shoff, self.header.e_shnum, self.header.e_shstrndx
        if not offset:
            return
        # Counts too large for the ELF header are kept in the first section's.
        if not count or names_at == 0xFFFF:
            first = _record("Elf_Shdr", self.region, offset, "the section table")
            count, names_at = count or first.sh_size, first.sh_link if names_at == 0xFFFF else names_at
        if count > MAX_SECTIONS:
            raise MalformedError(f"it has more sections than the limit of {MAX_SECTIONS}")
        table = self.region.part(offset, count * 64, "the section table")
        names = self._strings(_record("Elf_Shdr", table, names_at * 64, "the section of names"))
        for index, (name_at,) in enumerate(struct.iter_unpack("<I60x", table.peek(0, table.size))):
            if wanted(name := names[name_at]):
                yield name, _record("Elf_Shdr", table, index * 64, name)

    def contents(self, section: Any, name: str) -> Region:
        if section.sh_type == "SHT_NOBITS":
            return self.region.part(0, 0, name)
        return self.region.part(section.sh_offset, section.sh_size, f"the section {name}")

    def _strings(self, section: Any) -> _Strings:
        return _Strings(self.region.read(section.sh_offset, section.sh_size, "a string table"))

    def _at(self, address: int) -> Region:
        for segment in self.segments:
            if segment.p_type == PT_LOAD and 0 <= address - segment.p_vaddr < segment.p_filesz:
                return self.region.after(segment.p_offset + address - segment.p_vaddr, "a dynamic table")
        raise MalformedError(f"the dynamic section points at {address:#x}, which is in no segment")

    def linking(self, with_symbols: Callable[[bytes], bool] = bool) -> Elf:
        """`with_symbols` sees the dynamic string table, and says whether the symbols are worth reading."""
        tags = self._dynamic_tags()
        if "DT_STRTAB" not in tags:
            return Elf()
        value = {tag: values[-1] for tag, values in tags.items()}
        strings = _Strings(self._at(value["DT_STRTAB"]).read(0, value.get("DT_STRSZ", 0), "the dynamic strings"))
        needs = list(self._version_needs(value, strings))
        definitions = dict(self._version_definitions(value, strings))
        versions = definitions | {index: name for _, index, name in needs}
        symbols = list(self._symbols(strings, versions)) if with_symbols(strings.data) else []
        by_library: dict[str, list[str]] = {}
        for library, _, name in needs:
            by_library.setdefault(library, []).append(name)

        def path(tag: str) -> tuple[str, ...]:
            text = strings[value[tag]] if tag in value else ""
            return tuple(text.split(":")) if text else ()

        return Elf(
            needed=tuple(strings[offset] for offset in tags.get("DT_NEEDED", ())),
            soname=strings[value["DT_SONAME"]] if "DT_SONAME" in value else None,
            runpath=path("DT_RUNPATH"),
            rpath=path("DT_RPATH"),
            needed_versions={library: tuple(names) for library, names in by_library.items()},
            defined_versions=tuple(definitions.values()),
            undefined=tuple(symbol for symbol, defined in symbols if not defined),
            defined=tuple(symbol for symbol, defined in symbols if defined),
            executable_stack=self._asks_for_executable_stack(),
            misaligned=any(
                (part.p_vaddr - part.p_offset) % PAGE_BYTES for part in self.segments if part.p_type == PT_LOAD
            ),
        )

    def _asks_for_executable_stack(self) -> bool:
        flags = {segment.p_type: segment.p_flags for segment in self.segments}
        # The kernel grants a program's wish. On x86-64, a library that does not say is taken to ask.
        unstated = _EXECUTABLE if self.header.e_machine == "EM_X86_64" else 0
        return PT_INTERP not in flags and bool(flags.get(PT_GNU_STACK, unstated) & _EXECUTABLE)

    def _dynamic_tags(self) -> dict[str, list[int]]:
        tags: dict[str, list[int]] = {}
        for segment in [segment for segment in self.segments if segment.p_type == PT_DYNAMIC and segment.p_filesz][:1]:
            count = min(segment.p_filesz // 16, MAX_RECORDS)
            for entry in _table("Elf_Dyn", self.region, segment.p_offset, count, "the dynamic section"):
                if entry.d_tag == "DT_NULL":
                    break
                tags.setdefault(entry.d_tag, []).append(entry.d_val)
        return tags

    def _version_needs(self, tags: dict[str, int], strings: _Strings) -> Iterator[tuple[str, int, str]]:
        if "DT_VERNEED" not in tags:
            return
        table, seen = self._at(tags["DT_VERNEED"]), 0
        for offset, need in _chain("Elf_Verneed", "vn_next", table, 0):
            for _, version in _chain("Elf_Vernaux", "vna_next", table, offset + need.vn_aux):
                if (seen := seen + 1) > MAX_RECORDS:
                    raise MalformedError(f"it needs more symbol versions than the limit of {MAX_RECORDS}")
                yield strings[need.vn_file], version.vna_other & 0x7FFF, strings[version.vna_name]

    def _version_definitions(self, tags: dict[str, int], strings: _Strings) -> Iterator[tuple[int, str]]:
        if "DT_VERDEF" not in tags:
            return
        table = self._at(tags["DT_VERDEF"])
        for offset, definition in _chain("Elf_Verdef", "vd_next", table, 0):
            if definition.vd_ndx > 1:  # the first only repeats the library's name
                name = _record("Elf_Verdaux", table, offset + definition.vd_aux, "a symbol version")
                yield definition.vd_ndx, strings[name.vda_name]

    def _symbols(self, strings: _Strings, versions: dict[int, str]) -> Iterator[tuple[Symbol, bool]]:
        tables = {
            name: self.region.read(section.sh_offset, section.sh_size, name)
            for name, section in dict(self.sections({".dynsym", ".gnu.version"}.__contains__)).items()
        }
        table, indexes = tables.get(".dynsym", b""), tables.get(".gnu.version", b"")
        if len(table) % 24:
            raise MalformedError("the symbol table ends inside a symbol")
        if len(table) > 24 * MAX_SYMBOLS:
            raise MalformedError(f"it has more dynamic symbols than the limit of {MAX_SYMBOLS}")
        # In bulk: libtorch_cpu.so has tens of thousands.
        for number, (name_at, info, section) in enumerate(struct.iter_unpack("<IBxH16x", table)):
            if name_at and info >> 4:
                version = versions.get(int.from_bytes(indexes[2 * number : 2 * number + 2], "little") & 0x7FFF)
                yield Symbol(strings[name_at], version, info >> 4 == _WEAK), bool(section)


def _chain(name: str, link: str, table: Region, offset: int) -> Iterator[tuple[int, Any]]:
    for _ in range(MAX_RECORDS):
        record = _record(name, table, offset, "a symbol version")
        yield offset, record
        if not record[link]:
            return
        offset += record[link]
    raise MalformedError(f"it has more symbol versions than the limit of {MAX_RECORDS}")
