"""A card's autograd thread takes the GIL after `backward()` has returned, to drop the graph.

If Python has begun to exit by then, the process aborts. That needs a busy machine, which the emulator makes.
"""

import time
from contextlib import suppress
from pathlib import Path

_PATIENCE_SECONDS = 5


def _any_is_running() -> bool:
    # Reading gives up the GIL, so a thread that waits for it counts as running.
    for task in Path("/proc/self/task").glob("*/stat"):
        with suppress(OSError):
            name, _, rest = task.read_bytes().rpartition(b") ")
            if b"(pt_autograd" in name and not rest.startswith(b"S"):
                return True
    return False


def wait_until_idle() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _any_is_running() and time.monotonic() < deadline:
        time.sleep(0.001)
