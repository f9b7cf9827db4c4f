"""Where a lock's Python distributions are fetched from: the hosts and logins that a lockfile leaves out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from gfxforge.core.errors import InputError
from gfxforge.core.files import sha256_of
from gfxforge.net import download
from gfxforge.net.pip_settings import as_url
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import expand, shareable, without_login
from gfxforge.pins.lockfile import PypiPin

if TYPE_CHECKING:
    from gfxforge.filter import Index
    from gfxforge.net.indexes import IndexFile


@dataclass(frozen=True, repr=False)  # the URLs may hold passwords
class PypiLocations:
    """What an env's files add to the user's pip settings. All URLs are as they were written, with their variables."""

    indexes: tuple["Index", ...] = ()
    urls: tuple[str, ...] = ()  # those of direct references
    main_index: str | None = None  # it stands in for PyPI
    bound: tuple[tuple[str, "Index"], ...] = ()  # by name: the only index that may supply it
    public: frozenset[str] = frozenset()  # the names that PyPI may supply although another index has them

    def for_lock(self, url: str) -> str:
        """A URL that uv has filled in, as the env's files have it, less any secret that they spell out."""
        for written, filled in self.filled_in().items():
            if unquote(without_login(filled)) == unquote(without_login(url)):
                return shareable(written)
        return without_login(url)

    def with_login(self, url: str) -> str:
        """A locked URL with its variables filled in, and the login that the env's files give for it, if they do."""
        same = (written for written in self.direct_references() if url in (shareable(written), without_login(written)))
        return expand(next(same, url)).removeprefix("git+")

    def fetch(self, pin: PypiPin, lock_folder: Path) -> Path:
        """The wheel or sdist of `pin`, checked against its sha256."""
        from gfxforge.net import indexes  # slow to import, and most envs need nothing from PyPI

        assert pin.file and pin.sha256
        target = indexes.cached_path(pin.file, pin.sha256)
        if target.is_file() and sha256_of(target) == pin.sha256:
            return target
        if pin.path or pin.url:
            url = self.with_login(pin.url) if pin.url else _local(pin, lock_folder)
            return download.fetch(url, target, pin.sha256, pin.size)
        if listed := self._listed(pin, self._sources(pin.name)):
            return download.fetch(listed, target, pin.sha256, pin.size)
        return indexes.fetch_from_index(pin.name, pin.file, pin.sha256, size=pin.size)

    def locate(self, pin: PypiPin, lock_folder: Path) -> str:
        """The URL of `pin`'s file for another tool, with no secret."""
        if pin.path or pin.url:
            return pin.url or _local(pin, lock_folder)
        if url := self._listed(pin, [*self._sources(pin.name), *users_indexes()]):
            return without_login(url)
        raise download.NotFoundError(f"no index has {pin.file}.", "Check the network and your pip settings.")

    def direct_references(self) -> Iterator[str]:
        for url in self.urls:
            bare = url.removeprefix("git+").partition("#")[0]
            yield re.sub(r"(://[^/]*/[^@]*)@.*", r"\1", bare) if url.startswith("git+") else bare

    def filled_in(self) -> dict[str, str]:
        """Each direct reference whose variables are set. One that nothing needs may do without."""
        found = {}
        for written in self.direct_references():
            with suppress(InputError):
                found[written] = expand(written)
        return found

    def _sources(self, name: str) -> list["Index"]:
        from gfxforge.filter import Index

        if bound := dict(self.bound).get(name):
            return [bound]
        return [*self.indexes, *([Index(self.main_index)] if self.main_index else [])]

    def _listed(self, pin: PypiPin, sources: list["Index"]) -> str | None:
        for source in sources:
            with suppress(download.UnreachableError):  # the hash is pinned, so any other source will do
                for file in files_on(source, pin.name):
                    if file.filename == pin.file and file.sha256 in (None, pin.sha256):
                        return file.url
        return None


def users_indexes() -> list["Index"]:
    """Those of the user's pip and uv settings, with the one that stands in for PyPI last."""
    from gfxforge.filter import Index
    from gfxforge.net import indexes

    urls, links = indexes.index_urls(), NetworkSettings().pip.find_links
    return [*map(Index, urls[1:]), *(Index(url, flat=True) for url in links), *map(Index, urls[:1])]


def url_of(index: "Index") -> str:
    return as_url(expand(index.url))


def files_on(index: "Index", name: str) -> list["IndexFile"]:
    from gfxforge.net import indexes

    if not index.flat:
        return indexes.list_files(name, url_of(index))
    return indexes.of_project(name, indexes.list_page(url_of(index)))


def _local(pin: PypiPin, lock_folder: Path) -> str:
    return (lock_folder / (pin.path or "")).resolve().as_uri()
