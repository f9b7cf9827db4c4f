"""Finding and fetching files on Python package indexes."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from gfxforge.core.errors import InputError
from gfxforge.core.files import sha256_of
from gfxforge.core.paths import cache_entry
from gfxforge.net import download
from gfxforge.net.download import NotFoundError, UnreachableError
from gfxforge.net.pip_settings import as_url
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import local_path, redact, with_login_of, without_login

if TYPE_CHECKING:
    from unearth import Link

_JSON = "application/vnd.pypi.simple.v1+json"


@dataclass(frozen=True)
class IndexFile:
    filename: str
    url: str = field(repr=False)  # may hold a password
    sha256: str | None
    requires_python: str | None = None
    yanked: bool = False
    has_metadata: bool = False  # the index serves its METADATA beside it
    size: int | None = None
    uploaded: date | None = None

    @cached_property
    def version(self) -> Version | None:
        with suppress(ValueError):
            parse = parse_wheel_filename if self.filename.endswith(".whl") else parse_sdist_filename
            return parse(self.filename)[1]
        return None


@cache
def pypi_url() -> str:
    from unearth import PackageFinder  # slow to import

    return str(PackageFinder().sources[0]["url"])


def is_pypi(url: str) -> bool:
    return without_login(url).partition("://")[2].rstrip("/") == pypi_url().partition("://")[2].rstrip("/")


def index_urls() -> list[str]:
    """The user's PyPI index and then their extra ones. The URLs may hold passwords."""
    settings = NetworkSettings().pip
    if settings.no_index:
        return []
    return [settings.index_url or pypi_url(), *settings.extra_index_urls]


def list_files(name: str, index: str) -> list[IndexFile]:
    """The files of the project `name` on `index`. There are none if the index does not know it."""
    return list_page(f"{as_url(index).rstrip('/')}/{canonicalize_name(name)}/")


def list_page(url: str) -> list[IndexFile]:
    """The files that one page links to, or that a local folder holds."""
    from unearth.collector import IndexPage, parse_html_page, parse_json_response
    from unearth.link import Link

    folder = local_path(url)
    if folder and folder.is_dir() and not (folder / "index.html").exists():
        return [IndexFile(path.name, path.as_uri(), None) for path in sorted(folder.iterdir()) if path.is_file()]
    url = f"{url.rstrip('/')}/" if folder and folder.is_dir() else url  # its page's links start from inside it
    try:
        got = download.page(url, f"{_JSON}, text/html;q=0.5")
    except NotFoundError:
        return []
    parse = parse_json_response if got.content_type.startswith(_JSON) else parse_html_page
    try:
        links = list(parse(IndexPage(Link(got.url), got.body, None, got.content_type)))
        entries = json.loads(got.body).get("files", ()) if parse is parse_json_response else ()
        facts = {entry.get("filename"): entry for entry in entries}
    except (ValueError, AttributeError, TypeError):
        raise UnreachableError(f"{redact(url)} is not a package index's page.", "Check the index's URL.") from None
    # A server's page must not make us read this machine's files.
    files = (_index_file(link, url) for link in links if folder or not link.is_file)
    return [_with_facts(file, facts.get(file.filename, {})) for file in files]


def _with_facts(file: IndexFile, entry: dict[str, Any]) -> IndexFile:
    """Those that only a page in JSON has."""
    uploaded = None
    with suppress(ValueError):
        uploaded = date.fromisoformat(str(entry.get("upload-time"))[:10])
    return replace(file, size=size if isinstance(size := entry.get("size"), int) else None, uploaded=uploaded)


def of_project(name: str, files: Iterable[IndexFile]) -> list[IndexFile]:
    """Those of a page for many projects that are the project `name`'s."""
    start = re.compile("[-_.]+".join(map(re.escape, canonicalize_name(name).split("-"))) + r"-\d", re.IGNORECASE)
    return [file for file in files if start.match(file.filename)]


def _index_file(link: "Link", page: str) -> IndexFile:
    url = link.url_without_fragment
    sha256 = (link.hashes or {}).get("sha256") or (link.hash if link.hash_name == "sha256" else None)
    name, yanked = unquote(urlsplit(url).path.rpartition("/")[2]), link.yank_reason is not None
    return IndexFile(
        name, with_login_of(page, url), sha256, link.requires_python, yanked, bool(link.dist_info_metadata)
    )


def cached_path(filename: str, sha256: str) -> Path:
    """Where the file with this hash lies once it has been fetched."""
    if not re.fullmatch(r"[^/.][^/]*/[0-9a-f]{64}", f"{filename}/{sha256}"):
        raise InputError(f"{filename!r} with sha256 {sha256!r} is not a file name and its hash.", "Correct the entry.")
    return cache_entry("downloads", sha256) / filename


def fetch_from_index(name: str, filename: str, sha256: str, index: str | None = None, size: int | None = None) -> Path:
    """One file of the project `name`, from `index` or else the user's indexes, checked and kept in the cache."""
    target = cached_path(filename, sha256)
    if target.is_file() and sha256_of(target) == sha256:
        return target
    failures: list[UnreachableError | download.HashMismatchError] = []
    for file in _candidates(name, index, failures):
        if file.filename == filename:
            try:
                return download.fetch(file.url, target, sha256, size)
            except (UnreachableError, download.HashMismatchError) as error:
                failures.append(error)
    with suppress(OSError):
        target.parent.rmdir()
    if failures:
        raise failures[0]
    where = redact(", ".join([index] if index else index_urls())) or "the find-links locations"
    raise NotFoundError(f"{filename} is not on {where}.", f"Use an index or a mirror that has this release of {name}.")


def _candidates(
    name: str, index: str | None, failures: list[UnreachableError | download.HashMismatchError]
) -> Iterator[IndexFile]:
    """What each source offers, asked only when needed. The hash is pinned, so any of them will do."""
    links = () if index else NetworkSettings().pip.find_links
    for source in [index] if index else [*links, *index_urls()]:
        try:
            yield from list_page(source) if source in links else list_files(name, source)
        except UnreachableError as error:
            failures.append(error)
