"""Makes rattler-build's package one that shows neither when nor where it was built."""

import base64
import json
import mmap
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gfxforge.conda.archive import STANDARD_INDEX, write_conda
from gfxforge.conda.reading import extract, members
from gfxforge.core.files import sha256_of
from gfxforge.recipes.planning import PACKAGER_VERSION


def seal(raw: Path, work: Path, added: Mapping[str, Any], target: Path, packager: int = PACKAGER_VERSION) -> None:
    """`work` is the folder that the build ran in, and `added` has more files for info/.

    An earlier `packager` gives the bytes that it gave then, so that its packages can still be verified.
    """
    tree = target.parent / "tree"
    extract(raw, tree)
    shutil.rmtree(tree / "info")
    # Of the same length, so that offsets in a binary hold, and conda finds as much room for the real prefix.
    actual, neutral = bytes(work), b"/gfxforge-build".ljust(len(bytes(work)), b"_")
    _replace_everywhere(tree, actual, neutral)
    info: dict[str, Any] = {
        name.removeprefix("info/"): data.replace(actual, neutral) for name, data in members(raw, "info")
    }
    info.pop("hash_input.json", None)
    index, about, paths = (json.loads(info[f"{name}.json"]) for name in ("index", "about", "paths"))
    index.pop("timestamp", None)
    if packager >= 2:
        index = {**STANDARD_INDEX, **index}
    about.pop("channels", None)
    index |= {key: sorted(index[key]) for key in ("depends", "constrains") if key in index}
    write_conda(tree, {**info, **added, "index.json": index, "about.json": about, "paths.json": paths}, target)


def _replace_everywhere(tree: Path, old: bytes, new: bytes) -> None:
    hashes = {}
    for path in tree.rglob("*"):
        if path.is_symlink() or not path.is_file() or not path.stat().st_size:
            continue
        path.chmod(path.stat().st_mode | 0o600)
        with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
            if (at := data.find(old)) >= 0:
                before = _as_in_record(path)
                while at >= 0:
                    data[at : at + len(old)] = new
                    at = data.find(old, at + len(old))
                hashes[before] = _as_in_record(path)
    # pip has noted the hash of each script, whose first line names the prefix.
    for record in tree.rglob("*.dist-info/RECORD"):
        rows = [row.split(b",") for row in record.read_bytes().splitlines(keepends=True)]
        record.write_bytes(b"".join(b",".join(hashes.get(field, field) for field in row) for row in rows))


def _as_in_record(path: Path) -> bytes:
    return b"sha256=" + base64.urlsafe_b64encode(bytes.fromhex(sha256_of(path))).rstrip(b"=")
