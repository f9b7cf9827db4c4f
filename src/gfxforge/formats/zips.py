"""Opening a zip file with a limit on its members."""

import os
import struct
import zipfile
from pathlib import Path
from typing import IO

from gfxforge.formats.region import MalformedError

MAX_MEMBERS = 200_000

# Past 65,535 members the count stands in the Zip64 end record: before its locator, the end record and any comment.
_ZIP64_END = struct.Struct("<4s28xQ16x")
_LOCATOR, _LOCATOR_BYTES, _END_BYTES, _COMMENT_BYTES = b"PK\6\7", 20, 22, 2**16


def open_zip(file: Path | IO[bytes], limit: int = MAX_MEMBERS) -> zipfile.ZipFile:
    """zipfile reads every member's header as it opens, which takes seconds, so the stated count is looked at first."""
    if isinstance(file, Path):
        with file.open("rb") as stream:
            stated = _stated_count(stream)
    else:
        stated = _stated_count(file)
    if stated <= limit:
        archive = zipfile.ZipFile(file)
        if len(archive.infolist()) <= limit:
            return archive
        archive.close()
    raise MalformedError(f"it has more members than the limit of {limit}")


def _stated_count(stream: IO[bytes]) -> int:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(0, size - _ZIP64_END.size - _LOCATOR_BYTES - _END_BYTES - _COMMENT_BYTES))
    tail = stream.read()
    locator = tail.rfind(b"PK\5\6") - _LOCATOR_BYTES
    if locator < _ZIP64_END.size or not tail.startswith(_LOCATOR, locator):
        return 0
    signature, count = _ZIP64_END.unpack_from(tail, locator - _ZIP64_END.size)
    return int(count) if signature == b"PK\6\6" else 0
