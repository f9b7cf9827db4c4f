"""Reading files as people save them, and writing files that are never seen half-written."""

import codecs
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

Stamp = list[int]

_recordings: dict[object, dict[Path, Stamp]] = {}


def read_text(path: Path) -> str:
    """The text of a UTF-8 or UTF-16 file, without its byte-order mark. Line endings are kept."""
    _note_read(path)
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


def decode(data: bytes) -> str:
    """Text that is shown or searched, and never refused: read as by `read_text`, with U+FFFD for what is not text."""
    return data.decode("utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig", "replace")


def stamp_of(path: Path) -> Stamp:
    """It changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


@contextmanager
def recorded_reads() -> Iterator[dict[Path, Stamp]]:
    """The files that `read_text` and `sha256_of` are given in the block, each as it was before it was read."""
    _recordings[key := object()] = {}
    try:
        yield _recordings[key]
    finally:
        del _recordings[key]


def _note_read(path: Path) -> None:
    for recording in list(_recordings.values()):
        recording.setdefault(path.absolute(), stamp_of(path))


def sha256_of(path: Path) -> str:
    _note_read(path)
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
def locked(path: Path, what: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Holds the lock file `path` against other processes, of any user. The kernel frees it if this one is killed.

    Without `wait`, a lock that is taken raises BlockingIOError.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, kind = _open_lock(path), fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise
            log.info("waiting for another process to finish with %s", what)
            fcntl.flock(descriptor, kind)
        except OSError as error:
            # Lustre may be mounted without locks, and NFS locks only a file that is open for writing.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EBADF):
                raise
            if not shared:
                log.warning("cannot lock %s (%s): let no other process work on %s now", path, error.strerror, what)
        yield
    finally:
        os.close(descriptor)


def _open_lock(path: Path) -> int:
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
