"""What the emulator recorded of one card's launches."""

import json
import math
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from gfxforge.core.errors import NotValidatedError
from gfxforge.validate.sanitizer.findings import Place

FOLDER = "GFXFORGE_EMULATOR_LAUNCHES"
VERSION = 2


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")


class Buffer(_Record):
    """An allocation or a variable that a launch could reach."""

    name: str  # by how it is reached
    base: int
    size: int
    is_variable: bool
    digest: int | None  # of what it held before the launch, with each pointer as a place in `targets` and an offset
    targets: list[int]  # the buffers that it points to
    extent: int  # a digest of which dwords the launch accessed
    division: int  # of the lowest workgroup that accessed each
    seen: int  # of what they held
    is_input: bool
    is_read_back: bool  # the launch read what it had itself written
    is_scattered: bool  # where a write went depended on the order of atomics, or on rounding
    offset: int | None = None  # of its contents in the run's memory file, if it was written
    final_digest: int | None = None


_Bytes = Annotated[int, BeforeValidator(lambda digits: int.from_bytes(bytes.fromhex(digits), "little"))]


class Arguments(_Record):
    values: _Bytes
    used: _Bytes  # a mask
    pointers: dict[int, int]  # by their offsets, to the launch's buffers


class Launch(_Record):
    process: int
    test: str
    kernel: str
    variant: int  # among the kernels of that name in the test
    lanes: int
    grid: tuple[int, int, int]
    workgroup: tuple[int, int, int]
    remainder: tuple[int, int, int]
    arguments: Arguments
    obstacle: str  # why it was not followed, if it was not
    has_wandered: bool  # it took a branch that the order of atomics or rounding could have turned
    has_teamwork: bool  # its lanes passed values to each other, or voted
    consumed: list[int]  # the bases of earlier launches' results which it was the first other kernel to read
    buffers: list[Buffer]
    sites: list[Place]  # its stores, in the order in which they first ran

    @property
    def counts(self) -> tuple[int, ...]:
        """Of its workgroups; and of its waves and threads, in one and in all."""
        workgroups, threads = math.prod(self.grid), math.prod(self.workgroup)
        waves = -(-threads // self.lanes)
        return workgroups, waves, workgroups * waves, threads, workgroups * threads

    @property
    def identity(self) -> tuple[str, str, int]:
        return self.test, self.kernel, self.variant

    @cached_property
    def family(self) -> tuple[str, str]:
        """The same for a template whose numbers, such as a width, are other."""
        return self.test, re.sub(r"(?<=[<) ])\d+", "", self.kernel)

    @cached_property
    def shape(self) -> tuple[object, ...]:
        """Triton's programs mean the same on any number of lanes."""
        is_triton = any(frame.file.endswith(".py") for site in self.sites for frame in site.frames)
        return (self.grid,) if is_triton else (self.grid, self.workgroup, self.remainder)


@dataclass(frozen=True)
class WrittenBuffer:
    """A buffer after a launch. Each part has four bytes for each of its dwords."""

    values: bytes
    marks: bytes  # how far each may rightly differ: see emulator/isa/src/widths/marks.h
    writers: bytes  # see emulator/isa/src/widths/record.h


@dataclass(frozen=True)
class Run:
    gfx: str
    lanes: int
    folder: Path

    def start(self) -> dict[str, str]:
        """Forgets any earlier attempt, and gives the variables under which launches are recorded."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        return {FOLDER: str(self.folder)}

    def launches(self) -> list[Launch]:
        file = self.folder / "launches.jsonl"
        launches = []
        for line in file.read_bytes().splitlines() if file.exists() else ():
            try:
                record = json.loads(line)
            except ValueError:  # a process was killed as it wrote
                continue
            if record["version"] != VERSION:
                raise NotValidatedError(
                    "the launches were recorded by another version's emulator.", "Install this gfxforge's emulator."
                )
            launches.append(Launch.model_validate(record))
        return launches

    def contents(self, buffer: Buffer) -> WrittenBuffer | None:
        """None if the launch did not write it."""
        if buffer.offset is None:
            return None
        length = (buffer.size + 3) // 4 * 4
        with (self.folder / "memory").open("rb") as file:
            file.seek(buffer.offset)
            return WrittenBuffer(file.read(length), file.read(length), file.read(length))
