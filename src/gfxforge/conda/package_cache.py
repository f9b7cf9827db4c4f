"""Getting conda packages onto this machine, each checked against its sha256, and looking inside them."""

import glob
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from rattler import PackageRecord, RepoDataRecord

from gfxforge.conda import clients
from gfxforge.conda.rattler_stamp import read_stamp
from gfxforge.conda.reading import read_files
from gfxforge.core import space
from gfxforge.core.files import locked, sha256_of
from gfxforge.core.parallel import in_parallel
from gfxforge.core.paths import cache_dir, cache_entry
from gfxforge.core.progress import log, step
from gfxforge.net import download
from gfxforge.net.urls import local_path, without_login

PARALLEL_DOWNLOADS = 8


@dataclass(frozen=True)
class Artifact:
    """One file of a channel."""

    channel: str = field(repr=False)  # a URL, which may hold credentials
    file: str  # SUBDIR/FILENAME
    sha256: str
    size: int

    @property
    def url(self) -> str:
        return f"{self.channel}/{self.file}"

    @property
    def filename(self) -> str:
        return self.file.partition("/")[2]

    @property
    def stem(self) -> str:
        return self.filename.removesuffix(".conda").removesuffix(".tar.bz2")


@dataclass(frozen=True)
class CachedPackage:
    """An artifact that is at hand: unpacked in rattler's cache, or else as an archive."""

    artifact: Artifact
    location: Path

    def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Those of `paths` that the package has."""
        if self.location.is_dir():
            return {path: (self.location / path).read_bytes() for path in paths if (self.location / path).is_file()}
        return read_files(self.location, paths)

    @cached_property
    def _info(self) -> dict[str, Any]:
        return {path: json.loads(data) for path, data in self.read(["info/index.json", "info/paths.json"]).items()}

    @property
    def paths(self) -> list[dict[str, Any]]:
        return list(self._info.get("info/paths.json", {}).get("paths", []))

    @property
    def sizes(self) -> list[int]:
        """Those of its files. paths.json gives a symbolic link the size of its target."""
        return [0 if entry.get("path_type") == "softlink" else entry.get("size_in_bytes", 0) for entry in self.paths]

    def record(self) -> RepoDataRecord:
        index, artifact = self._info["info/index.json"], self.artifact
        optional = ("noarch", "depends", "constrains", "license", "python_site_packages_path")
        record = PackageRecord(
            index["name"],
            index["version"],
            index["build"],
            index["build_number"],
            artifact.file.partition("/")[0],
            sha256=bytes.fromhex(artifact.sha256),
            size=artifact.size,
            **{key: index[key] for key in optional if index.get(key)},
        )
        url = without_login(artifact.url) if self.location.is_dir() else self.location.as_uri()
        return RepoDataRecord(record, artifact.filename, url, without_login(artifact.channel))


def unpacked_folder() -> Path:
    return clients.rattler_cache() / "pkgs"


def fetch(artifacts: Iterable[Artifact]) -> list[CachedPackage]:
    """The packages, in the same order. Only what the cache lacks is downloaded."""
    wanted = list(artifacts)
    found = {artifact: _at_hand(artifact) for artifact in wanted}
    if missing := [artifact for artifact, package in found.items() if not package]:
        size = sum(artifact.size for artifact in missing)
        space.require([(cache_dir("downloads"), size)])
        with step(f"downloading {len(missing)} conda packages ({size:,} bytes)"):
            found |= zip(missing, in_parallel(_download, missing, PARALLEL_DOWNLOADS), strict=True)
    packages = [package for artifact in wanted if (package := found[artifact])]
    _clear_half_unpacked([package.artifact for package in packages if package.location.is_file()])
    return packages


def _clear_half_unpacked(artifacts: Sequence[Artifact]) -> None:
    """rattler unpacks under a temporary name, while it holds this lock, and never removes what a kill leaves."""
    if not artifacts or not (folder := unpacked_folder()).is_dir():
        return
    with suppress(OSError), locked(folder / ".cache.lock", "rattler's cache", wait=False):
        for artifact in artifacts:
            for remains in folder.glob(f".{glob.escape(artifact.stem)}??????/"):
                shutil.rmtree(remains, ignore_errors=True)


def peek(artifact: Artifact) -> CachedPackage | None:
    """The package, if it seems to be at hand. Nothing is checked, so this serves estimates alone."""
    unpacked = unpacked_folder() / artifact.stem
    if (stamp := read_stamp(unpacked)) and stamp.sha256 == artifact.sha256:
        return CachedPackage(artifact, unpacked)
    files = (local_path(artifact.url), _archive_path(artifact))
    return next((CachedPackage(artifact, file) for file in files if file and file.is_file()), None)


def _archive_path(artifact: Artifact) -> Path:
    return cache_entry("downloads", artifact.sha256) / artifact.filename


def archive(artifact: Artifact) -> Path:
    """The file itself, even where it is at hand unpacked."""
    return download.fetch(artifact.url, _archive_path(artifact), artifact.sha256, artifact.size or None)


def _download(artifact: Artifact) -> CachedPackage:
    return CachedPackage(artifact, archive(artifact))


def _at_hand(artifact: Artifact) -> CachedPackage | None:
    local = local_path(artifact.url)
    if local and local.is_file() and (actual := sha256_of(local)) != artifact.sha256:
        raise download.HashMismatchError(str(local), artifact.sha256, actual)
    if unpacked := _unpacked(artifact):
        return unpacked
    if local and local.is_file():
        return CachedPackage(artifact, local)
    kept = _archive_path(artifact)
    return CachedPackage(artifact, kept) if kept.is_file() and sha256_of(kept) == artifact.sha256 else None


def _unpacked(artifact: Artifact) -> CachedPackage | None:
    package = CachedPackage(artifact, unpacked_folder() / artifact.stem)
    stamp = read_stamp(package.location)
    if not stamp or stamp.sha256 != artifact.sha256:
        return None
    if _intact(package, stamp.unpacked_at):
        return package
    log.warning("the cached copy of %s was changed; unpacking it again", artifact.stem)
    shutil.rmtree(package.location)
    return None


def _intact(package: CachedPackage, unpacked_at: float) -> bool:
    """A prefix's files are hard links into the cache, so an edit there lands here. It leaves a newer time."""
    try:
        for entry in package.paths:
            if entry.get("path_type", "hardlink") != "hardlink" or "sha256" not in entry:
                continue
            path = f"{package.location}/{entry['_path']}"
            status = os.stat(path)  # noqa: PTH116 (a Path for each of 50,000 files takes longer than the rest)
            suspect = status.st_mtime > unpacked_at or status.st_size != entry.get("size_in_bytes")
            if suspect and sha256_of(Path(path)) != entry["sha256"]:
                return False
        return (package.location / "info/index.json").is_file()
    except (OSError, ValueError):
        return False
