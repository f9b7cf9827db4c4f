"""What the emulator found wrong with a kernel, at one site."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from gfxforge.core.findings import Finding

WIDTH_DIFFERENCE = "width-difference"
# The sanitizer's kinds of finding, and that of `check`'s comparison.
FIXES = {
    "lds-race": "Put a __syncthreads() between the two accesses, or make both atomic.",
    "global-race": "Make both accesses atomic, or order them: within a workgroup by __syncthreads(), and between "
    "workgroups by __threadfence() and then an atomic flag.",
    "stream-race": "Put both on one stream, or make the second wait for an event recorded after the first.",
    "same-value-race": "",
    "uninitialised-read": "Write the memory before it is read: a new allocation and the LDS hold old data.",
    "lds-out-of-range": "Check the index, and the bytes of dynamic LDS that the launch asks for.",
    "array-overrun": "Check the index against the size that the array is declared with.",
    "host-race": "Synchronise the stream, an event or the device before the host touches the memory.",
    "inactive-lane": "Keep the lane that is read active, or use the result only where that lane is.",
    "missing-wait": "Put an s_waitcnt that covers the load between it and the use.",
    "uneven-barrier": "Move the __syncthreads() out of the branch, so that every wave reaches the same one.",
    WIDTH_DIFFERENCE: "Look above that line for a 32 or a 64 that stands for warpSize, a lane mask in 32 bits, or a "
    "shuffle with no width.",
}


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")


class Frame(_Record):
    file: str
    line: int
    function: str
    library: bool  # in a header of the compiler, ROCm, PyTorch or Triton


class Place(_Record):
    action: str
    kernel: str  # empty for a copy, or for one of PyTorch's operators
    actor: str
    frames: list[Frame]  # the innermost first, then what it was inlined into

    @property
    def own_frame(self) -> Frame | None:
        return min(self.frames, key=lambda frame: frame.library, default=None)


class KernelFinding(_Record):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    kind: str
    severity: Literal["note", "error", "fault"]
    message: str
    details: str = Field(alias="text")  # the message with its places
    places: list[Place]
    count: int
    test: str = ""  # the first that met it
    suppressed: str | None = None  # the reason

    @property
    def note(self) -> bool:
        return self.severity == "note"

    @property
    def fault(self) -> bool:
        """It stopped the kernel or the call, with or without the sanitizer."""
        return self.severity == "fault"

    @property
    def unsupported(self) -> bool:
        """A fault that shows what the emulator lacks, and nothing wrong with the program."""
        return self.kind == "unsupported"

    @property
    def fails(self) -> bool:
        return not self.note and self.suppressed is None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kernel(self) -> str:
        return next((place.kernel for place in self.places if place.kernel), "")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def file(self) -> str | None:
        return self._frame.file if self._frame else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def line(self) -> int | None:
        return self._frame.line if self._frame else None

    @property
    def _frame(self) -> Frame | None:
        return next(filter(None, (place.own_frame for place in self.places)), None)

    def text(self) -> str:
        times = "once" if self.count == 1 else f"{self.count} times"
        lines = [self.details, f"  {times}, first in {self.test}" if self.test else f"  {times}"]
        return "\n".join(lines if self.suppressed is None else [*lines, f"  suppressed: {self.suppressed}"])

    def as_printed(self) -> str:
        """A fault, in the words in which its process printed it."""
        return f"gfxforge emulator: {self.kind}: {self.details}"

    def as_finding(self) -> Finding:
        if not self.fails:
            return Finding.note(self.kind, self.text())
        return Finding.error(self.kind, self.text(), FIXES.get(self.kind, ""))

    def to_json(self) -> dict[str, object]:
        return self.model_dump(mode="json")
