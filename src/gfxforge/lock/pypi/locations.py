"""Where a lock's Python distributions are fetched from: the hosts and logins that a lockfile leaves out."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from gfxforge.core.files import sha256_of
from gfxforge.net import download
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import without_login
from gfxforge.pins.lockfile import PypiPin


@dataclass(frozen=True, repr=False)  # the URLs may hold passwords
class PypiLocations:
    """What an env's requirements files add to the user's pip settings."""

    index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()  # those of direct references, as they were written
    main_index: str | None = None  # the one of `index_urls` that stands in for PyPI

    def with_login(self, url: str) -> str:
        """A locked URL with the login that the env's files give for it, if they do."""
        for written in (os.path.expandvars(url).removeprefix("git+").partition("#")[0] for url in self.urls):
            if without_login(written) == url:
                return written
            if without_login(written).startswith(f"{url}@"):  # a git reference follows
                return urlsplit(url)._replace(netloc=urlsplit(written).netloc).geturl()
        return url

    def fetch(self, pin: PypiPin, lock_folder: Path) -> Path:
        """The wheel or sdist of `pin`, checked against its sha256."""
        from gfxforge.net import indexes  # slow to import, and most envs need nothing from PyPI

        assert pin.file and pin.sha256
        target = indexes.cached_path(pin.file, pin.sha256)
        if target.is_file() and sha256_of(target) == pin.sha256:
            return target
        if url := self._direct(pin, lock_folder) or self._listed(pin):
            return download.fetch(url, target, pin.sha256, pin.size)
        return indexes.fetch_from_index(pin.name, pin.file, pin.sha256, size=pin.size)

    def locate(self, pin: PypiPin, lock_folder: Path) -> str:
        """The URL of `pin`'s file for another tool, without a login."""
        from gfxforge.net import indexes

        everywhere = PypiLocations(
            (*self.index_urls, *indexes.index_urls()), (*self.find_links, *NetworkSettings().pip.find_links)
        )
        if url := self._direct(pin, lock_folder) or everywhere._listed(pin):
            return without_login(url)
        raise download.NotFoundError(f"no index has {pin.file}.", "Check the network and your pip settings.")

    def _direct(self, pin: PypiPin, lock_folder: Path) -> str | None:
        return (lock_folder / pin.path).resolve().as_uri() if pin.path else pin.url and self.with_login(pin.url)

    def _listed(self, pin: PypiPin) -> str | None:
        from gfxforge.net import indexes

        for source in (*self.index_urls, *self.find_links):
            with suppress(download.UnreachableError):  # the hash is pinned, so any other source will do
                files = indexes.list_files(pin.name, source) if source in self.index_urls else indexes.list_page(source)
                if urls := [file.url for file in files if file.filename == pin.file]:
                    return urls[0]
        return None
