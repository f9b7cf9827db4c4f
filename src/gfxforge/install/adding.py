"""Adding files to a prefix in place. They are all written beside it first, and then moved in by a few renames."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from gfxforge.core.files import write_text
from gfxforge.install import inventory, notes, staging

_JOURNAL = "moves.json"
# In this order, so that the marker changes last.
_REPLACED = (inventory.INVENTORY, *notes.FILES)


class ConflictError(Exception):
    """The change is not confined to the packages that changed. Installing the prefix whole settles it."""


@contextmanager
def workspace(prefix: Path) -> Iterator[Path]:
    """An empty folder in which new files get the group and the ACL that they would get in `prefix`."""
    work = _work(prefix)
    work.mkdir()
    try:
        (work / "tree").mkdir()
        staging.inherit(prefix, work / "tree")
        yield work / "tree"
    finally:
        finish(prefix)


def moves(tree: Path, target: Path, written: Mapping[str, inventory.Stamp], folder: str = "") -> Iterator[str]:
    """The fewest paths to rename so that `target` has all that `tree` has."""
    for path in sorted(folder + entry.name for entry in (tree / folder).iterdir()):
        if path in (*_REPLACED, ".lock", "CACHEDIR.TAG"):  # the last two are uv's and rattler's
            continue
        if not os.path.lexists(target / path):
            yield path
        elif (
            _is_folder(tree / path) and _is_folder(target / path) and (path in written or path.endswith("__pycache__"))
        ):
            yield from moves(tree, target, written, f"{path}/")
        else:
            raise ConflictError(f"{path} is there already")


def move_in(tree: Path, prefix: Path, paths: Sequence[str]) -> None:
    """If a rename fails, the others are undone. Once all have been made, `finish` replaces the notes."""
    # A package counts as installed once it has its record, so those come last.
    ordered = sorted(paths, key=lambda path: path.endswith(".dist-info") or path.startswith("conda-meta/"))
    write_text(tree.with_name(_JOURNAL), json.dumps(ordered))
    try:
        for path in ordered:
            (tree / path).rename(prefix / path)
    except BaseException:
        for path in reversed(ordered):
            if not os.path.lexists(tree / path):
                (prefix / path).rename(tree / path)
        tree.with_name(_JOURNAL).unlink()
        raise


def finish(prefix: Path) -> None:
    """Completes an addition that has begun to move, be it this process's or a killed one's, and clears up."""
    work = _work(prefix)
    if (work / _JOURNAL).exists() and (prefix / inventory.MARKER).exists():
        for path in [*json.loads((work / _JOURNAL).read_bytes()), *_REPLACED]:
            source, target = work / "tree" / path, prefix / path
            if (
                os.path.lexists(source)
                and target.parent.is_dir()
                and (path in _REPLACED or not os.path.lexists(target))
            ):
                source.replace(target)
    (work / _JOURNAL).unlink(missing_ok=True)
    shutil.rmtree(work, ignore_errors=True)


def _work(prefix: Path) -> Path:
    return prefix.with_name(f".{prefix.name}.gfxforge-add")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
