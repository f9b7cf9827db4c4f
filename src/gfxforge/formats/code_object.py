"""AMDGPU code objects: their target, and the kernels that their metadata lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from gfxforge.core.errors import InputError
from gfxforge.formats.elf import PT_NOTE, Image
from gfxforge.formats.region import MalformedError, Region, unpacking
from gfxforge.matrix import Target

NEWEST_VERSION = 6
MAX_NOTES = 2**16
MAX_KERNELS = 2**18
MAX_FIELDS = 256

# The low byte of e_flags, from LLVM's ELF.h. gfx940 and gfx941 have been withdrawn, and are still found in old builds.
PROCESSORS = {
    0x28: "gfx801", 0x29: "gfx802", 0x2A: "gfx803", 0x2B: "gfx810", 0x2C: "gfx900", 0x2D: "gfx902", 0x2E: "gfx904",
    0x2F: "gfx906", 0x30: "gfx908", 0x31: "gfx909", 0x32: "gfx90c", 0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012",
    0x36: "gfx1030", 0x37: "gfx1031", 0x38: "gfx1032", 0x39: "gfx1033", 0x3D: "gfx1035", 0x3E: "gfx1034",
    0x3F: "gfx90a", 0x40: "gfx940", 0x41: "gfx1100", 0x42: "gfx1013", 0x43: "gfx1150", 0x44: "gfx1103",
    0x45: "gfx1036", 0x46: "gfx1101", 0x47: "gfx1102", 0x48: "gfx1200", 0x49: "gfx1250", 0x4A: "gfx1151",
    0x4B: "gfx941", 0x4C: "gfx942", 0x4E: "gfx1201", 0x4F: "gfx950", 0x51: "gfx9-generic", 0x52: "gfx10-1-generic",
    0x53: "gfx10-3-generic", 0x54: "gfx11-generic", 0x55: "gfx1152", 0x58: "gfx1153", 0x59: "gfx12-generic",
    0x5A: "gfx1251", 0x5F: "gfx9-4-generic",
}  # fmt: skip

_MODES = {2: False, 3: True}  # 0 is "not supported" and 1 is "either"
_METADATA_NOTE = 32
# The key, and MessagePack's marks of a 32-bit or 64-bit number.
_WIDE_LDS = re.compile(rb"group_segment_fixed_size[\xce\xcf\xd2\xd3]")
_NUMBERS = (
    ".vgpr_count",
    ".agpr_count",
    ".sgpr_count",
    ".vgpr_spill_count",
    ".sgpr_spill_count",
    ".private_segment_fixed_size",
    ".group_segment_fixed_size",
    ".wavefront_size",
    ".max_flat_workgroup_size",
)


class Kernel(NamedTuple):
    name: str
    target: Target
    vgprs: int  # with the AGPRs, where the two share a register file
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    scratch_bytes: int  # per lane
    lds_bytes: int  # without what a launch asks for
    wavefront: int
    max_workgroup: int


@dataclass(frozen=True)
class CodeObject:
    target: Target
    version: int
    notes: tuple[Region, ...]  # one for each object file that was linked into it

    def kernels(self) -> Iterator[Kernel]:
        for note in self.notes:
            with unpacking(note, "a code object's metadata") as reader:
                for _ in range(_kernel_count(reader)):
                    yield self._kernel(reader)

    def count(self) -> int:
        """Ten times as quick as reading the kernels."""
        total = 0
        for note in self.notes:
            with unpacking(note, "a code object's metadata") as reader:
                for _ in range(_kernel_count(reader)):
                    reader.skip()
                    total += 1
        return total

    def may_have_large_lds(self) -> bool:
        """False only if every kernel's LDS fits in 16 bits."""
        step = 2**18
        blocks = (note.peek(at, step + 32) for note in self.notes for at in range(0, note.size, step))
        return any(map(_WIDE_LDS.search, blocks))

    def _kernel(self, reader: Any) -> Kernel:
        fields, left = {}, reader.read_map_header()
        if left > MAX_FIELDS:
            raise ValueError(f"a kernel has more fields than the limit of {MAX_FIELDS}")
        while left:
            left -= 1
            # The arguments are nine tenths of the metadata, and of no use here.
            if (key := reader.unpack()) == ".args":
                reader.skip()
                break
            fields[key] = reader.unpack()
        rest = list(islice(reader, 2 * left))
        if len(rest) < 2 * left:
            raise ValueError("it ends inside a kernel")
        fields.update(zip(rest[::2], rest[1::2], strict=True))
        numbers = [fields.get(key, 0) for key in _NUMBERS]
        if not isinstance(fields[".name"], str) or not isinstance(sum(numbers), int) or min(numbers) < 0:
            raise TypeError("a kernel's name or resources are of the wrong type")
        return Kernel(fields[".name"], self.target, *numbers)


