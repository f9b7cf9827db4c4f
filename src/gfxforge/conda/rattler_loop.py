"""Waiting for py-rattler's coroutines without a crash at exit."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class _Loop(asyncio.SelectorEventLoop):
    """py-rattler hands over a result from a thread of its own, which lets go of the GIL as it wakes the loop.

    If the process ends before that thread has had the GIL back, it dies of SIGSEGV. So closing waits for it.
    """

    def __init__(self) -> None:
        self._handing_over = threading.RLock()
        super().__init__()

    def call_soon_threadsafe(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        with self._handing_over:
            return super().call_soon_threadsafe(*arguments, **options)

    def close(self) -> None:
        with self._handing_over:
            super().close()


def run(work: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(work)
