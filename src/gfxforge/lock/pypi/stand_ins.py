"""Empty wheels that tell uv which distributions conda brings, so that it never takes them from PyPI."""

import json
import re
import zipfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from email.parser import BytesHeaderParser
from functools import cache
from pathlib import Path
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from gfxforge.conda import package_cache
from gfxforge.conda.package_cache import Artifact, CachedPackage
from gfxforge.core.files import replacing, write_text
from gfxforge.core.paths import cache_entry, cache_tree
from gfxforge.envs.catalog import OwnPackage
from gfxforge.filter import Rules, filter_entries
from gfxforge.formats.extract import read_member
from gfxforge.pins.lockfile import digest

_METADATA = re.compile(r"(lib/python[^/]*/)?site-packages/[^/]+\.(dist-info/METADATA|egg-info(/PKG-INFO)?)")


@dataclass(frozen=True)
class StandIn:
    name: str
    version: str
    package: str  # the conda package that brings it
    # What its extras need. Its other requirements are that package's business.
    extras: tuple[str, ...] = ()

    @classmethod
    def from_metadata(cls, metadata: bytes, package: str, package_version: str) -> Self | None:
        fields = BytesHeaderParser().parsebytes(metadata)
        # Many conda packages were built without their version control tag, and call themselves 0.0.0.
        versions = [text for text in (str(fields["Version"]), package_version) if _is_release(text)]
        if not (fields["Name"] and versions):
            return None
        extras = tuple(line for line in map(str, fields.get_all("Requires-Dist", [])) if _is_for_an_extra(line))
        return cls(canonicalize_name(fields["Name"]), versions[0], package, extras)

    @property
    def extra_names(self) -> list[str]:
        return extras_in(self.extras)

    def wheel(self) -> Path:
        stem = f"{self.name.replace('-', '_')}-{Version(self.version)}"
        path = cache_entry("stand-ins", digest(asdict(self))[:16]) / f"{stem}-py3-none-any.whl"
        if path.exists():
            return path
        metadata = ["Metadata-Version: 2.1", f"Name: {self.name}", f"Version: {self.version}"]
        metadata += [f"Provides-Extra: {name}" for name in self.extra_names]
        metadata += [f"Requires-Dist: {line}" for line in self.extras]
        with replacing(path) as partial, zipfile.ZipFile(partial, "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join([*metadata, ""]))
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
        return path


def extras_in(requirements: Iterable[str]) -> list[str]:
    return sorted({name for line in requirements for name in re.findall(r"extra\s*==\s*[\"']([^\"']+)", line)})


def of_own(name: str, package: OwnPackage, rules: Rules) -> StandIn:
    """A distribution of ours. The extras in its sdist are filtered, so that `monai[all]` can be asked for."""
    plain = StandIn(name, package.provides[name], package.pin.name)
    sdist = package.sdist(name)
    return replace(plain, extras=_fit_extras(sdist, rules)) if sdist else plain


@cache
def _extras_of(sdist: Path) -> tuple[str, ...]:
    found = StandIn.from_metadata(read_member(sdist, "PKG-INFO"), "", "")
    return found.extras if found else ()


def _fit_extras(sdist: Path, rules: Rules) -> tuple[str, ...]:
    lines = []
    for line in _extras_of(sdist):
        bare, _, marker = line.partition(";")
        fit = filter_entries([bare], "pypi", rules, sdist.name)
        names = [*(entry.text for entry in fit.pypi), *(rules.wheel(entry.text).name for entry in fit.conda)]
        lines += [f"{name};{marker}" for name in names]
    return tuple(lines)


def of_packages(artifacts: Iterable[Artifact]) -> list[StandIn]:
    """The distributions inside conda packages. Their names differ too often to guess, so each is opened, once."""
    folder = cache_tree("stand-ins", "v1")
    notes = {artifact: folder / f"{artifact.sha256}.json" for artifact in artifacts}
    for package in package_cache.fetch(artifact for artifact, note in notes.items() if not note.exists()):
        write_text(notes[package.artifact], json.dumps([asdict(stand_in) for stand_in in _inside(package)]))
    entries = (entry for note in notes.values() for entry in json.loads(note.read_text(encoding="utf-8")))
    return [StandIn(**entry | {"extras": tuple(entry["extras"])}) for entry in entries]


def _inside(package: CachedPackage) -> list[StandIn]:
    name, version, _ = package.artifact.stem.rsplit("-", 2)
    paths = [entry["_path"] for entry in package.paths if _METADATA.fullmatch(entry["_path"])]
    found = (StandIn.from_metadata(metadata, name, version) for metadata in package.read(paths).values())
    return [stand_in for stand_in in found if stand_in]


def _is_release(text: str) -> bool:
    try:
        return any(Version(text).release)
    except InvalidVersion:
        return False


def _is_for_an_extra(line: str) -> bool:
    try:
        return "extra" in str(Requirement(line).marker)
    except InvalidRequirement:
        return False