@lru_cache(maxsize=256)
def parse_target(text: str) -> Target:
    """The target in a bundle's ID (`hipv4-amdgcn-amd-amdhsa--gfx942:xnack-`), or in a plain target ID."""
    try:
        return Target.parse(text[max(text.find("gfx"), 0) :])
    except InputError:
        raise MalformedError(f"it has code for the unknown target {text[:80]!r}") from None


def read(image: Image) -> CodeObject:
    header = image.header
    if header.e_machine != "EM_AMDGPU":
        raise MalformedError(f"what should be a code object is an ELF file for {header.e_machine}")
    version = header.e_ident.EI_ABIVERSION + 2
    if not 3 <= version <= NEWEST_VERSION:
        raise MalformedError(f"it has a code object of version {version}; versions 3 to {NEWEST_VERSION} can be read")
    image.region.part(header.e_shoff, header.e_shnum * 64, "a code object's section table")
    notes = tuple(_metadata_notes(image))
    flags = header.e_flags
    if (processor := PROCESSORS.get(flags & 0xFF)) is None:
        target = _stated_target(notes, flags & 0xFF)
    else:
        target = _flagged_target(processor, flags, version)
    if not notes and any(symbol.name.endswith(".kd") for symbol in image.linking().defined):
        raise MalformedError("a code object has kernels and no metadata")
    return CodeObject(target, version, notes)


@lru_cache(maxsize=256)
def _flagged_target(processor: str, flags: int, version: int) -> Target:
    if version == 3:  # a bit each, so there is no "either"; a clear bit also stands for "not supported"
        return Target(processor, sramecc=bool(flags & 0x200) or None, xnack=bool(flags & 0x100) or None)
    return Target(processor, sramecc=_MODES.get(flags >> 10 & 3), xnack=_MODES.get(flags >> 8 & 3))


def _metadata_notes(image: Image) -> Iterator[Region]:
    region = image.region
    tables = [
        region.part(segment.p_offset, segment.p_filesz, "notes")
        for segment in image.segments
        if segment.p_type == PT_NOTE
    ]
    if not image.segments:  # not linked yet
        tables = [image.contents(section, name) for name, section in image.sections(".note".__eq__)]
    if sum(table.size for table in tables) > region.size:
        raise MalformedError("a code object's notes overlap")
    seen = 0
    for table in tables:
        offset = 0
        while offset + 12 <= table.size:
            if (seen := seen + 1) > MAX_NOTES:
                raise MalformedError(f"a code object has more notes than the limit of {MAX_NOTES}")
            name_size, size, kind = table.unpack("<III", offset, "a note")
            start = offset + 12 + name_size + -name_size % 4
            note = table.part(start, size, "a note")
            if kind == _METADATA_NOTE and table.peek(offset + 12, 7) == b"AMDGPU\0":
                yield note
            offset = start + size + -size % 4


def _kernel_count(reader: Any) -> int:
    count: int = reader.read_array_header() if _seek(reader, "amdhsa.kernels") else 0
    if count > MAX_KERNELS:
        raise MalformedError(f"a code object has more kernels than the limit of {MAX_KERNELS}")
    return count


def _seek(reader: Any, wanted: str) -> bool:
    for _ in range(reader.read_map_header()):
        if reader.unpack() == wanted:
            return True
        reader.skip()
    return False


def _stated_target(notes: tuple[Region, ...], number: int) -> Target:
    """A processor newer than our table still names itself in the metadata."""
    for note in notes:
        with unpacking(note, "a code object's metadata") as reader:
            if _seek(reader, "amdhsa.target"):
                return parse_target(str(reader.unpack()))
    raise MalformedError(f"it has code for the unknown processor {number:#x}")
