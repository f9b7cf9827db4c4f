"""A source that no registry carries: an archive at its maker's URL, or whatever the user names in its place."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from gfxforge.core.documents import Model, check_version, read_yaml, validate
from gfxforge.core.errors import InputError
from gfxforge.core.files import locked, read_text, sha256_of, write_text
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import log, step
from gfxforge.core.scratch import scratch_folder
from gfxforge.formats.extract import extract, top_folder
from gfxforge.net import download
from gfxforge.net.download import UnreachableError
from gfxforge.net.urls import expand, local_path, redact
from gfxforge.recipes.local import LocalSource

# The hash of each URL's file as it was first fetched, in the current directory.
RECORD = Path("lockfiles/sources/upstream.yaml")
MAX_UNPACKED_BYTES = 64 * 2**30

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]
Member = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class _Record(Model):
    version: int
    sha256: dict[str, Sha256]


class UpstreamSource(Model):
    """It is staged unpacked, as a folder with its own name."""

    upstream: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]*$")]
    url: str
    sha256: Sha256 | None = None
    # For each of these files, how one of its lines must begin, in whole words: the proof of the right release.
    holds: dict[Member, str] = Field(default={})

    @property
    def staged_name(self) -> str:
        return self.upstream

    @property
    def variable(self) -> str:
        return f"GFXFORGE_SOURCE_{self.upstream.upper().replace('-', '_')}"

    @property
    def location(self) -> str | Path:
        named = os.environ.get(self.variable, "").strip() or self.url
        if not named or ("://" in named and not local_path(named)):
            return named
        path = (local_path(named) or Path(named).expanduser()).absolute()
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} does not exist.", f"Name a folder, an archive or a URL in {self.variable}.")
        return path

    def digest(self) -> str:
        """Stands for it among a build's inputs. Nothing is fetched: a URL's file is held to its first hash."""
        location = self.location
        if isinstance(location, str):
            return redact(location)
        return LocalSource(path=location).digest() if _is_checkout(location) else _digest(location)

    def tree(self) -> Path:
        """The source as a folder, fetched and checked."""
        location = self.location
        path = self._fetch(location) if isinstance(location, str) else location
        tree = path if path.is_dir() else _unpacked(path, redact(str(location)))
        for name, wanted in self.holds.items():
            lines = read_text(tree / name).splitlines() if (tree / name).is_file() else None
            if not any(line.split()[: len(wanted.split())] == wanted.split() for line in lines or ()):
                found = f"it has no {name}" if lines is None else f"its {name} says {_likest(lines, wanted)!r}"
                raise InputError(
                    f"{redact(str(location))} is not the {self.upstream} that this build needs ({wanted}): {found}.",
                    f"Name that one in {self.variable}, or choose this one's version in matrix.yaml.",
                )
        return tree

    def stage(self, folder: Path) -> None:
        tree = self.tree()
        if _is_checkout(tree):
            LocalSource(path=tree).copy_to(folder / self.upstream)
        else:
            shutil.copytree(tree, folder / self.upstream, symlinks=True)

    def _fetch(self, url: str) -> Path:
        with locked(cache_entry("upstream", ".lock"), self.upstream):
            recorded = _recorded()
            known = (self.sha256 if url == self.url else None) or recorded.get(redact(url))
            target = cache_entry("upstream", hashlib.sha256(redact(url).encode()).hexdigest())
            try:
                with step(f"fetching {redact(url)}"):
                    download.fetch(expand(url), target, known)
            except UnreachableError as error:
                fix = f"Name a folder, an archive or another URL for {self.upstream} in {self.variable}."
                raise UnreachableError(error.message, fix) from None
            if not known:
                recorded[redact(url)] = sha256_of(target)
                entries = "".join(f"  {_quoted(key)}: {_quoted(value)}\n" for key, value in sorted(recorded.items()))
                write_text(RECORD, f"version: 1\nsha256:\n{entries}")
                log.warning("%s has no pinned hash. %s now holds this file's: commit it.", redact(url), RECORD)
        return target


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _recorded() -> dict[str, str]:
    if not RECORD.exists():
        return {}
    data = read_yaml(RECORD)
    check_version(data, 1, RECORD)
    return validate(_Record, data, RECORD).sha256


def _likest(lines: list[str], wanted: str) -> str:
    return max(lines, key=lambda line: len(os.path.commonprefix([line, wanted])), default="").strip()[:80]


def _is_checkout(path: Path) -> bool:
    return (path / ".git").exists()


def _digest(path: Path) -> str:
    """A hash of the contents. They can be gigabytes, so they are read again only once a size or a time has changed."""
    files = (
        [path]
        if path.is_file()
        else sorted(entry for entry in path.rglob("*") if entry.is_symlink() or entry.is_file())
    )
    stats = [(file, file.stat() if file == path else file.lstat()) for file in files]
    listing = repr([(str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats])
    memo = cache_entry("upstream", "digests", hashlib.sha256(os.fsencode(listing)).hexdigest())
    if not memo.exists():
        contents = [
            (
                str(file.relative_to(path)),
                str(file.readlink()) if file != path and file.is_symlink() else sha256_of(file),
            )
            for file in files
        ]
        write_text(memo, hashlib.sha256(repr(contents).encode()).hexdigest())
    return memo.read_text()


def _unpacked(archive: Path, shown: str) -> Path:
    """The archive's contents in the cache, less the one folder that holds them all."""
    target = cache_entry("upstream", "unpacked", _digest(archive))
    with locked(target.with_suffix(".lock"), shown):
        if not target.exists():
            with step(f"unpacking {shown}"), scratch_folder(target.parent) as scratch:
                root = scratch / "root"
                extract(archive, root, shown, max_bytes=MAX_UNPACKED_BYTES)
                top_folder(root).rename(target)
    return target
