"""What can be learnt of a source distribution without running it."""

import tempfile
from collections.abc import Collection
from contextlib import suppress
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.tags import Tag
from packaging.utils import InvalidSdistFilename, InvalidWheelFilename, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from gfxforge.formats.extract import extract, top_folder
from gfxforge.lock.pypi.routing import Routes
from gfxforge.net import download, indexes


def predates(name: str, version: str, fitting: Collection[Tag], routes: Routes) -> bool:
    """Whether a release has Linux wheels for other Pythons only, and a later one has a wheel that fits."""
    for_others = later = False
    for file in routes.files(name):
        with suppress(InvalidWheelFilename):
            _, release, _, tags = parse_wheel_filename(file.filename)
            for_others |= release == Version(version) and any("linux" in tag.platform for tag in tags)
            later |= release > Version(version) and not release.is_prerelease and any(tag in fitting for tag in tags)
    return for_others and later


def recorded_requirements(name: str, version: str, routes: Routes) -> tuple[str, ...] | None:
    """What its maker's build of the sdist wrote into it, if it did. Its setup.py may not run without a GPU toolkit."""
    for file in routes.files(name):
        with suppress(InvalidSdistFilename):
            if file.sha256 and parse_sdist_filename(file.filename)[1] == Version(version):
                return _recorded(download.fetch(file.url, indexes.cached_path(file.filename, file.sha256), file.sha256))
    return None


def _recorded(sdist: Path) -> tuple[str, ...] | None:
    with tempfile.TemporaryDirectory() as folder:
        extract(sdist, Path(folder), wanted=lambda name: name.endswith(("/PKG-INFO", ".egg-info/requires.txt")))
        root = top_folder(Path(folder))
        egg = min(root.rglob("*.egg-info"), key=lambda path: len(path.parts), default=None)
        # Older setuptools wrote them into the egg-info alone.
        needs = PathDistribution(root).requires if (root / "PKG-INFO").is_file() else None
        needs = needs or (PathDistribution(egg).requires or [] if egg else None)
        return None if needs is None else tuple(needs)
