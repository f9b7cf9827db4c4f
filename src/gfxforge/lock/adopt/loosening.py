"""A project's own bounds, each with the steps by which it may be loosened."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from gfxforge.conda import closure
from gfxforge.filter import Dependencies, Entry, family
from gfxforge.lock.overrides import key
from gfxforge.net.urls import local_path


@dataclass
class Bound:
    name: str
    written: str
    origin: str
    now: str  # as it stands, after any steps
    steps: list[str]
    conda: bool = False
    exported: bool = False  # it names a build, as `conda env export` does of all that an env held

    def is_named_in(self, message: str) -> bool:
        """Whether a solver's account of a conflict has this very bound in it."""
        versions = "|".join(map(re.escape, re.findall(r"\d+(?:\.\w+)*", self.now)))
        name = "[-_.]".join(map(re.escape, re.split(r"[-_.]", self.name)))
        # conda's package for a distribution may have a longer name.
        pattern = rf"(?<![\w-])(python-|py-)?{name}(-base)?(\[[^]]*]|\{{[^}}]*}})*(` \(v| ?[=<>!~]*)({versions})(?!\d)"
        return bool(versions and re.search(pattern, message, re.IGNORECASE))


def bounds_in(parts: Iterable[Dependencies]) -> dict[str, Bound]:
    found: dict[str, Bound] = {}
    for part in parts:
        bounds = [*map(_of_pypi, (*part.pypi, *part.constraints)), *map(_of_conda, part.conda)]
        for bound in bounds:
            if bound and bound.steps and key(bound.name) not in family.NAMES.values():
                found.setdefault(key(bound.name), bound)
    return found


def lost_files(parts: Iterable[Dependencies]) -> Iterator[Entry]:
    """`pip freeze` gives the packages of a conda env by the folders that they were once built in."""
    for entry in (entry for part in parts for entry in part.pypi if entry.name and entry.url):
        path = local_path(entry.url or "") if (entry.url or "").startswith("file:///") else None
        if path and " @ " in entry.text and not Path(str(path).partition("#")[0]).exists():
            yield entry


def _of_pypi(entry: Entry) -> Bound | None:
    try:
        specifier = str(Requirement(entry.text).specifier)
    except InvalidRequirement:
        return None
    return Bound(entry.name or "", specifier, entry.origin, specifier, _steps(specifier)) if specifier else None


def _of_conda(entry: Entry) -> Bound | None:
    spec = closure.parse(entry.text)
    version, exported = str(spec.version or ""), bool(spec.build and "*" not in spec.build)
    if not version or not entry.name:
        return None
    if entry.name == family.PYTHON:
        return Bound(entry.name, version, entry.origin, version, [""], conda=True)
    # Another channel numbers some packages in another way, so an export's floor may have to go too.
    steps = [*_steps(version), *([""] if exported else [])]
    return Bound(entry.name, version, entry.origin, version, steps, conda=True, exported=exported)


def _steps(bounds: str) -> list[str]:
    """First the same major release, and then any later one. A lower bound is never given up."""
    clauses = re.findall(r"([<>=!~]*)\s*(\d+(?:\.\d+)*)", bounds)
    if all(operator in (">", ">=", "!=") for operator, _ in clauses):
        return []
    floor = next((version for operator, version in clauses if operator not in ("<", "<=", "!=")), None)
    if not floor:
        return [""]
    ceiling = int(floor.partition(".")[0]) + 1
    wider = not any(
        operator.startswith("<") and int(version.partition(".")[0]) >= ceiling for operator, version in clauses
    )
    return [f">={floor},<{ceiling}"] * wider + [f">={floor}"]
