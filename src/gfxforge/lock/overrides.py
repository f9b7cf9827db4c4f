"""An env's `overrides` and `exclude`: replacing or dropping a requirement, whoever has it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from rattler import MatchSpec
from rattler.exceptions import InvalidMatchSpecError

from gfxforge.core.errors import InputError
from gfxforge.envs.spec import Env
from gfxforge.filter import Entry, Rules, family, filter_entries
from gfxforge.net.urls import redact

_NAME = r"[A-Za-z0-9_][\w.-]*"


def key(name: str) -> str:
    """One name for a package, in PyPI's spelling and in conda's."""
    normal = canonicalize_name(name)
    return family.member(normal, "pypi") or family.member(normal, "conda") or normal


def conda_bounds(specifier: object) -> str:
    return re.sub(r"===|==(?=[^,]*\*)", lambda match: "==" if match[0] == "===" else "=", str(specifier))


@dataclass(frozen=True)
class Override:
    bounds: str  # as conda reads them
    entry: Entry | None  # None if it is no requirement of PyPI's, such as `openssl >=1.1.1w`


@dataclass(frozen=True)
class Overrides:
    replaced: Mapping[str, Override] = field(default_factory=dict)
    excluded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, env: Env, rules: Rules, from_files: Iterable[Entry] = ()) -> Self:
        """An env's word outranks that of the env which it extends, and of its files."""
        replaced = {key(entry.name): _from_entry(entry) for entry in from_files if entry.name}
        excluded: set[str] = set()
        for ancestor in env.lineage:
            own = dict(_parse(line, ancestor, rules) for line in ancestor.file.overrides)
            dropped = {_excluded(name, ancestor) for name in ancestor.file.exclude}
            if both := sorted(dropped & own.keys()):
                raise InputError(f"{ancestor.path}: {both[0]} is both overridden and excluded.", "Keep one of the two.")
            replaced, excluded = replaced | own, (excluded - own.keys()) | dropped
        return cls({name: new for name, new in replaced.items() if name not in excluded}, frozenset(excluded))

    def touches(self, name: str | None) -> bool:
        return bool(name) and (key(name or "") in self.replaced or key(name or "") in self.excluded)

    def conda(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if not self.touches(entry.name):
                yield entry
            elif new := self.replaced.get(key(entry.name or "")):
                channel = "".join(entry.text.rpartition("::")[:2])
                yield replace(entry, text=f"{channel}{entry.name} {new.bounds}".strip())

    def pypi(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """A replaced requirement keeps its extras and its marker."""
        for entry in entries:
            if not self.touches(entry.name):
                yield entry
            elif new := self.replaced.get(key(entry.name or "")):
                old, written = _requirement(entry), _requirement(new.entry) if new.entry else Requirement("any")
                written.name, written.extras, written.marker = old.name, old.extras | written.extras, old.marker
                yield replace(new.entry or entry, text=str(written), origin=entry.origin, url=written.url, hashes=())

    def for_uv(self, asked: Iterable[Entry]) -> Iterator[Entry]:
        """uv puts an override in the place of a whole requirement, so it must carry the extras that were asked for."""
        extras: dict[str, set[str]] = {}
        for entry in (entry for entry in asked if self.touches(entry.name)):
            extras.setdefault(key(entry.name or ""), set()).update(_requirement(entry).extras)
        for name, new in self.replaced.items():
            if new.entry and name != family.PYTHON:
                written = _requirement(new.entry)
                written.name, written.extras = name, written.extras | extras.get(name, set())
                yield replace(new.entry, name=name, text=str(written))

    def limits(self) -> Iterator[str]:
        """What they ask of conda's packages, wherever those are present."""
        return (f"{name} {new.bounds}" for name, new in self.replaced.items() if new.bounds)


def _requirement(entry: Entry) -> Requirement:
    try:
        return Requirement(entry.text)
    except InvalidRequirement:  # a bare URL or path, which its file name or its #egg names
        return Requirement(entry.name or "any")


def _from_entry(entry: Entry) -> Override:
    return Override(conda_bounds(re.sub(r"\+[^,]*", "", str(_requirement(entry).specifier))), entry)


def _parse(line: str, env: Env, rules: Rules) -> tuple[str, Override]:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        pass
    else:
        name = canonicalize_name(requirement.name)
        if requirement.url and not filter_entries([line], "pypi", rules, str(env.path)).pypi:
            raise InputError(f"{env.path}: the override {redact(line)} is CUDA-only.", "Name another build of it.")
        return key(name), _from_entry(Entry(name, line, str(env.path), env.path.parent, requirement.url))
    if match := re.fullmatch(rf"({_NAME})\s*([<>=!~\d][\w.*,|<>=!~]*)?", line):
        try:
            MatchSpec(line)
            return key(match[1]), Override(match[2] or "", None)
        except InvalidMatchSpecError:
            pass
    raise InputError(
        f"{env.path}: the override {redact(line)!r} is not a requirement.",
        "Write it as `numpy>=2`, as `NAME @ URL`, or as a bare name, which lifts every bound.",
    )


def _excluded(name: str, env: Env) -> str:
    if not re.fullmatch(_NAME, name):
        raise InputError(
            f"{env.path}: `exclude` lists names, and has {redact(name)!r}.", "A bound goes in `overrides`."
        )
    if key(name) in (family.PYTHON, "torch"):
        raise InputError(f"{env.path}: {name} cannot be excluded.", "To lift the bounds on it, list it in `overrides`.")
    return key(name)
