"""Shows the open steps: as a bar on a terminal, and elsewhere as a line each half minute."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from gfxforge.cli import output
from gfxforge.core.progress import BYTES, Step, log, open_steps
from gfxforge.core.space import amount
from gfxforge.net.urls import redact

QUIET_SECONDS = 2.0  # before a terminal shows a step that was not announced
FIRST_LINE_SECONDS = 10.0
LINE_SECONDS = 30.0
_TICK_SECONDS = 0.25
_BAR = 20


def describe(steps: Sequence[Step], now: float, *, bar: bool = False) -> str:
    """Such as `building 2 of 9 packages > building gfx-hipcc 40 of 77 (3:05)`."""
    parts: list[str] = []
    for current in steps:
        current.refresh()
    # That a program is running adds nothing to a step that says what it is on.
    if steps[1:] and steps[-2].item and not steps[-1].total:
        steps = steps[:-1]
    for current in steps:
        # Threads open steps side by side. The first of a kind, and the last, stand for the rest.
        if len(parts) < 2 or current is steps[-1]:
            parts.append(" ".join(filter(None, [current.description + ":" * bool(_count(current)), _count(current)])))
            parts[-1] += f", on {current.item}" if current.item else ""
    minutes, seconds = divmod(int(now - steps[0].began), 60)
    text = " > ".join(parts)
    if not bar:
        return f"{text} ({minutes}:{seconds:02} so far)"
    if measured := [current for current in steps if current.total]:
        filled = min(_BAR, _BAR * measured[-1].done // (measured[-1].total or 1))
        cells = "#" * filled + "-" * (_BAR - filled)
    else:
        cells = ("-" * (int(now / _TICK_SECONDS) % (_BAR - 2)) + "<#>").ljust(_BAR, "-")
    return f"[{cells}] {minutes}:{seconds:02} {text}"


def _count(current: Step) -> str:
    if current.unit == "%":
        return f"{current.done}%"
    figures = [current.done, current.total] if current.total else [current.done] if current.done else []
    if current.unit == BYTES:
        return " of ".join(map(amount, figures))
    return f"{' of '.join(f'{figure:,}' for figure in figures)} {current.unit}".rstrip() if figures else ""


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        output.aside(f"warning: {record.getMessage()}" if record.levelno >= logging.WARNING else record.getMessage())


def _draw(now: float) -> None:
    steps = [current for current in open_steps() if not current.quiet or now - current.began >= QUIET_SECONDS]
    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    line = redact(describe(steps[1:] or steps, now, bar=True)) if steps else ""
    output.status_line("".join(filter(str.isprintable, line))[: width - 1])


def _watch(ended: threading.Event) -> None:
    terminal, last_line = sys.stderr.isatty() and os.environ.get("TERM") != "dumb", 0.0
    with suppress(OSError, ValueError):  # a closed stderr is for the command's own printing to report
        while not ended.wait(_TICK_SECONDS):
            now = time.monotonic()
            if terminal:
                _draw(now)
            elif steps := open_steps():
                pause = LINE_SECONDS if output.last_printed() <= last_line else FIRST_LINE_SECONDS
                if now - output.last_printed() >= pause:
                    output.aside("  " + describe(steps[1:] or steps, now))
                    last_line = output.last_printed()


@contextmanager
def shown() -> Iterator[None]:
    """The outermost step is the command itself, which is named only while it has no other."""
    log.setLevel(logging.INFO)
    log.addHandler(_Lines())
    log.propagate = False
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=[ended], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        output.status_line("")
