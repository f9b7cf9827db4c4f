"""Reading files as people save them, and writing files that are never seen half-written."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.core.progress import log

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
    """A temporary name beside `path`. The file written there becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename is None or str(partial) in map(str, (error.filename, error.filename2)):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Holds the lock file `path` against other processes. The kernel frees it if this one is killed."""
    import filelock  # slow to import, and the quick commands take no lock

    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.info("waiting for another process to finish with %s", what)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
