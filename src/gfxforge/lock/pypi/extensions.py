"""The requirements of a source with GPU code that is named by its URL. Its setup.py may not run without a toolkit.

It is run with ours, and uv is told what it said.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qs

from gfxforge.builder.runner import BuildError
from gfxforge.core.files import sha256_of
from gfxforge.core.scratch import scratch_folder
from gfxforge.lock.conflicts import UnportableError
from gfxforge.lock.pypi import gpu_code
from gfxforge.lock.request import PypiRequirement, VariantRequest
from gfxforge.net import download, indexes
from gfxforge.net.urls import expand, local_path, redact
from gfxforge.pins.lockfile import PypiPin
from gfxforge.recipes import git
from gfxforge.scaffold import recipe

_REFERENCE = re.compile(r"(?P<url>(git\+\w+|file|https?)://[^\s\[#]*(#\S*)?)(?P<extras>\[[^]]*\])?(?P<rest>.*)")


class Extensions:
    def __init__(self, lock_folder: Path) -> None:
        self.lock_folder = lock_folder
        self.recorded: dict[tuple[str, str], tuple[str, ...]] = {}  # by name and version
        self._names: dict[str, str | None] = {}  # by URL; None for what is no extension

    def named(self, line: str, asked: PypiRequirement, request: VariantRequest, kept: Sequence[PypiPin]) -> str:
        """`line`, with the name before the URL of an extension: uv would run its setup.py to learn that."""
        match = _REFERENCE.search(line)
        if not match or ".whl" in match["url"] or (match["url"].startswith("file:") and not asked.path):
            return line
        self.learn(asked.name, match["url"], request, kept)
        before, name = line[: match.start()], self._names.get(match["url"])
        if not name or before.rstrip().endswith("@"):
            return line
        return f"{before}{name}{match['extras'] or ''} @ {match['url']}{match['rest']}"

    def learn(self, name: str | None, url: str, request: VariantRequest, kept: Sequence[PypiPin]) -> bool:
        """Returns whether uv can now be told more."""
        if url in self._names or not request.python:
            return False
        pin = _pin(name, url, request, kept)
        if not pin or not (code := gpu_code.of_source(pin, request.locations, self.lock_folder)).is_extension:
            self._names[url] = None
            return False
        if code.blockers and name:
            raise UnportableError(name, " ".join(code.blockers))
        with gpu_code.copy_of(pin, request.locations, self.lock_folder) as tree:
            try:
                project = recipe.project(tree, request.rules.stack)
            except BuildError as error:
                raise UnportableError(name or redact(url), f"its setup.py fails. {error.message}") from None
        self._names[url] = project.name
        self.recorded[project.name, project.version] = project.requirements
        return True


def _archive(name: str | None, url: str, request: VariantRequest, kept: Sequence[PypiPin]) -> PypiPin | None:
    """An sdist, or a repository's snapshot, in the cache."""
    locked = request.locations.for_lock(expand(url))
    if held := next((pin for pin in kept if pin.url == locked), None):
        return held
    file = re.sub(r"[^\w.+-]", "_", url.partition("?")[0].rpartition("/")[2], flags=re.ASCII).lstrip(".+-")
    if not file.endswith((".zip", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")):
        return None
    with scratch_folder() as scratch:
        sha256 = sha256_of(fetched := download.fetch(expand(url), scratch / file, None))
        download.fetch(fetched.as_uri(), indexes.cached_path(file, sha256), sha256)
    return PypiPin(name=name or "archive", file=file, sha256=sha256)


def _pin(name: str | None, url: str, request: VariantRequest, kept: Sequence[PypiPin]) -> PypiPin | None:
    if (path := local_path(url)) and path.is_dir():
        return PypiPin(name=name or "folder", path=str(path))
    if not url.startswith("git+"):
        return _archive(name, url.partition("#")[0], request, kept) if "subdirectory=" not in url else None
    address, _, fragment = expand(url).partition("#")
    folder, revision = next(iter(parse_qs(fragment).get("subdirectory", ())), ""), git.revision_in(address)
    repository = request.locations.for_lock(address.removeprefix("git+").removesuffix(f"@{revision}"))
    for pin in kept:
        if (pin.git, pin.ref, pin.subdirectory or "") == (repository, revision, folder):
            return pin
    if not (source := git.resolve(address + f"#subdirectory={folder}" * bool(folder))):
        return None
    return PypiPin(name=name or "repository", git=source.git, commit=source.commit, subdirectory=folder)
