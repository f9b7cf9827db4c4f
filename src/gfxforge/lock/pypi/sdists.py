"""What can be learnt of a source distribution without running it."""

import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from packaging.tags import Tag
from packaging.utils import InvalidSdistFilename, InvalidWheelFilename, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from gfxforge.filter import setup_py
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
        return setup_py.recorded_requirements(top_folder(Path(folder)))
