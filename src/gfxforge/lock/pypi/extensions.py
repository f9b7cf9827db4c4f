"""The requirements of a folder or a repository with GPU sources, whose setup.py may not run without a GPU toolkit.

It is run with ours, and uv is told what it said.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qs

from gfxforge.builder.runner import BuildError
from gfxforge.lock.conflicts import UnportableError
from gfxforge.lock.pypi import gpu_code
from gfxforge.lock.request import PypiRequirement, VariantRequest
from gfxforge.net.urls import expand, local_path, redact
from gfxforge.pins.lockfile import PypiPin
from gfxforge.recipes import git
from gfxforge.scaffold import recipe

_REFERENCE = re.compile(r"(?P<url>(git\+\w+|file)://[^\s\[#]*(#\S*)?)(?P<extras>\[[^]]*\])?(?P<rest>.*)")


class Extensions:
    def __init__(self, lock_folder: Path) -> None:
        self.lock_folder = lock_folder
        self.recorded: dict[tuple[str, str], tuple[str, ...]] = {}  # by name and version
        self._names: dict[str, str | None] = {}  # by URL; None for what is no extension

    def named(self, line: str, asked: PypiRequirement, request: VariantRequest, kept: Sequence[PypiPin]) -> str:
        """`line`, with the name before the URL of an extension: uv would run its setup.py to learn that."""
        match = _REFERENCE.search(line)
        if not match or not (match["url"].startswith("git+") or (asked.path and asked.path.is_dir())):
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


def _pin(name: str | None, url: str, request: VariantRequest, kept: Sequence[PypiPin]) -> PypiPin | None:
    if url.startswith("file:"):
        return PypiPin(name=name or "folder", path=str(local_path(url)))
    address, _, fragment = expand(url).partition("#")
    folder, revision = next(iter(parse_qs(fragment).get("subdirectory", ())), ""), git.revision_in(address)
    repository = request.locations.for_lock(address.removeprefix("git+").removesuffix(f"@{revision}"))
    for pin in kept:
        if (pin.git, pin.ref, pin.subdirectory or "") == (repository, revision, folder):
            return pin
    if not (source := git.resolve(address + f"#subdirectory={folder}" * bool(folder))):
        return None
    return PypiPin(name=name or "repository", git=source.git, commit=source.commit, subdirectory=folder)
