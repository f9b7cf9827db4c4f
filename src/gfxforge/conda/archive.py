"""Writing a .conda file, in bounded memory, with the same bytes every time."""

import io
import json
import shutil
import tarfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard

from gfxforge.conda.channel import build_number
from gfxforge.conda.reading import members
from gfxforge.core.files import sha256_of
from gfxforge.core.paths import cache_dir
from gfxforge.core.scratch import scratch_folder

# 1980, for every file. Some readers take a time of 0 for a missing one, and zip has none earlier.
EPOCH = 315532800

# What CEP 34 requires of index.json. It means the time of the build, which would make no two builds alike.
STANDARD_INDEX: Mapping[str, Any] = {"schema_version": 2, "timestamp": EPOCH * 1000, "depends": [], "constrains": []}

_CHUNK_BYTES = 2**20
_LEVEL, _LEVEL_OF_LARGE, _LARGE_BYTES = 9, 3, 2**28


def write_conda(tree: Path, info: Mapping[str, Any], target: Path) -> None:
    """`info` has the files of the package's info/ folder by name, as bytes or as JSON documents.

    What its paths.json, if any, says of a file is kept, but for the size and the hash.
    """
    stated = {entry["_path"]: entry for entry in info.get("paths.json", {}).get("paths", ())}
    names = sorted(str(path.relative_to(tree)) for path in tree.rglob("*") if path.is_symlink() or path.is_file())
    paths = [stated.get(name, {}) | _path_entry(name, tree) for name in names]
    listing = "".join(f"{name}\n" for name in names).encode()
    size = _size(paths)
    with (
        _conda(target, {**info, "paths.json": {"paths_version": 1, "paths": paths}, "files": listing}, size) as part,
        _tar(part, _LEVEL if size < _LARGE_BYTES else _LEVEL_OF_LARGE) as tar,
    ):
        for name in names:
            _add(tar, tree / name, name)


@contextmanager
def numbered(file: Path, number: int) -> Iterator[Path]:
    """`file` as it would have been written with another build number, which only its name and index.json hold."""
    if build_number(file) == number:
        yield file
        return
    info: dict[str, Any] = {name.removeprefix("info/"): data for name, data in members(file, "info")}
    index = json.loads(info["index.json"])
    info["index.json"] = index | {"build": f"{index['build'].rpartition('_')[0]}_{number}", "build_number": number}
    with scratch_folder(cache_dir()) as folder, zipfile.ZipFile(file) as old:
        target = Path(folder, f"{file.stem.rpartition('_')[0]}_{number}.conda")
        size = _size(json.loads(info["paths.json"])["paths"])
        with _conda(target, info, size) as part, old.open(f"pkg-{file.stem}.tar.zst") as contents:
            shutil.copyfileobj(contents, part, _CHUNK_BYTES)
        yield target


def sha256_as(file: Path, number: int) -> str:
    with numbered(file, number) as renumbered:
        return sha256_of(renumbered)


def _size(paths: Sequence[Mapping[str, Any]]) -> int:
    return sum(entry.get("size_in_bytes", 0) for entry in paths)


def _path_entry(name: str, tree: Path) -> dict[str, Any]:
    path = tree / name
    entry = {"_path": name, "path_type": "softlink" if path.is_symlink() else "hardlink"}
    # A link may lead into another package, and what this machine has there is no part of this one.
    held = path.is_file() and path.resolve().is_relative_to(tree.resolve())
    return entry | ({"sha256": sha256_of(path), "size_in_bytes": path.stat().st_size} if held else {})


@contextmanager
def _conda(target: Path, info: Mapping[str, Any], size: int) -> Iterator[IO[bytes]]:
    """Writes the archive round the compressed contents, for which it yields the place."""
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr(zipfile.ZipInfo("metadata.json"), '{"conda_pkg_format_version": 2}')
        large = size > zipfile.ZIP64_LIMIT // 2
        with archive.open(zipfile.ZipInfo(f"pkg-{target.stem}.tar.zst"), "w", force_zip64=large) as part:
            yield part
        with archive.open(zipfile.ZipInfo(f"info-{target.stem}.tar.zst"), "w") as part, _tar(part, _LEVEL) as tar:
            for name, value in sorted(info.items()):
                data = value if isinstance(value, bytes) else json.dumps(value, indent=2, sort_keys=True).encode()
                tar.addfile(_member(f"info/{name}", len(data)), io.BytesIO(data))


@contextmanager
def _tar(part: IO[bytes], level: int) -> Iterator[tarfile.TarFile]:
    with (
        zstandard.ZstdCompressor(level).stream_writer(part, closefd=False) as packed,
        tarfile.TarFile(fileobj=packed, mode="w", copybufsize=_CHUNK_BYTES) as tar,
    ):
        yield tar


def _member(name: str, size: int = 0) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mtime = size, EPOCH
    return member


def _add(tar: tarfile.TarFile, path: Path, name: str) -> None:
    if path.is_symlink():
        member = _member(name)
        member.type, member.linkname, member.mode = tarfile.SYMTYPE, str(path.readlink()), 0o777
        tar.addfile(member)
        return
    status = path.stat()
    member = _member(name, status.st_size)
    member.mode = 0o755 if status.st_mode & 0o100 else 0o644
    with path.open("rb") as file:
        tar.addfile(member, file)
