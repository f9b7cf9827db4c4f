"""A conda channel in a folder. A published file is never replaced, and no reader sees half a file or half an index."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import zstandard

from gfxforge.conda.reading import read_index
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import locked, replacing, sha256_of, write_text
from gfxforge.core.scratch import clear_abandoned, is_scratch

SUBDIRS = ("linux-64", "noarch")


class Wanted(Protocol):
    """What identifies a build, less its number."""

    @property
    def name(self) -> str: ...
    @property
    def version(self) -> str: ...
    @property
    def subdir(self) -> str: ...
    @property
    def label(self) -> str | None: ...
    @property
    def build_prefix(self) -> str: ...


def build_number(file: Path) -> int:
    return int(file.stem.rpartition("_")[2])


@dataclass(frozen=True)
class Channel:
    path: Path

    def folder(self, label: str | None = None) -> Path:
        return self.path / "label" / label if label else self.path

    def find(self, wanted: Wanted) -> Path | None:
        """The newest build with these inputs."""
        return max(self._builds(wanted, re.escape(wanted.build_prefix)), key=build_number, default=None)

    def next_number(self, wanted: Wanted) -> int:
        """A build number that sorts above every build of this package and variant."""
        variant = re.sub(r"[0-9a-f]+$", "", wanted.build_prefix)
        return max(map(build_number, self._builds(wanted, re.escape(variant) + "[0-9a-f]+")), default=-1) + 1

    def _builds(self, wanted: Wanted, build: str) -> list[Path]:
        pattern = re.compile(re.escape(f"{wanted.name}-{wanted.version}-") + build + r"_\d+\.conda")
        folder = self.folder(wanted.label) / wanted.subdir
        return [path for path in folder.glob("*.conda") if pattern.fullmatch(path.name)]

    def is_newest(self, wanted: Wanted, file: Path) -> bool:
        return build_number(file) + 1 == self.next_number(wanted)

    def publish(self, file: Path, label: str | None = None) -> Path:
        """Copies a `.conda` file in, and indexes it."""
        return self.publish_all([(file, label)])[0]

    def publish_all(self, files: Iterable[tuple[Path, str | None]]) -> list[Path]:
        """Copies each file in under its label, and then indexes once."""
        with self._writing():
            try:
                return [self._copy_in(file, label) for file, label in files]
            finally:
                self._index_all()

    def _copy_in(self, file: Path, label: str | None) -> Path:
        target = self.folder(label) / str(read_index(file)["subdir"]) / file.name
        if not target.exists():
            with replacing(target) as partial:
                shutil.copyfile(file, partial)
        elif sha256_of(target) != sha256_of(file):
            raise GfxforgeError(
                f"{target} is already published with other contents.",
                "Lockfiles may name it, so it is never replaced. Give the new package another build string.",
            )
        return target

    def index(self) -> None:
        """Brings every index up to date with the files that are there."""
        with self._writing():
            self._index_all()

    def _index_all(self) -> None:
        for folder in (self.path, *self.path.glob("label/*/")):
            _index(folder)

    def records(self, label: str | None = None) -> Iterator[dict[str, Any]]:
        for subdir in SUBDIRS:
            yield from _read_repodata(self.folder(label) / subdir).values()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        for index in (self.path / subdir / "repodata.json" for subdir in SUBDIRS):
            _refuse_anothers(index)
        with locked(self.path / ".lock", f"the channel {self.path}"):
            for leftover in list(self.path.rglob(".*.partial")):
                # Packages and indexes are written under this lock alone. Earlier releases used bare hex names.
                ours = is_scratch(leftover.name) or re.fullmatch(r"\.[0-9a-f]+\.partial", leftover.name)
                if ours and leftover.parent.name in SUBDIRS:
                    leftover.unlink()
                else:
                    clear_abandoned(leftover.parent)
            yield


def _refuse_anothers(index: Path) -> None:
    """Ours lists `.conda` files alone, so writing it over another tool's would lose the rest."""
    with suppress(FileNotFoundError, ValueError, AttributeError):
        repodata = json.loads(index.read_bytes())
        if repodata.get("packages") or repodata.get("removed"):
            raise InputError(
                f"{index} was written by another tool, and lists packages that gfxforge would drop from it.",
                "Give --channel a folder of its own.",
            )


def _read_repodata(folder: Path) -> dict[str, dict[str, Any]]:
    try:
        return dict(json.loads((folder / "repodata.json").read_bytes())["packages.conda"])
    except (FileNotFoundError, ValueError, KeyError):
        return {}


def _index(channel: Path) -> None:
    for subdir in SUBDIRS:
        folder = channel / subdir
        known = _read_repodata(folder)
        records = {file.name: known.get(file.name) or _record(file) for file in sorted(folder.glob("*.conda"))}
        if records != known or not records:
            repodata = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": records, "repodata_version": 1}
            write_text(folder / "repodata.json", json.dumps(repodata, indent=1, sort_keys=True))
        _compress(folder / "repodata.json")


def _compress(index: Path) -> None:
    """Clients ask for this copy first, so it is compared each time: a run may have ended between the two."""
    data, copy = zstandard.compress(index.read_bytes()), index.with_name(f"{index.name}.zst")
    if not copy.is_file() or copy.read_bytes() != data:
        with replacing(copy) as partial:
            partial.write_bytes(data)


def _record(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    return read_index(file) | {"md5": md5, "sha256": sha256_of(file), "size": file.stat().st_size}
