"""Whether two cards' dwords differ by more than their marks allow."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from gfxforge.extensions.widths.launches import WrittenBuffer

POISON = (0x7FF77FF7).to_bytes(4, "little")
ANYTHING = 0x7F800000
BYTES, ATOMIC, SITE_SHIFT = 0xF, 0x10, 8
CHUNK = 256
# For results that are made from another launch's, whose errors the marks do not hold.
COARSE_BOUNDS, COARSE_SHARE = 64, 2**-8


class Form(IntEnum):
    EXACT = 0
    ADDRESS = 1
    INDEX = 2
    SINGLE = 3
    DOUBLE = 4
    HALF = 5
    PACKED = 6


@dataclass(frozen=True)
class _Format:
    code: str  # struct's; "b" is bf16
    last_place: float
    least: float  # below this a card may flush to zero

    def read(self, data: bytes) -> tuple[float, ...]:
        if self.code == "b":
            return struct.unpack("<2f", b"\0\0" + data[:2] + b"\0\0" + data[2:])
        return struct.unpack("<2e" if self.code == "e" else f"<{self.code}", data)


_SINGLE, _DOUBLE = _Format("f", 2**-23, 2**-126), _Format("d", 2**-52, 2**-1022)
_HALF, _BFLOAT = _Format("e", 2**-10, 2**-24), _Format("b", 2**-7, 2**-126)
# The last of PACKED's is for floats that were made into keys, which sort as integers.
_FORMATS = {
    Form.INDEX: [_SINGLE],
    Form.SINGLE: [_SINGLE],
    Form.DOUBLE: [_DOUBLE],
    Form.HALF: [_HALF],
    Form.PACKED: [_BFLOAT, _HALF, _Format("f", 2**-10, 2**-126)],
}


@dataclass(frozen=True)
class Side:
    """One card's buffer."""

    contents: WrittenBuffer

    @cached_property
    def marks(self) -> memoryview:
        return memoryview(self.contents.marks).cast("I")

    @cached_property
    def writers(self) -> memoryview:
        return memoryview(self.contents.writers).cast("I")

    @cached_property
    def written(self) -> bytes:
        """1 for each byte that the launch wrote, and otherwise 0."""
        flags, masks = bytearray(len(self.contents.writers)), self.contents.writers[::4]
        for byte in range(4):
            flags[byte::4] = masks.translate(bytes(mask >> byte & 1 for mask in range(256)))
        return bytes(flags)

    @cached_property
    def largest(self) -> float:
        return max(
            (abs(x) for index in range(len(self.marks)) for x in self.reals(index) if math.isfinite(x)), default=0
        )

    @cached_property
    def is_exact(self) -> bool:
        return all(mark < 8 for mark in self.marks)

    @cached_property
    def is_bounded(self) -> bool:
        return max(self.marks) < ANYTHING

    def dword(self, index: int, count: int = 1) -> bytes:
        return self.contents.values[4 * index : 4 * (index + count)]

    def integer(self, index: int) -> int:
        return int.from_bytes(self.dword(index), "little", signed=True)

    def form(self, index: int) -> Form:
        return Form(self.marks[index] & 7)

    def bound(self, index: int) -> float:
        return float(struct.unpack("<f", struct.pack("<I", self.marks[index] & ~15))[0])

    def reals(self, index: int, form: Form | None = None) -> tuple[float, ...]:
        """Empty unless it is known which floats the dword holds."""
        form = self.form(index) if form is None else form
        data = self.dword(index & ~1, 2) if form == Form.DOUBLE else self.dword(index)
        known = form in _FORMATS and form != Form.PACKED and (form != Form.DOUBLE or len(data) == 8)
        return _FORMATS[form][0].read(data) if known else ()


def unwritten(size: int) -> Side:
    dwords = (size + 3) // 4
    return Side(WrittenBuffer(POISON * dwords, bytes(4 * dwords), bytes(4 * dwords)))


