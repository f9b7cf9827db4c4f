"""What can be learnt of a source distribution without running it."""

import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.tags import Tag
from packaging.utils import InvalidSdistFilename, InvalidWheelFilename, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from gfxforge.core.files import read_text
from gfxforge.formats.extract import extract, top_folder
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.net import download, indexes
from gfxforge.net.indexes import IndexFile

_GPU_SOURCES = (".cu", ".hip")


def has_gpu_sources(sdist: Path) -> bool:
    names: list[str] = []

    def note(name: str) -> bool:
        names.append(name)
        return False

    with tempfile.TemporaryDirectory() as folder:
        extract(sdist, Path(folder), wanted=note)
    return any(name.endswith(_GPU_SOURCES) for name in names)


def predates(name: str, version: str, fitting: Collection[Tag], locations: PypiLocations) -> bool:
    """Whether a release has Linux wheels for other Pythons only, and a later one has a wheel that fits."""
    for_others = later = False
    for file in _files(name, locations):
        with suppress(InvalidWheelFilename):
            _, release, _, tags = parse_wheel_filename(file.filename)
            for_others |= release == Version(version) and any("linux" in tag.platform for tag in tags)
            later |= release > Version(version) and not release.is_prerelease and any(tag in fitting for tag in tags)
    return for_others and later


def recorded_requirements(name: str, version: str, locations: PypiLocations) -> tuple[str, ...] | None:
    """What its maker's build of the sdist wrote into it, if it did. Its setup.py may not run without a GPU toolkit."""
    for file in _files(name, locations):
        with suppress(InvalidSdistFilename):
            if file.sha256 and parse_sdist_filename(file.filename)[1] == Version(version):
                return _recorded(download.fetch(file.url, indexes.cached_path(file.filename, file.sha256), file.sha256))
    return None


def _files(name: str, locations: PypiLocations) -> Iterator[IndexFile]:
    for index in (*locations.index_urls, *([] if locations.main_index else indexes.index_urls())):
        with suppress(download.UnreachableError):  # uv has read what it needs, and this only refines its answer
            yield from indexes.list_files(name, index)


def _recorded(sdist: Path) -> tuple[str, ...] | None:
    with tempfile.TemporaryDirectory() as folder:
        extract(sdist, Path(folder), wanted=lambda name: name.endswith(("/PKG-INFO", ".egg-info/requires.txt")))
        root = top_folder(Path(folder))
        if (root / "PKG-INFO").is_file():
            fields = BytesHeaderParser().parsebytes((root / "PKG-INFO").read_bytes())
            if needs := fields.get_all("Requires-Dist"):
                return tuple(map(str, needs))
        egg = min(root.rglob("*.egg-info"), key=lambda path: len(path.parts), default=None)
        if not egg:
            return None
        return tuple(_from_egg(read_text(egg / "requires.txt"))) if (egg / "requires.txt").is_file() else ()


def _from_egg(text: str) -> Iterator[str]:
    """setuptools puts `[EXTRA:MARKER]` over the lines that it holds for."""
    conditions: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if section := re.fullmatch(r"\[([^:]*):?(.*)]", line):
            conditions = [f'extra == "{section[1]}"'] * bool(section[1]) + [f"({section[2]})"] * bool(section[2])
        else:
            yield f"{line} ; {' and '.join(conditions)}" if conditions else line
