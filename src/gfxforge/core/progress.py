"""How jobs tell of long work. They log, and keep their steps current; `gfxforge.cli.output` shows both."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("gfxforge")

BYTES = "bytes"

_TAIL_BYTES = 16384
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_COUNT = re.compile(r"\[ *(\d+)/(\d+)\]|\[ *(\d+)%\]")  # ninja's; make's and pytest's
_open: list["Step"] = []
_counting = Lock()


@dataclass(eq=False)
class Step:
    description: str
    total: int | None = None
    unit: str = ""
    quiet: bool = False
    done: int = 0
    item: str = ""  # what it is on
    log_file: Path | None = None  # another program's, which says both
    measure: Callable[[], int] | None = None  # for work that another program does, and does not tell of
    began: float = field(default_factory=time.monotonic)

    def advance(self, count: int = 1) -> None:
        with _counting:
            self.done += count

    def refresh(self) -> None:
        if measure := self.measure:
            with suppress(OSError):
                self.done = measure()
        if not self.log_file:
            return
        with suppress(OSError), self.log_file.open("rb") as file:
            file.seek(max(0, self.log_file.stat().st_size - _TAIL_BYTES))
            text = _ESCAPE.sub("", file.read().decode(errors="replace"))
            # Only the count is shown: the rest of a line may hold a secret, or a user's terminal codes.
            if counts := _COUNT.findall(text):
                done, total, percent = counts[-1]
                self.done, self.total, self.unit = int(done or percent), int(total or 100), "%" if percent else ""


@contextmanager
def step(
    description: str,
    total: int | None = None,
    unit: str = "",
    *,
    quiet: bool = False,
    log_file: Path | None = None,
    measure: Callable[[], int] | None = None,
) -> Iterator[Step]:
    """Work that may take a while. A `quiet` step is not announced, and is shown only if it does."""
    if not quiet:
        log.info(description)
    current = Step(description, total, unit, quiet, log_file=log_file, measure=measure)
    _open.append(current)
    try:
        yield current
    finally:
        _open.remove(current)


def claim_count(total: int) -> Step | None:
    """The innermost step, if it counts nothing yet. The caller now counts its `total` items there."""
    if current := next((last for last in _open[-1:] if not last.quiet and last.total is None), None):
        current.total = total
    return current


def counted(description: str, items: Sequence[T], unit: str = "") -> Iterator[T]:
    """`items`, as a quiet step that counts them."""
    with step(description, len(items), unit, quiet=True) as current:
        for item in items:
            yield item
            current.advance()


@contextmanager
def paused() -> Iterator[None]:
    """Shows nothing while another program has the terminal."""
    with step("", quiet=True):
        yield


def open_steps() -> list[Step]:
    """The outermost first."""
    steps = list(_open)
    return steps if all(current.description for current in steps) else []
