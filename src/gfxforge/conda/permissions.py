"""Giving a prefix's files the modes and the group that new files get in that place.

rattler and uv link files from their caches, with the mode and group that they have there, and write records as 0600.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gfxforge.core.scratch import scratch_name

_WRITE = 0o222


def walk(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """All that lies under `folder`, each folder before what it holds. Links are not followed."""
    with os.scandir(folder) as found:
        entries = list(found)
    for entry in entries:
        yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path)


def settle(folder: Path, mode: int | None = None) -> None:
    """`mode` is that of a program. By default the umask decides it, or the folder's default ACL."""
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_name(folder) as probe:
        probe.touch(0o777)
        model = probe.stat()
    program, group = mode or stat.S_IMODE(model.st_mode), model.st_gid
    has_acl = False
    with suppress(OSError):
        has_acl = not mode and "system.posix_acl_default" in os.listxattr(folder)
    for entry in walk(folder):
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            if status.st_mode & 0o777 != program:
                Path(entry).chmod(program | status.st_mode & stat.S_ISGID)
        elif stat.S_ISREG(status.st_mode):
            wanted = program if status.st_mode & 0o100 else program & 0o666
            if has_acl and status.st_nlink > 1:  # only a new file inherits an ACL
                _copy(Path(entry), status, wanted)
            elif stat.S_IMODE(status.st_mode) != wanted or (status.st_gid != group and not mode):
                _correct(Path(entry), status, wanted, status.st_gid if mode else group)


def _correct(path: Path, status: os.stat_result, wanted: int, group: int) -> None:
    """A file that another prefix links to as well is changed only in ways that cannot hurt there."""
    now = stat.S_IMODE(status.st_mode)
    shared = status.st_nlink > 2  # with more than the cache
    if shared and status.st_gid == group:
        wanted &= now | ~_WRITE  # writing through a link would reach the other prefix, so it is not worth a copy
        if wanted == now:
            return
    harmless = status.st_gid == group and not now & ~wanted & ~_WRITE
    if status.st_uid == os.geteuid() and (harmless or not shared):
        with suppress(OSError):
            if status.st_gid != group:
                os.chown(path, -1, group)
            path.chmod(wanted)
            return
    _copy(path, status, wanted)


def _copy(path: Path, status: os.stat_result, mode: int) -> None:
    copy = path.with_name(".gfxforge-copy")
    shutil.copyfile(path, copy)
    copy.chmod(mode)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))  # bytecode is valid for its source's time
    copy.replace(path)
