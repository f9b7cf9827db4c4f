"""The releases to try for a pin that has had to move, the nearest first."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from gfxforge.conda.closure import name_of
from gfxforge.envs.conda_solve import Channels
from gfxforge.lock.adopt.loosening import Bound
from gfxforge.lock.overrides import key
from gfxforge.lock.pypi.routing import Routes
from gfxforge.lock.pypi.solve import tag_ranks
from gfxforge.lock.request import VariantRequest
from gfxforge.lock.verdict import versions
from gfxforge.pins.lockfile import Pins

_NUMPY_2 = date(2024, 6, 16)


@dataclass
class Move:
    names: tuple[str, ...]  # they are released together, and stay at one version
    versions: list[Version]  # those that are still to be ruled in or out
    in_conda: bool = False
    best: Version | None = None
    _place: int = 0

    @property
    def candidate(self) -> Version | None:
        return self.versions[self._place] if self.versions else self.best

    def learn(self, *, resolves: bool) -> None:
        """The nearest is tried first, and then the middle: a nightly build has hundreds of releases."""
        if self.versions:
            self.best = self.candidate if resolves else self.best
            self.versions = self.versions[: self._place] if resolves else self.versions[self._place + 1 :]
            self._place = len(self.versions) // 2


def on_pypi(
    bounds: Mapping[str, Bound], loosened: Collection[str], pins: Pins, routes: Routes, request: VariantRequest
) -> list[Move]:
    locked = {pin.name: pin for pin in pins.pypi if pin.version and not (pin.url or pin.git or pin.path)}
    exact = {name: version for name in locked if name in bounds and (version := _exact(bounds[name]))}
    fitting = tag_ranks(request.python or "", request.glibc).keys()

    def releases(name: str) -> Iterator[Version]:
        for file in routes.files(name):
            is_wheel = file.filename.endswith(".whl") and not file.yanked
            if is_wheel and file.version and parse_wheel_filename(file.filename)[3] & fitting:
                yield file.version

    found = {}
    for name in (name for name in loosened if name in locked):
        if not (asked := exact.get(name) or _highest(bounds[name])):
            continue
        akin = (other for other in exact if name in exact and exact[other] == asked and _are_akin(name, other, asked))
        names = tuple(sorted({name, *akin}))
        common = set.intersection(*(set(releases(one)) for one in names)) - {exact.get(name)}
        # A binary from before NumPy 2 resolves with it, and then fails to load.
        is_binary = not (locked[name].file or "").endswith("-any.whl")
        if is_binary and len(names) == 1 and not _is_date(asked) and versions(pins).get("numpy", "1") >= "2":
            since = {file.version for file in routes.files(name) if (file.uploaded or date.min) >= _NUMPY_2}
            common = {*{one.major: one for one in sorted(common & since) if not one.is_prerelease}.values()}
        taken = {Version(locked[one].version or "") for one in names}
        if candidates := [one for one in _steps_from(asked, common) if len(taken) > 1 or one < max(taken)]:
            found[names] = Move(names, candidates)
    return list(found.values())


def in_conda(
    bounds: Mapping[str, Bound], loosened: Collection[str], pins: Pins, channels: Channels, python: str
) -> Iterator[Move]:
    """An export also pins every C library that its packages happened to bring. Those may go where they must."""
    for pin in (pin for pin in pins.conda if key(pin.name) in loosened and pin.name != "python"):
        bound, records = bounds[key(pin.name)], channels.matching([pin.name], python)
        if bound.exported and not any("python" in map(name_of, record.depends) for record in records):
            continue
        if (asked := _highest(bound)) and (taken := max(_parsed([pin.version]), default=None)):
            offered = set(_parsed(str(record.version) for record in records))
            # Another build of the very version is no move at all.
            steps = dict.fromkeys([*(offered & {asked} if bound.exported else ()), *_steps_from(asked, offered)])
            if candidates := [one for one in steps if one < taken]:
                yield Move((key(pin.name),), candidates, in_conda=True)


def _steps_from(asked: Version, offered: Iterable[Version]) -> list[Version]:
    """A patch release only mends, so the last of a series stands for it."""
    later = sorted(one for one in offered if one >= asked and (asked.is_prerelease or not one.is_prerelease))
    return later if _is_date(asked) else [*{one.release[:2]: one for one in later}.values()]


def _parsed(texts: Iterable[str]) -> Iterator[Version]:
    for text in texts:
        with suppress(InvalidVersion):
            yield Version(text)


def _highest(bound: Bound) -> Version | None:
    """Where it ends."""
    return max(_parsed(re.findall(r"\d+(?:\.\d+)*", bound.written)), default=None)


def _exact(bound: Bound) -> Version | None:
    match = None if bound.conda else re.fullmatch(r"==(\d+(\.\d+)*(\.?(a|b|rc|dev|post)\d+)*)", bound.written)
    return Version(match[1]) if match else None


def _is_date(version: Version) -> bool:
    return version.major >= 2000 or (version.dev or 0) >= 20000101


def _are_akin(one: str, other: str, version: Version) -> bool:
    """Two packages at one version may be chance, unless it is a day or their names have a word in common."""
    words = [set(name.split("-")) - {"python", "py"} for name in (one, other)]
    return (
        one == other
        or bool(words[0] & words[1])
        or (_is_date(version) and len(version.release) > 2 and version.micro > 0)
    )
