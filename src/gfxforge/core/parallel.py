"""Work in several threads that the first failure, or an interrupt, ends at once."""

import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from gfxforge.core.progress import claim_count

T = TypeVar("T")
R = TypeVar("R")

_this_thread = threading.local()


class _CancelledError(Exception):
    pass


def stop_if_cancelled() -> None:
    """Long work calls this now and then. It raises once nobody waits for the result."""
    if (cancelled := getattr(_this_thread, "cancelled", None)) and cancelled.is_set():
        raise _CancelledError


def in_parallel(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """The results, in order. ThreadPoolExecutor would wait for a stalled download, even at exit."""
    waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
    finished: queue.SimpleQueue[tuple[int, Any, BaseException | None]] = queue.SimpleQueue()
    cancelled, counter = threading.Event(), claim_count(len(items))
    for position in range(len(items)):
        waiting.put(position)

    def serve() -> None:
        _this_thread.cancelled = cancelled
        with suppress(queue.Empty):
            while not cancelled.is_set():
                position = waiting.get_nowait()
                try:
                    finished.put((position, work(items[position]), None))
                except BaseException as error:
                    finished.put((position, None, error))

    results: dict[int, R] = {}
    try:
        for _ in range(min(threads, len(items))):
            threading.Thread(target=serve, daemon=True).start()
        while len(results) < len(items):
            # The kernel may hand a signal to another thread, and Python acts on it only when this one wakes.
            with suppress(queue.Empty):
                position, result, failure = finished.get(timeout=0.2)
                if failure:
                    raise failure
                results[position] = result
                if counter:
                    counter.advance()
    finally:
        cancelled.set()
    return [results[position] for position in range(len(items))]
