"""Replacing a prefix so that it is always either the old one or the whole new one."""

import ctypes
import errno
import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.core.files import locked

# It has no .json ending because conda reads every such file there as a package.
MARKER = "conda-meta/gfxforge"

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def check_replaceable(prefix: Path) -> None:
    if prefix.exists() and not prefix.is_dir():
        raise InputError(f"{prefix} is a file.", "Give --prefix a new or empty folder.")
    if prefix.is_dir() and any(prefix.iterdir()) and not (prefix / MARKER).is_file():
        raise InputError(
            f"{prefix} is not empty, and gfxforge did not install it.",
            "Installing replaces all that a prefix holds. Give --prefix a new or empty folder.",
        )
    if prefix.is_mount():
        raise InputError(f"{prefix} is a mount point, which cannot be replaced.", "Give --prefix a folder inside it.")


@contextmanager
def staged(prefix: Path) -> Iterator[Path]:
    """An empty folder beside `prefix`, which takes its place if the block succeeds."""
    new, old, lock = (prefix.with_name(f".{prefix.name}.gfxforge-{part}") for part in ("new", "old", "lock"))
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with locked(lock, str(prefix)):
        try:
            _tidy(prefix, new, old)
            check_replaceable(prefix)
            new.mkdir()
            yield new
            if prefix.exists():
                shutil.copymode(prefix, new)
            if not (prefix.exists() and _exchange(new, prefix)):
                if prefix.exists():
                    prefix.rename(old)
                new.rename(prefix)
        finally:
            _tidy(prefix, new, old)


def _tidy(prefix: Path, new: Path, old: Path) -> None:
    """Clears up after this install, or after one that was killed."""
    if old.exists() and not prefix.exists():
        old.rename(prefix)
    for folder in (new, old, *prefix.parent.glob(f"{glob.escape(old.name)}-*")):
        shutil.rmtree(folder, ignore_errors=True)
        if folder in (new, old) and folder.exists():
            # NFS keeps the files that a running job has open. A later install removes them.
            folder.rename(old.with_name(f"{old.name}-{uuid.uuid4().hex}"))


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, where the file system can: NFS and Lustre cannot."""
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "renameat2"):
        return False
    if libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0:
        return True
    number = ctypes.get_errno()
    if number not in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EXDEV):
        raise OSError(number, os.strerror(number), str(second))
    return False
