"""The releases to try for a pin that has had to move, the nearest first."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from gfxforge.lock.adopt.loosening import Bound
from gfxforge.lock.pypi.routing import Routes
from gfxforge.lock.pypi.solve import tag_ranks
from gfxforge.lock.request import VariantRequest
from gfxforge.lock.verdict import versions
from gfxforge.pins.lockfile import Pins


@dataclass
class Move:
    names: tuple[str, ...]  # they are released together, and stay at one version
    versions: list[Version]  # those that are still to be ruled in or out
    best: Version | None = None
    _place: int = 0

    @property
    def trial(self) -> Version | None:
        return self.versions[self._place] if self.versions else self.best

    def learn(self, *, resolves: bool) -> None:
        """The nearest is tried first, and then the middle: a nightly build has hundreds of releases."""
        if self.versions:
            self.best = self.trial if resolves else self.best
            self.versions = self.versions[: self._place] if resolves else self.versions[self._place + 1 :]
            self._place = len(self.versions) // 2


def moves(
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
    for name in (name for name in loosened if name in exact):
        asked = exact[name]
        names = tuple(other for other in sorted(exact) if exact[other] == asked and _are_akin(name, other, asked))
        # A binary from before NumPy 2 resolves with it, and then fails to load.
        is_binary = not (locked[name].file or "").endswith("-any.whl")
        if is_binary and len(names) == 1 and not _is_date(asked) and versions(pins).get("numpy", "1") >= "2":
            continue
        common = sorted(set.intersection(*(set(releases(one)) for one in names)))
        common = [one for one in common if one > asked and (asked.is_prerelease or not one.is_prerelease)]
        # A patch release only mends, so the last of a series stands for it.
        common = common if _is_date(asked) else [*{one.release[:2]: one for one in common}.values()]
        taken = {Version(locked[one].version or "") for one in names}
        if candidates := [one for one in common if len(taken) > 1 or one < max(taken)]:
            found[names] = Move(names, candidates)
    return list(found.values())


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
