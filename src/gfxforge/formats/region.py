"""Bounded reading of a file's bytes, and bounded decompression."""

import os
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgpack
import zstandard

MAX_TABLE_BYTES = 64 * 2**20
MAX_EXPANSION = 400
FREE_EXPANSION_BYTES = 256 * 2**20
MAX_RECORD_BYTES = 8 * 2**20
MAX_VALUES = 2**20

# zstandard cannot cap its output, and a kilobyte of input expands to 32 MiB at most.
_FEED_BYTES = 1024


class MalformedError(Exception):
    """Input that is damaged, past a limit, or in a format that we do not know."""


@dataclass(frozen=True)
class Region:
    """Part of an open file. It is read piecemeal: a mapping would count against a memory cap."""

    descriptor: int
    start: int
    size: int

    def part(self, offset: int, size: int, what: str) -> "Region":
        if offset < 0 or size < 0 or offset + size > self.size:
            raise MalformedError(f"{what} lies past the end ({size} bytes at {offset}, of {self.size})")
        return Region(self.descriptor, self.start + offset, size)

    def after(self, offset: int, what: str) -> "Region":
        return self.part(offset, max(self.size - offset, 0), what)

    def read(self, offset: int, size: int, what: str) -> bytes:
        start = self.part(offset, size, what).start
        if size > MAX_TABLE_BYTES:
            raise MalformedError(f"{what} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        data = os.pread(self.descriptor, size, start)
        if len(data) < size:
            raise MalformedError(f"the file shrank while {what} was read")
        return data

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes."""
        return self.read(offset, min(size, self.size - offset), "data") if offset < self.size else b""

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))


@contextmanager
def opened(path: Path | str) -> Iterator[Region]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a FIFO must not make us wait
    try:
        yield Region(descriptor, 0, os.fstat(descriptor).st_size)
    finally:
        os.close(descriptor)


@contextmanager
def spooled(chunks: Iterator[bytes]) -> Iterator[Region]:
    """`chunks` in a temporary file that has no name."""
    with tempfile.TemporaryFile() as file:
        for chunk in chunks:
            file.write(chunk)
        file.flush()
        yield Region(file.fileno(), 0, file.tell())


class Allowance:
    """How much one input may still expand to. Nested containers draw on the same allowance."""

    def __init__(self, input_bytes: int) -> None:
        self.limit = self.left = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * input_bytes)

    def spend(self, size: int) -> None:
        if size > self.left:
            raise MalformedError(
                f"it expands past the limit of {self.limit >> 20} MiB ({MAX_EXPANSION} times its size, "
                f"or {FREE_EXPANSION_BYTES >> 20} MiB), as a decompression bomb would"
            )
        self.left -= size


@contextmanager
def expanded(
    source: Region, method: Literal["zlib", "zstd"], size: int, allowance: Allowance
) -> Iterator[tuple[Region, int]]:
    """The `size` bytes that the stream at the start of `source` holds, and that stream's length."""
    allowance.spend(size)
    decoder: Any = zlib.decompressobj() if method == "zlib" else zstandard.ZstdDecompressor().decompressobj()
    consumed = 0

    def chunks() -> Iterator[bytes]:
        nonlocal consumed
        produced = 0
        while not decoder.eof:
            if not (feed := source.peek(consumed, _FEED_BYTES)):
                raise MalformedError("its compressed data is cut short")
            try:
                chunk = decoder.decompress(feed)
            except (zlib.error, zstandard.ZstdError) as error:
                raise MalformedError(f"its compressed data is damaged ({error})") from None
            consumed += len(feed) - len(decoder.unused_data)
            produced += len(chunk)
            if produced > size or (decoder.eof and produced < size):
                raise MalformedError(f"its compressed data does not hold the {size} bytes that it states")
            yield chunk

    with spooled(chunks()) as region:
        yield region, consumed


class _Stream:
    def __init__(self, region: Region) -> None:
        self.region, self.position = region, 0

    def read(self, size: int) -> bytes:
        data = self.region.peek(self.position, size)
        self.position += len(data)
        return data


@contextmanager
def unpacking(region: Region, what: str, max_items: int = 256) -> Iterator[Any]:
    """A MessagePack reader of `region`. A value of the wrong shape, met in the block, is malformed input too."""
    left = MAX_VALUES

    def counted(container: Any) -> Any:
        nonlocal left
        left -= len(container) + 1  # one byte of input can make a hundred in memory
        if left < 0:
            raise ValueError(f"more values than the limit of {MAX_VALUES}")
        return container

    try:
        yield msgpack.Unpacker(
            _Stream(region),
            read_size=2**16,
            max_buffer_size=MAX_RECORD_BYTES,
            max_array_len=max_items,
            max_map_len=max_items,
            max_ext_len=0,
            object_hook=counted,
            list_hook=counted,
            unicode_errors="replace",
        )
    except (msgpack.UnpackException, ValueError, TypeError, LookupError, AttributeError, MemoryError) as error:
        raise MalformedError(f"{what} is damaged ({type(error).__name__}: {str(error)[:80]})") from None
