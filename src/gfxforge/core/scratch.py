"""Temporary files and folders. Each names its process, so that the next run can clear those of a killed one."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

# Whether a process of another node still runs cannot be told from here.
ABANDONED_AFTER_SECONDS = 2 * 24 * 3600

_NAME = re.compile(r"\.gfx-(?P<node>[0-9a-f]{8})-(?P<pid>\d{1,7})-[0-9a-f]{8}\.partial")
_in_use: set[Path] = set()


@contextmanager
def scratch_name(parent: Path) -> Iterator[Path]:
    """An unused name in `parent`. Whatever has that name at the end is removed."""
    clear_abandoned(parent)
    path = parent / f".gfx-{_node()}-{os.getpid()}-{uuid.uuid4().hex[:8]}.partial"
    _in_use.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _in_use.discard(path)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder in `parent`, or else a private one among the system's temporary files."""
    with scratch_name(parent or Path(tempfile.gettempdir())) as folder:
        folder.mkdir(0o777 if parent else 0o700)
        yield folder


def is_scratch(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def clear_abandoned(parent: Path) -> None:
    with suppress(OSError):
        for name in os.listdir(parent):  # noqa: PTH208 (a Path for each name takes ten times as long)
            if name.endswith(".partial") and (owner := _NAME.fullmatch(name)):
                with suppress(OSError):
                    if owner["node"] == _node():
                        abandoned = not _is_running(int(owner["pid"]))
                    else:
                        abandoned = time.time() - (parent / name).lstat().st_mtime > ABANDONED_AFTER_SECONDS
                    if abandoned:
                        _remove(parent / name)


@cache
def _node() -> str:
    """Stands for the processes whose numbers mean the same as ours: those of this host and container."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return hashlib.sha256(f"{os.uname().nodename} {namespace}".encode()).hexdigest()[:8]


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    with suppress(OSError):
        return not Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


@atexit.register
def _remove_ours() -> None:
    """Threads that an interrupt has left behind never reach their own clearing up."""
    for path in list(_in_use):
        if f"-{os.getpid()}-" in path.name:
            _remove(path)
