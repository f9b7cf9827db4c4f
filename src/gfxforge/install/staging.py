"""Replacing a prefix so that it is always the old one or the whole new one, and nothing of the user's is lost."""

import ctypes
import errno
import glob
import itertools
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gfxforge.core import space
from gfxforge.core.errors import InputError
from gfxforge.core.files import locked
from gfxforge.core.progress import log
from gfxforge.install import inventory

MARKER = inventory.MARKER

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_NAMES_SHOWN = 8


def check_replaceable(prefix: Path) -> None:
    parent = space.nearest(prefix.parent)
    inside = f"Give --prefix a folder inside it, such as {prefix / 'env'}."
    if not parent.is_dir():
        raise InputError(f"{parent} is a file.", "Give --prefix a new or empty folder.")
    if os.path.ismount(prefix):
        raise InputError(f"{prefix} is a mount point, which cannot be replaced.", inside)
    if not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(
            f"you cannot write in {parent}, the parent folder in which {prefix} is made and then swapped in.",
            inside if os.access(prefix, os.W_OK) else "Ask for permission to write there, or choose another --prefix.",
        )
    if prefix.exists() and not prefix.is_dir():
        raise InputError(f"{prefix} is a file.", "Give --prefix a new or empty folder.")
    if not prefix.exists():
        return
    if any(prefix.iterdir()) and not (prefix / MARKER).is_file():
        raise InputError(
            f"{prefix} is not empty, and gfxforge did not install it.", "Give --prefix a new or empty folder."
        )
    if parent.stat().st_mode & stat.S_ISVTX and os.geteuid() not in (0, parent.stat().st_uid, prefix.stat().st_uid):
        raise InputError(
            f"{prefix} is another user's, and the sticky bit of {parent} lets only its owner replace it.",
            "Keep a shared prefix in a folder without that bit, or choose another --prefix.",
        )


@contextmanager
def exclusively(prefix: Path) -> Iterator[None]:
    """Keeps other installs off `prefix`, and first clears up after any that was killed."""
    with locked(_beside(prefix, "lock"), str(prefix)):
        _tidy(prefix)
        check_replaceable(prefix)
        yield


@contextmanager
def swapped(prefix: Path) -> Iterator[Path]:
    """An empty folder beside `prefix`, which takes its place if the block succeeds. The caller has it `exclusively`."""
    new = _beside(prefix, "new")
    new.mkdir()
    try:
        if prefix.exists():
            inherit(prefix, new)
        yield new
        if (new / MARKER).exists():
            inventory.write(new)
        check_replaceable(prefix)
        if not (prefix.exists() and _exchange(new, prefix)):
            if prefix.exists():
                prefix.rename(_beside(prefix, "old"))
            new.rename(prefix)
    finally:
        _tidy(prefix)


def _beside(prefix: Path, part: str) -> Path:
    return prefix.with_name(f".{prefix.name}.gfxforge-{part}")


def inherit(prefix: Path, new: Path) -> None:
    """Before anything is written, so that a setgid bit or a default ACL reaches all of it."""
    status = prefix.stat()
    with suppress(PermissionError):  # we are not of that group
        os.chown(new, -1, status.st_gid)
    inherited = new.stat().st_mode & stat.S_ISGID
    with suppress(OSError):
        for name in filter(lambda name: "acl" in name, os.listxattr(prefix)):
            os.setxattr(new, name, os.getxattr(prefix, name))
    # Linux drops the setgid bit at any chmod by a user outside the group.
    if (mode := stat.S_IMODE(status.st_mode) | stat.S_IRWXU | inherited) != stat.S_IMODE(new.stat().st_mode):
        new.chmod(mode)


def _tidy(prefix: Path) -> None:
    """Clears up after this install, or after one that was killed."""
    new, old = _beside(prefix, "new"), _beside(prefix, "old")
    if old.exists() and not prefix.exists():
        old.rename(prefix)
    for remains in prefix.parent.glob(f"{glob.escape(old.name)}-*"):
        shutil.rmtree(remains, ignore_errors=True)
    for folder in (new, old):
        # After the swap either may be the earlier prefix. One without a marker is half made, or was empty.
        if os.access(folder / MARKER, os.F_OK) and prefix.exists() and _keep_theirs(folder, prefix):
            continue
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            # NFS keeps the files that a running job has open, and a teammate's may not be ours to remove.
            remains = folder.rename(old.with_name(f"{old.name}-{uuid.uuid4().hex}"))
            log.info("the earlier files in %s are in use or another user's: their next install removes them", remains)


def _keep_theirs(earlier: Path, prefix: Path) -> bool:
    """Saves what we did not install. Returns whether `earlier` has been set aside with some of it."""
    found = inventory.sort_out(earlier, prefix)
    # What lies among the packages' files would make the prefix differ from its lock.
    in_place = [path for path in found.theirs if "/" not in path and _moved(earlier / path, prefix / path)]
    if in_place:
        log.warning("%s also holds what gfxforge did not install, kept in place: %s", prefix, _some(in_place))
    if not (aside := [path for path in found.theirs if path not in in_place]):
        return False
    stem = f"{prefix.name}.kept-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (prefix.with_name(f"{stem}-{number}" if number > 1 else stem) for number in itertools.count(1))
    kept = earlier.rename(next(name for name in names if not os.path.lexists(name)))
    log.warning("set aside in %s, as gfxforge did not install it or it was changed since: %s", kept, _some(aside))
    for path in (*inventory.NOTES, *found.ours):
        with suppress(OSError):
            try:
                (kept / path).unlink()
            except (IsADirectoryError, PermissionError):
                (kept / path).rmdir()
    return True


def _moved(source: Path, target: Path) -> bool:
    with suppress(OSError):
        if not os.path.lexists(target):
            source.rename(target)
            return True
    return False


def _some(paths: Sequence[str]) -> str:
    more = len(paths) - _NAMES_SHOWN
    return ", ".join(paths[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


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
