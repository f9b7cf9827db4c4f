"""The one place that prints. Results go to stdout; progress and errors to stderr."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from gfxforge.core.errors import GfxforgeError
from gfxforge.core.findings import Finding
from gfxforge.core.progress import log

if TYPE_CHECKING:
    from rich.status import Status


def say(text: str = "", end: str = "\n") -> None:
    print(text, end=end, flush=True)


def aside(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def as_json(document: dict[str, Any]) -> None:
    say(json.dumps(document, indent=2))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def findings(found: Iterable[Finding], write: Callable[[str], None] = say) -> None:
    for finding in found:
        write(_with_fix(f"{finding.severity} [{finding.code}]: {finding.message}", finding.fix))


def error(problem: GfxforgeError) -> None:
    aside(_with_fix(f"error: {problem.message}", problem.fix))


def _with_fix(head: str, fix: str) -> str:
    return "\n".join([head, *(f"  {line}" for line in fix.splitlines())])


class _Progress(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[str] = []
        self.spinner: Status | None = None

    def emit(self, record: logging.LogRecord) -> None:
        text, step = record.getMessage(), getattr(record, "step", None)
        if self.spinner:
            self.spinner.stop()
        if step == "end":
            self.steps.remove(text)
        else:
            aside(f"warning: {text}" if record.levelno >= logging.WARNING else text)
            self.steps += [text] if step else []
        if self.steps and sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            self.spinner = Console(stderr=True).status(Text(self.steps[-1]))
            self.spinner.start()


def show_progress() -> None:
    log.setLevel(logging.INFO)
    log.addHandler(_Progress())
    log.propagate = False
