"""What an install wrote into a prefix, and so what in it is somebody's own."""

import csv
import filecmp
import json
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from gfxforge.conda.permissions import walk
from gfxforge.install import activation

# None has a .json ending, because conda reads every such file there as a package.
MARKER = "conda-meta/gfxforge"
INVENTORY = "conda-meta/gfxforge-files"
HOLDINGS = "conda-meta/gfxforge-packages"
IMPORTED = "conda-meta/gfxforge-imported"
NOTES = (MARKER, INVENTORY, HOLDINGS, IMPORTED)
FORMAT = 1

# What Python and Numba leave in __pycache__, and make again.
_BYTECODE = (".pyc", ".nbi", ".nbc")

# A file's size and time, a link's target, or None for a folder.
Stamp = list[int] | str | None


@dataclass
class Sorted:
    """The paths of a prefix. A folder that is not ours stands for all that it holds."""

    ours: list[str] = field(default_factory=list)  # each folder after what it holds
    theirs: list[str] = field(default_factory=list)


def write(folder: Path) -> None:
    _store(folder, _stamps(folder, folder))


def write_with(tree: Path, written: Mapping[str, Stamp], added: Collection[str]) -> None:
    """Into `tree`, the inventory of a prefix that has `written`, once the paths `added` have been moved there."""
    paths = dict(written)
    for path in added:
        paths[path] = _stamp(f"{tree}/{path}")
        paths |= _stamps(tree / path, tree) if paths[path] is None else {}
    _store(tree, paths)


def _stamps(folder: Path, root: Path) -> dict[str, Stamp]:
    start = len(str(root)) + 1
    return {entry.path[start:]: _stamp(entry.path) for entry in walk(folder) if entry.path[start:] != IMPORTED}


def _store(folder: Path, paths: Mapping[str, Stamp]) -> None:
    (folder / INVENTORY).write_text(json.dumps({"version": FORMAT, "paths": paths}, separators=(",", ":")))


def if_untouched(prefix: Path) -> dict[str, Stamp] | None:
    """What was written, if it is all as it was, and nothing but bytecode has come among it."""

    def count(folder: str) -> int:
        """How many of the written paths are in it. With a descriptor, the kernel looks up one name for each."""
        descriptor, found = os.open(f"{prefix}/{folder}", os.O_RDONLY), 0
        try:
            for name in os.listdir(descriptor):  # noqa: PTH208
                if is_bytecode(path := folder + name) or path in (INVENTORY, IMPORTED):
                    continue
                if path not in written:
                    if folder:
                        raise ValueError(path)
                elif _stamp(name, descriptor) != written[path]:
                    raise ValueError(path)
                else:
                    found += 1 if written[path] is not None else 1 + count(f"{path}/")
        finally:
            os.close(descriptor)
        return found

    def is_bytecode(path: str) -> bool:
        return "__pycache__" in path and (path.endswith(_BYTECODE) or (path not in written and path.endswith("__")))

    with suppress(OSError, ValueError, KeyError, TypeError):
        document = json.loads((prefix / INVENTORY).read_bytes())
        written: dict[str, Stamp] = document["paths"]
        if document["version"] == FORMAT and count("") == sum(not is_bytecode(path) for path in written):
            return written
    return None


def is_marked(prefix: Path, env: str, pins: str) -> bool:
    marker = json.loads((prefix / MARKER).read_bytes())
    return (marker["env"], marker["pins"]) == (env, pins)


def sort_out(old: Path, new: Path) -> Sorted:
    """A file of ours that has been changed is theirs, unless the prefix `new` has the same bytes."""
    written, found = _read(old), Sorted()

    def visit(folder: str) -> None:
        for name in sorted(os.listdir(f"{old}/{folder}")):  # noqa: PTH208 (there are 50,000)
            path = folder + name
            if path in NOTES:
                continue
            stamp = _stamp(f"{old}/{path}")
            if stamp is None:
                is_ours = (written.get(path, "") is None or name == "__pycache__") and os.access(
                    f"{old}/{path}", os.R_OK | os.X_OK
                )
                if is_ours:
                    visit(f"{path}/")
            elif folder.endswith("__pycache__/") and name.endswith(_BYTECODE):
                is_ours = True
            else:
                is_ours = path in written and (stamp == written[path] or _same_bytes(old / path, new / path))
            (found.ours if is_ours else found.theirs).append(path)

    visit("")
    return found


def _stamp(path: str, folder: int | None = None) -> Stamp:
    status = os.lstat(path, dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        return os.readlink(path, dir_fd=folder)
    return None if stat.S_ISDIR(status.st_mode) else [status.st_size, status.st_mtime_ns]


def _same_bytes(old: Path, new: Path) -> bool:
    with suppress(OSError):
        return not old.is_symlink() and filecmp.cmp(old, new, shallow=False)
    return False


def _read(prefix: Path) -> dict[str, Stamp]:
    """A prefix of release 0.1.0, or from a pack, has no inventory. It is worked out from the packages' records."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        document = json.loads((prefix / INVENTORY).read_bytes())
        if document["version"] == FORMAT:
            return dict(document["paths"])
    written: dict[str, Stamp] = {"conda-meta": None}
    # rattler leaves empty folders here, where two packages have had the same file.
    written |= {os.path.relpath(folder, prefix): None for folder, _, _ in os.walk(prefix / "__clobbers__")}
    with suppress(OSError):
        installed_at = (prefix / MARKER).stat().st_mtime_ns
        for path in _recorded(prefix, installed_at):
            with suppress(OSError):
                if (prefix / path).lstat().st_mtime_ns <= installed_at:
                    written[path] = _stamp(f"{prefix}/{path}")
                written |= dict.fromkeys(map(str, PurePosixPath(path).parents))
    return written


def _recorded(prefix: Path, installed_at: int) -> Iterator[str]:
    """The marker was written last, so a later record is that of a package which the user added."""
    yield from ("conda-meta/history", "conda-meta/pinned", "CACHEDIR.TAG", ".lock", activation.SCRIPT)
    yield from (str(path.relative_to(prefix)) for path in prefix.glob(f"lib/*/site-packages/{activation.LOCK_FIRST}"))
    for record in prefix.glob("conda-meta/*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if record.stat().st_mtime_ns <= installed_at:
                yield from (f"conda-meta/{record.name}", *json.loads(record.read_bytes())["files"])
    for record in prefix.glob("lib/python3.*/site-packages/*.dist-info/RECORD"):
        with suppress(OSError, ValueError, csv.Error):
            if record.stat().st_mtime_ns <= installed_at and record.with_name("INSTALLER").read_text().strip() == "uv":
                site = record.parents[1].relative_to(prefix)
                rows = csv.reader(record.read_text(encoding="utf-8").splitlines())
                yield from (os.path.normpath(site / row[0]) for row in rows if row)
