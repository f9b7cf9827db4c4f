"""Which index each distribution may come from, so that a public one never takes a private one's place.

A name that is bound to an index comes from there alone. Any other comes from the first index that has it, and the
public index is last. An index that only holds copies of a public project's files does not hide its other releases.
"""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from gfxforge.core.files import sha256_of
from gfxforge.filter import Index
from gfxforge.lock.conflicts import ConflictError
from gfxforge.lock.pypi import uv
from gfxforge.lock.pypi.first_index import HOST, FirstIndex
from gfxforge.lock.pypi.locations import PypiLocations, files_on, url_of, users_indexes
from gfxforge.net import indexes
from gfxforge.net.indexes import IndexFile
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import local_path, redact, split_login, with_login_of, without_login

# A mirror may send no cache headers. uv would then fetch each file and run each setup.py again in every round.
_KEEP_FILES = {"cache-control": {"files": "max-age=86400"}}


class Routes:
    def __init__(self, locations: PypiLocations) -> None:
        self.locations = locations
        self.public, self.private = _ranked(locations)
        self.bound = {name: self._mirrored(index) for name, index in locations.bound}
        self._listings: dict[tuple[Index, str], list[IndexFile]] = {}
        self._copies: dict[str, bool] = {}

    def files(self, name: str) -> list[IndexFile]:
        """All that `name` may be resolved to."""
        if name not in self.bound and self._is_copy(name):
            offered = (file for index in self._all for file in self._on(index, name))
            return list({file.filename: file for file in offered}.values())
        source = self.bound.get(name) or self.hider(name) or self.public
        return self._on(source, name) if source else []

    def hider(self, name: str) -> Index | None:
        """The private index that keeps `name` from the public one."""
        if name in self.bound or self._is_copy(name):
            return None
        return next((index for index in self.private if self._on(index, name)), None)

    def is_public(self, name: str, sha256: str | None) -> bool:
        return bool(self.public and any(file.sha256 == sha256 for file in self._on(self.public, name)))

    def keep_public(self, name: str) -> None:
        self._copies[name] = True

    def raise_failure(self) -> None:
        """What kept a private index from answering while uv ran, if anything did."""
        if "_first" in vars(self) and self._first.failures:
            failure = self._first.failures[0]
            self._first.failures.clear()
            raise failure

    def with_login(self, url: str) -> str:
        for index in (*self._all, *self.bound.values()):
            url = with_login_of(url_of(index), url)
        return url

    @cached_property
    def cache(self) -> Path:
        """uv's cache notes each URL, less its login."""
        urls = [split_login(url_of(index))[0] for index in (*self._all, *self.bound.values())]
        urls += self.locations.filled_in().values()
        return uv.cache(private=any(without_login(url) != url for url in urls))

    def for_uv(self) -> tuple[list[dict[str, Any]], dict[str, str]]:
        """The indexes as uv's settings list them, and the variables with its cache and their logins."""
        tables: list[dict[str, Any]] = []
        variables = {"UV_CACHE_DIR": str(self.cache)}
        if self.private or self.bound or not self.public:
            tables.append({"url": self._first.url, "default": not self.public, **_KEEP_FILES})
            direct = ",".join(filter(None, [os.environ.get("NO_PROXY") or os.environ.get("no_proxy"), HOST]))
            variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), direct)
        for number, index in enumerate(dict.fromkeys((*self._all, *self.bound.values()))):
            url, login = split_login(url_of(index))
            table = {"name": f"i{number}", "url": url, "format": "flat" if index.flat else "simple", **_KEEP_FILES}
            tables.append(table | {"default": index == self.public, "explicit": index != self.public})
            if login:
                variables |= {f"UV_INDEX_I{number}_USERNAME": login[0], f"UV_INDEX_I{number}_PASSWORD": login[1]}
        return tables, variables

    @cached_property
    def _first(self) -> FirstIndex:
        return FirstIndex(self._private_files)

    def _private_files(self, name: str) -> list[IndexFile] | None:
        """None if the public index has all that `name` may be resolved to."""
        if name in self.bound:
            if files := self.files(name):
                return files
            raise ConflictError(
                f"{name} is to come from {redact(url_of(self.bound[name]))}, which does not have it.",
                "Check that index's URL, and your login there.",
            )
        if not any(self._on(index, name) for index in self.private):
            return None
        files = self.files(name)
        return None if self.public and self._is_copy(name) and len(files) == len(self._on(self.public, name)) else files

    @property
    def _all(self) -> list[Index]:
        return [*self.private, *filter(None, [self.public])]

    def _mirrored(self, index: Index) -> Index:
        return self.public if self.public and not self.locations.main_index and indexes.is_pypi(index.url) else index

    def _on(self, index: Index, name: str) -> list[IndexFile]:
        if index.flat and (index, "") not in self._listings:
            self._listings[index, ""] = indexes.list_page(url_of(index))
        if (index, name) not in self._listings:
            files = indexes.of_project(name, self._listings[index, ""]) if index.flat else files_on(index, name)
            self._listings[index, name] = [file for file in files if file.version]
        return self._listings[index, name]

    def _is_copy(self, name: str) -> bool:
        if name not in self._copies:
            self._copies[name] = self._holds_copies(name)
        return self._copies[name]

    def _holds_copies(self, name: str) -> bool:
        """Whether the private indexes have only the public project's releases. Nobody can forge a file's hash."""
        held = [files for index in self.private if (files := self._on(index, name))]
        if not held or not self.public or name in self.locations.public:
            return bool(held and self.public)
        public = self._on(self.public, name)
        hashes, versions = {file.filename: file for file in public}, {file.version for file in public}
        return all(
            all(file.version in versions for file in files)
            and any(_same(file, hashes[file.filename]) for file in files if file.filename in hashes)
            for files in held
        )


def _ranked(locations: PypiLocations) -> tuple[Index | None, list[Index]]:
    """The public index, and the others in their order. A project that names PyPI gets the user's mirror of it."""
    users = users_indexes()
    if NetworkSettings().pip.no_index:
        return None, [index for index in (*locations.indexes, *users) if index.flat]
    usual = next((index for index in users if indexes.is_pypi(index.url)), users[-1])
    main = Index(locations.main_index) if locations.main_index else users[-1]
    named = [*locations.indexes, *users[:-1], main]
    public = [index for index in named if indexes.is_pypi(index.url) or _address(index) == _address(usual)]
    private = [index for index in dict.fromkeys(named) if index not in public]
    if not public:
        return main, [index for index in private if index != main]
    return next((index for index in public if not indexes.is_pypi(index.url)), usual), private


def _address(index: Index) -> str:
    return split_login(url_of(index))[0].rstrip("/")


def _same(one: IndexFile, other: IndexFile) -> bool:
    hashes = [file.sha256 or ((path := local_path(file.url)) and sha256_of(path)) for file in (one, other)]
    return bool(hashes[0]) and hashes[0] == hashes[1]
