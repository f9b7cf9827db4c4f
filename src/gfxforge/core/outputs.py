"""Files at a path that the user names. One that gfxforge did not write is replaced only by force."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core import files
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.paths import cache_entry, cache_root

_HASHED_UP_TO_BYTES = 64 * 2**20
_STREAM = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")


@dataclass(frozen=True)
class Output:
    """The cache records what was written where, so a file is ours until someone changes it.

    A file with no record may come from another machine or release. `recognise` says whether its content proves it ours.
    """

    path: Path
    force: bool = False
    recognise: Callable[[Path], bool] | None = None

    def check(self) -> None:
        """Refuses now what writing would refuse after the work."""
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder.", "Name a file.")
        if self.force or self._is_stream() or not self.path.exists() or not self.path.stat().st_size:
            return
        fix = "Name another file, or add --force to replace this one."
        if recorded := self._recorded():
            if recorded != _fingerprint(self.path):
                raise InputError(f"{self.path} has been changed since gfxforge wrote it.", fix)
        elif not self._is_recognised():
            raise InputError(f"{self.path} exists, and gfxforge has no sign that it wrote it.", fix)

    def write_text(self, text: str) -> None:
        data = text.encode()
        if self._is_stream():
            with self.path.open("ab") as stream:  # a shell may have opened a log for appending
                stream.write(data)
        elif not (self.path.is_file() and self.path.stat().st_size == len(data) and self.path.read_bytes() == data):
            with self.replacing() as partial:
                partial.write_bytes(data)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """As `files.replacing`."""
        self.check()
        with files.replacing(self.path) as partial:
            yield partial
            self.check()
        with suppress(OSError, GfxforgeError):  # a command that needs no cache works without one
            files.write_text(cache_entry("outputs", self._key()), _fingerprint(self.path))

    def _is_stream(self) -> bool:
        return bool(_STREAM.fullmatch(str(self.path))) or files.is_special(self.path)

    def _key(self) -> str:
        return hashlib.sha256(os.fsencode(os.path.realpath(self.path))).hexdigest()

    def _recorded(self) -> str:
        with suppress(OSError, GfxforgeError):
            return (cache_root() / "outputs" / self._key()).read_text()
        return ""

    def _is_recognised(self) -> bool:
        with suppress(ValueError, GfxforgeError):
            return bool(self.recognise and self.recognise(self.path))
        return False


def _fingerprint(path: Path) -> str:
    status = path.stat()
    if status.st_size > _HASHED_UP_TO_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}"
    return files.sha256_of(path)