def unexplained(one: Side, other: Side, *, wandered: bool, coarse: bool) -> Iterator[int]:
    """The dwords that differ for no reason that we know."""
    first, second = one.contents.values, other.contents.values
    singles = [memoryview(part).cast("f") for part in (first, second, one.contents.marks, other.contents.marks)]
    for start in range(0, len(first), CHUNK):
        if first[start : start + CHUNK] != second[start : start + CHUNK]:
            for index in range(start // 4, min(start + CHUNK, len(first)) // 4):
                # The commonest case, quickly. A mark that is read as a float is its bound.
                a, b, ours, theirs = (part[index] for part in singles)
                if one.marks[index] & 7 == Form.SINGLE and abs(a - b) <= ours + theirs:
                    continue
                if one.dword(index) != other.dword(index) and not _is_explained(one, other, index, wandered, coarse):
                    yield index


def _is_explained(one: Side, other: Side, index: int, wandered: bool, coarse: bool) -> bool:
    writers = one.writers[index], other.writers[index]
    if any(side.marks[index] >= ANYTHING or side.form(index) == Form.ADDRESS for side in (one, other)):
        return True
    if wandered and (not all(writers) or (writers[0] | writers[1]) & ATOMIC):
        return True
    # Of a dword that both wrote, a byte that only one did is padding. So is one that was copied from unwritten memory.
    written = (writers[0] & writers[1] if all(writers) else writers[0] | writers[1]) & BYTES
    a, b = one.dword(index), other.dword(index)
    b = bytes(b[byte] if written >> byte & 1 else a[byte] for byte in range(4)) if written != BYTES else b
    if all(
        a[byte] == b[byte] or (writers[0] and a[byte] == POISON[byte]) or (writers[1] and b[byte] == POISON[byte])
        for byte in range(4)
    ):
        return True
    # Two zeros compare equal, so which of them a maximum keeps depends on its order.
    if {a, b} == {bytes(4), b"\0\0\0\x80"} and Form.DOUBLE not in (one.form(index), other.form(index)):
        return True
    allowed = allowance(one, other, index, coarse)
    forms = {one.form(index), other.form(index)}
    return any(_agree(one, other, index, form, b, allowed) for form in forms if form in _FORMATS)


def allowance(one: Side, other: Side, index: int, coarse: bool = False) -> float:
    """Each is within its bound of the true value. The factor is for functions that cards approximate apart."""
    bounds = 2 * (one.bound(index) + other.bound(index))
    return COARSE_BOUNDS * bounds + COARSE_SHARE * one.largest if coarse else bounds


def _agree(one: Side, other: Side, index: int, form: Form, theirs: bytes, allowed: float) -> bool:
    if form == Form.DOUBLE:
        pairs = [(one.dword(start, 2), other.dword(start, 2)) for start in _starts(one, other, index)]
    else:
        pairs = [(one.dword(index), theirs)]
    # Rounding by adding a large constant leaves small integers, which are then packed.
    if form == Form.PACKED and allowed >= 1 and all((x - y + 1) % 256 <= 2 for x, y in zip(*pairs[0], strict=True)):
        return True
    return any(
        all(_is_close(x, y, allowed, kind) for x, y in zip(kind.read(a), kind.read(b), strict=True))
        for kind in _FORMATS[form]
        for a, b in pairs
    )


def _starts(one: Side, other: Side, index: int) -> list[int]:
    """Where the double that has this dword starts, if anywhere. A packed structure may have one at an odd dword."""
    starts = [start for start in (index & ~1, index - 1 + index % 2) if 0 <= start < len(one.marks) - 1]
    whole = [at for at in starts if any(side.form(at) == side.form(at + 1) == Form.DOUBLE for side in (one, other))]
    return (whole or starts)[:1]


def _is_close(x: float, y: float, allowed: float, kind: _Format) -> bool:
    if not (math.isfinite(x) and math.isfinite(y)):
        return x == y or (math.isnan(x) and math.isnan(y))
    return abs(x - y) <= allowed + kind.last_place * max(abs(x), abs(y)) + kind.least
