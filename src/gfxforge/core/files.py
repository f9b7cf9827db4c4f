"""Reading files as people save them, and writing files that are never seen half-written."""

import errno
import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.core.progress import log
from gfxforge.core.scratch import scratch_name

MAX_TEXT_BYTES = 16 * 2**20


def read_text(path: Path) -> str:
    """The text of a UTF-8 or UTF-16 file, without its byte-order mark. Line endings are kept."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from error
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB.", "Is it the right file?")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 or UTF-16 text.", "Save the file as UTF-8.") from error


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`. The file written there becomes `path` only if the block succeeds.

    A symbolic link stays one, and a file that is replaced passes on its mode.
    """
    if path.is_symlink():
        path = Path(os.path.realpath(path))
    if is_special(path):
        raise InputError(f"{path} is a device, a pipe or a socket.", "Name an ordinary file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_name(path.parent) as partial:
        try:
            yield partial
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                partial.chmod(path.stat().st_mode & 0o777)
            partial.replace(path)
        except OSError as error:
            if error.filename is None or str(partial) in map(str, (error.filename, error.filename2)):
                error.filename, error.filename2 = str(path), None
            raise


def write_text(path: Path, text: str) -> None:
    if is_special(path):  # such as /dev/stdout
        path.write_text(text, encoding="utf-8", newline="")
        return
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def is_special(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Holds the lock file `path` against other processes, of any user. The kernel frees it if this one is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = open_lock(path)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("waiting for another process to finish with %s", what)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:
            # Lustre may be mounted without locks, and NFS locks only a file that is open for writing.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EBADF):
                raise
            log.warning("cannot lock %s (%s): let no other process work on %s now", path, error.strerror, what)
        yield
    finally:
        os.close(descriptor)


def open_lock(path: Path) -> int:
    """Whoever may write in its folder may take it, whatever the umask of the one who came first."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        try:
            return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        except PermissionError:
            return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    with suppress(OSError):
        os.fchmod(descriptor, 0o644 | path.parent.stat().st_mode & 0o022)
    return descriptor
