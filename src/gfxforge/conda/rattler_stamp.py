"""The one thing that we read of rattler's private format: which archive a folder of its cache was unpacked from.

rattler has no call for this. If the format changes, no hash matches, and packages are fetched again.
"""

from pathlib import Path
from typing import NamedTuple

_SHA256_BYTES = 32


class Stamp(NamedTuple):
    sha256: str
    unpacked_at: float


def read_stamp(folder: Path) -> Stamp | None:
    """rattler ends the lock file beside the folder with the archive's sha256."""
    lock = folder.with_name(f"{folder.name}.lock")
    if not (folder.is_dir() and lock.is_file()):
        return None
    return Stamp(lock.read_bytes()[-_SHA256_BYTES:].hex(), lock.stat().st_mtime)
