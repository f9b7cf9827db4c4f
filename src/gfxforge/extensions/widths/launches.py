"""What the emulator recorded of one card's launches."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from gfxforge.core.errors import NotValidatedError
from gfxforge.validate.sanitizer.findings import Place

FOLDER = "GFXFORGE_EMULATOR_LAUNCHES"
VERSION = 1


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")


class Buffer(_Record):
    """An allocation or a variable that a launch could reach."""

    name: str  # by how it is reached, which is the same on every card
    base: int
    size: int
    digest: int  # of what it held before the launch, with each pointer as a name and an offset
    is_input: bool
    is_read_back: bool  # the launch read what it had itself written
    is_scattered: bool  # where a write went depended on the order of atomics, or on rounding
    offset: int | None = None  # of its contents in the run's memory file, if it was written
    final_digest: int | None = None


class Launch(_Record):
    process: int
    test: str
    kernel: str
    variant: int  # among the kernels of that name in the test
    lanes: int
    grid: tuple[int, int, int]
    workgroup: tuple[int, int, int]
    remainder: tuple[int, int, int]
    arguments: int  # a digest
    obstacle: str  # why it was not followed, if it was not
    has_wandered: bool  # it took a branch that the order of atomics or rounding could have turned
    consumed: list[int]  # the bases of earlier launches' results which it was the first other kernel to read
    buffers: list[Buffer]
    sites: list[Place]  # its stores, in the order in which they first ran

    @property
    def by_name(self) -> dict[str, Buffer]:
        return {buffer.name: buffer for buffer in self.buffers}

    @property
    def waves_of_workgroup(self) -> int:
        x, y, z = self.workgroup
        return -(-x * y * z // self.lanes)

    @property
    def waves(self) -> int:
        x, y, z = self.grid
        return x * y * z * self.waves_of_workgroup

    @property
    def call(self) -> tuple[object, ...]:
        """What must be the same for two launches to be one. Triton's programs mean the same on any number of lanes."""
        is_triton = any(frame.file.endswith(".py") for site in self.sites for frame in site.frames)
        shape = None if is_triton else (self.workgroup, self.remainder)
        return self.test, self.kernel, self.variant, self.grid, shape, self.arguments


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
            if record["version"] > VERSION:
                raise NotValidatedError("the emulator's record of launches is in a newer format.", "Upgrade gfxforge.")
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
