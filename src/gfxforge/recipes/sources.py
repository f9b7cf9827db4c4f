"""A recipe's `sources.yaml`: what it is built from, pinned by hash and tied to no mirror."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import StringConstraints

from gfxforge.core.documents import Model, check_version, read_yaml, validate
from gfxforge.core.errors import InputError
from gfxforge.core.files import link_or_copy
from gfxforge.core.paths import bundled
from gfxforge.net import indexes
from gfxforge.net.urls import shareable, split_login
from gfxforge.recipes import debian
from gfxforge.recipes.git import GitSource
from gfxforge.recipes.local import LocalSource, is_litter
from gfxforge.recipes.upstream import Sha256, UpstreamSource

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.+~-]*$")]


def from_pypi(name: str, filename: str, sha256: str) -> Path:
    """A file of the user's Python index, from the cache if it is there."""
    return indexes.fetch_from_index(name, filename, sha256)


class PypiSource(Model):
    pypi: FileName
    file: FileName
    sha256: Sha256

    @property
    def staged_name(self) -> str:
        return self.file

    def stage(self, folder: Path) -> None:
        link_or_copy(from_pypi(self.pypi, self.file, self.sha256), folder / self.file)


class DebianSource(Model):
    """A binary package, or the upstream tarball of a source package."""

    debian: FileName
    file: Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9.+-]*_[\w.+~-]+(_\w+\.deb|\.orig\.tar\.\w+)$")]
    sha256: Sha256
    # The name of the file in Debian's snapshot archive. Only the sha256 is trusted.
    sha1: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
    suite: FileName = "experimental"

    @property
    def staged_name(self) -> str:
        return self.file

    def stage(self, folder: Path) -> None:
        link_or_copy(debian.fetch(self.file, self.suite, self.sha256, self.sha1), folder / self.file)


class BundledSource(Model):
    """A file or folder of gfxforge itself."""

    bundled: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]

    @property
    def path(self) -> Path:
        path = bundled(self.bundled)
        if not path.exists():
            raise InputError(f"gfxforge has no bundled source {self.bundled!r}.", "Correct the recipe's sources.yaml.")
        return path

    @property
    def staged_name(self) -> str:
        return self.bundled.rpartition("/")[2]

    def stage(self, folder: Path) -> None:
        copy_files(self.path, folder / self.staged_name)


Source = PypiSource | DebianSource | BundledSource | LocalSource | UpstreamSource | GitSource
_KINDS: dict[str, type[Source]] = {
    "pypi": PypiSource,
    "debian": DebianSource,
    "bundled": BundledSource,
    "path": LocalSource,
    "upstream": UpstreamSource,
    "git": GitSource,
}


class _SourcesFile(Model):
    version: int
    sources: list[dict[str, str | dict[str, str]]]


def read_sources(recipe_dir: Path, variables: Mapping[str, str] | None = None) -> tuple[Source, ...]:
    """`${{ NAME }}` in a value stands for that one of `variables`. A source's `when` says for which it is used."""
    path = recipe_dir / "sources.yaml"
    if not path.exists():
        return ()
    data = read_yaml(path)
    check_version(data, 1, path)
    sources: list[Source] = []
    for number, entry in enumerate(validate(_SourcesFile, data, path).sources, 1):
        when = entry.pop("when", {})
        if not isinstance(when, dict):
            raise InputError(f"{path}: source {number} has a malformed `when`.", 'Write `when: {python: "3.12"}`.')
        if any(_filled(f"${{{{ {name} }}}}", variables or {}, path) != value for name, value in when.items()):
            continue
        kind = next((_KINDS[key] for key in entry if key in _KINDS), None)
        if not kind:
            raise InputError(f"{path}: source {number} has no origin.", f"Give it one of {', '.join(_KINDS)}.")
        if kind is LocalSource:
            entry["path"] = str((recipe_dir / str(entry["path"])).resolve())
        else:
            entry = _filled(entry, variables or {}, path)
        for url in (str(entry[key]) for key in ("git", "url") if key in entry):
            if split_login(url)[1] and split_login(url)[1] != split_login(shareable(url))[1]:
                raise InputError(
                    f"{path}: source {number} has a login in its URL, and every package carries its recipe.",
                    "Write the password as ${NAME}, and export that variable; or put the login in ~/.netrc.",
                )
        sources.append(validate(kind, entry, f"{path}: source {number}"))
    return tuple(sources)


def _filled(value: Any, variables: Mapping[str, str], path: Path) -> Any:
    def look_up(match: re.Match[str]) -> str:
        if match[1] not in variables:
            raise InputError(f"{path}: there is no variable {match[1]!r}.", f"Choose from {', '.join(variables)}.")
        return variables[match[1]]

    if isinstance(value, dict):
        return {key: _filled(item, variables, path) for key, item in value.items()}
    return re.sub(r"\$\{\{\s*(.*?)\s*\}\}", look_up, value)


def files_under(path: Path) -> Iterator[Path]:
    """The files that count as source, in a fixed order: no hidden files, no bytecode and no editor's backups."""
    if path.is_file():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not child.name.startswith(".") and child.name != "__pycache__" and not is_litter(child.name):
            yield from files_under(child)


def contents(file: Path) -> bytes:
    """A checkout with Windows line endings has the same inputs, and gives the same package."""
    data = file.read_bytes()
    # A patch for a source with CRLF has both endings, and they matter.
    mixed_patch = file.suffix in (".patch", ".diff") and data.count(b"\n") != data.count(b"\r\n")
    return data if b"\0" in data or mixed_patch else data.replace(b"\r\n", b"\n")


def copy_files(source: Path, target: Path) -> None:
    for file in files_under(source):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(contents(file))
