"""Writes a packed prefix's real path into the files that name their prefix. Run it once, after unpacking.

usage: gfx-relocate [PATH]

PATH is where the prefix will be used, if that is not where it lies now.
"""

import fcntl
import json
import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path


def relocated(data: bytes, placeholder: bytes, prefix: bytes) -> bytes:
    if b"\0" not in data:
        return data.replace(placeholder, prefix)
    # In a binary nothing may shift, so each C string is padded to the length that it had.
    strings = re.compile(re.escape(placeholder) + rb"[^\0]*")
    return strings.sub(lambda found: found[0].replace(placeholder, prefix).ljust(len(found[0]), b"\0"), data)


def relocate(folder: Path, prefix: str) -> None:
    record = folder / "conda-meta/gfxforge-relocation"
    state = json.loads(record.read_bytes())
    if state["prefix"] not in (None, prefix):
        sys.exit(f"error: this prefix was already set up for {state['prefix']}.\n  Unpack the archive again here.")
    if len(os.fsencode(prefix)) > len(state["placeholder"]):
        sys.exit(f"error: {prefix} is longer than the limit of {len(state['placeholder'])} bytes.")
    # These files hold the path between quotes, as Python's own sysconfig does.
    if found := re.search(r"""['"\\$`\x00-\x1f\x7f\ud800-\udfff]""", prefix):
        name = "an apostrophe (')" if found[0] == "'" else f"the character {found[0]!r}"
        sys.exit(f"error: the path {prefix!r} has {name}, which would break Python.\n  Move it to a path without that.")
    if not state["files"]:
        return
    # The path is noted first and the list emptied last, so that a run that was cut short can be repeated.
    replace(record, json.dumps(state | {"prefix": prefix}).encode())
    for path in (folder / name for name in state["files"]):
        replace(path, relocated(path.read_bytes(), state["placeholder"].encode(), os.fsencode(prefix)))
    replace(record, json.dumps(state | {"prefix": prefix, "files": []}).encode())


def replace(path: Path, data: bytes) -> None:
    """A new file takes the name, because the old one may be this very Python."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(data)
    shutil.copymode(path, partial)
    partial.replace(path)


def main() -> None:
    if len(sys.argv) > 2 or not all(map(os.path.isabs, sys.argv[1:])):
        sys.exit(__doc__)
    folder = Path(__file__).resolve().parents[1]
    try:
        # The tasks of a job array may all start at once. Some cluster file systems have no locks.
        # NFS locks only a file that is open for writing.
        with (folder / "conda-meta/gfxforge-relocation.lock").open("ab") as lock:
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            relocate(folder, sys.argv[1] if sys.argv[1:] else str(folder))
    except OSError as error:
        sys.exit(f"error: cannot change {error.filename or folder}: {error.strerror}.")


if __name__ == "__main__":
    main()
