"""How jobs tell of long work. They log; `gfxforge.cli.output` decides what that looks like."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("gfxforge")


@contextmanager
def step(description: str) -> Iterator[None]:
    """Work that takes a while: a spinner on a terminal, a plain line in a log."""
    log.info(description, extra={"step": "begin"})
    try:
        yield
    finally:
        log.info(description, extra={"step": "end"})
