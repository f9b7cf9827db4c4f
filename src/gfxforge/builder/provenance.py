"""What a package records of its inputs, each by hash: enough to build it again with no checkout."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import StringConstraints

from gfxforge.conda.archive import sha256_as
from gfxforge.core.documents import Model
from gfxforge.core.files import sha256_of
from gfxforge.pins.lockfile import CondaPin, Sha256, Word
from gfxforge.recipes.planning import PACKAGER_VERSION, Planned
from gfxforge.recipes.sources import BundledSource, DebianSource, PypiSource
from gfxforge.recipes.upstream import UpstreamSource

FORMAT = 1
# Under a package's info/. The second holds the recipe as it was staged, with those sources that are gfxforge's own.
FILE, RECIPE = "gfxforge/provenance.json", "gfxforge/recipe"

Name = Annotated[str, StringConstraints(pattern=r"^[^/\x00]*[^/.\x00][^/\x00]*$")]


class RecordedSource(Model):
    """A file or folder in the recipe's `sources/`. One that lay on the builder's machine has no origin."""

    name: Name
    sha256: Sha256
    origin: PypiSource | DebianSource | UpstreamSource | BundledSource | None = None


class Own(Model):
    """One of our packages. The sha256 is that of its build number 0."""

    name: Word
    version: Word
    build: Word
    subdir: Word
    label: Word | None = None
    sha256: Sha256

    @property
    def build_prefix(self) -> str:
        return self.build


class Environment(Model):
    ours: tuple[Own, ...] = ()
    conda: tuple[CondaPin, ...] = ()


class Provenance(Model):
    version: int
    inputs: Sha256
    recipe: dict[str, Sha256]
    sources: tuple[RecordedSource, ...]
    environments: dict[Word, Environment]
    rattler_build: Word
    # On the native route, the versions of the site's PyTorch and compiler.
    site: str | None = None
    packager: int = 1

    @classmethod
    def of(cls, package: Planned, staged: Path, built_with: Sequence[Path]) -> Self:
        """`built_with` has the files of `package.built_with`, in that order."""
        ours = {
            tool.name: Own(
                name=tool.name,
                version=tool.version,
                build=tool.build_prefix,
                subdir=tool.subdir,
                label=tool.label,
                sha256=sha256_as(file, 0),
            )
            for tool, file in zip(package.built_with, built_with, strict=True)
        }
        sources = tuple(
            RecordedSource(
                name=source.staged_name,
                sha256=digest(staged / "sources" / source.staged_name),
                origin=source
                if isinstance(source, PypiSource | DebianSource | UpstreamSource | BundledSource)
                else None,
            )
            for source in package.sources
        )
        return cls(
            version=FORMAT,
            inputs=package.inputs,
            recipe={name: sha256_of(path) for name, path in _carried(staged, sources)},
            sources=sources,
            environments={
                kind: Environment(ours=tuple(ours[name] for name in toolchain.ours), conda=toolchain.pins or ())
                for kind, toolchain in package.toolchains.items()
            },
            rattler_build=package.rattler_build,
            site=package.site.identity if package.site else None,
            packager=PACKAGER_VERSION,
        )

    @property
    def ours(self) -> list[Own]:
        return list(dict.fromkeys(own for environment in self.environments.values() for own in environment.ours))

    @property
    def conda(self) -> list[CondaPin]:
        return list(dict.fromkeys(pin for environment in self.environments.values() for pin in environment.conda))

    def files(self, staged: Path) -> Mapping[str, Any]:
        """What goes into the package's info/."""
        carried = {f"{RECIPE}/{name}": (staged / name).read_bytes() for name in self.recipe}
        return {FILE: self.model_dump(mode="json", exclude_defaults=True), **carried}


def digest(path: Path) -> str:
    """A file's sha256, or for a folder that of the list of its files' names and hashes."""
    if path.is_file():
        return sha256_of(path)
    lines = (
        f"{entry.relative_to(path)} {entry.readlink() if entry.is_symlink() else sha256_of(entry)}\n"
        for entry in path.rglob("*")
        if entry.is_symlink() or entry.is_file()
    )
    return hashlib.sha256(os.fsencode("".join(sorted(lines)))).hexdigest()


def _carried(staged: Path, sources: Sequence[RecordedSource]) -> Iterator[tuple[str, Path]]:
    elsewhere = {("sources", source.name) for source in sources if not isinstance(source.origin, BundledSource)}
    for path in staged.rglob("*"):
        if path.relative_to(staged).parts[:2] not in elsewhere and path.is_file():
            yield str(path.relative_to(staged)), path
