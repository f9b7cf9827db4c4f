"""The one place that prints. Results go to stdout; progress and errors to stderr."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from gfxforge.core.errors import GfxforgeError
from gfxforge.core.findings import Finding
from gfxforge.net.urls import redact

_printing = threading.RLock()
_status = ""
_last_printed = time.monotonic()


def say(text: str = "", end: str = "\n") -> None:
    _print(text + end, sys.stdout)


def aside(text: str) -> None:
    _print(redact(text) + "\n", sys.stderr)


def status_line(text: str) -> None:
    """The terminal's last line, until anything else is printed."""
    global _status
    with _printing:
        if text != _status:
            _status = text
            print(f"\r\x1b[K{text}\r", end="", file=sys.stderr, flush=True)


def last_printed() -> float:
    return _last_printed


def _print(text: str, stream: TextIO) -> None:
    global _last_printed
    with _printing:
        status_line("")
        print(text, end="", file=stream, flush=True)
        _last_printed = time.monotonic()


def as_json(document: dict[str, Any]) -> None:
    say(json.dumps(document, indent=2))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def findings(found: Iterable[Finding], write: Callable[[str], None] = say) -> None:
    for finding in found:
        write(redact(_with_fix(f"{finding.severity} [{finding.code}]: {finding.message}", finding.fix)))


def error(problem: GfxforgeError) -> None:
    aside(_with_fix(f"error: {problem.message}", problem.fix))


def _with_fix(head: str, fix: str) -> str:
    return "\n".join([head, *(f"  {line}" for line in fix.splitlines())])
