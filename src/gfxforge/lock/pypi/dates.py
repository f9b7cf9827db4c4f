"""The releases of an earlier day. Old pins were tried with those, and few packages bound the releases yet to come."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from gfxforge.conda.package_cache import PARALLEL_DOWNLOADS
from gfxforge.core.parallel import in_parallel
from gfxforge.lock.pypi.routing import Routes
from gfxforge.lock.pypi.solve import Problem, tag_ranks
from gfxforge.pins.lockfile import PypiPin


def first_day(requirements: Collection[Requirement], routes: Routes) -> date | None:
    """The first on which each of `requirements` had a release. None if the index gives no dates."""

    def released(requirement: Requirement) -> date | None:
        files = routes.files(canonicalize_name(requirement.name))
        fitting = (file for file in files if requirement.specifier.contains(file.version or "", prereleases=True))
        return min((file.uploaded for file in fitting if file.uploaded), default=None)

    return max(filter(None, in_parallel(released, list(requirements), PARALLEL_DOWNLOADS)), default=None)


class Releases:
    """It remembers the names that it has met, as the next answer will mostly have the same."""

    def __init__(self, day: date, python: str, glibc: str, routes: Routes) -> None:
        self.day, self.tags, self.routes = day, tag_ranks(python, glibc).keys(), routes
        self._known: dict[str, dict[Version, date]] = {}

    def meet(self, pins: Iterable[PypiPin]) -> None:
        new = [pin.name for pin in pins if pin.name not in self._known and not (pin.url or pin.git or pin.path)]
        self._known.update(zip(new, in_parallel(self._usable, new, PARALLEL_DOWNLOADS), strict=True))

    def preferred(self, problem: Problem) -> dict[str, str]:
        """Within the env's bounds on each: the last release by the day, or else the first after it."""
        bounds, found = _bounds((*problem.requirements, *problem.constraints, *problem.overrides)), {}
        for name in sorted(self._known.keys() - {pin.name for pin in problem.kept}):
            if offered := {one: day for one, day in self._known[name].items() if one in bounds[name]}:
                found[name] = str(max((one for one, day in offered.items() if day <= self.day), default=min(offered)))
        return found

    def _usable(self, name: str) -> dict[Version, date]:
        """Those with a wheel. An old sdist may no longer build."""
        files = (file for file in self.routes.files(name) if file.filename.endswith(".whl") and not file.yanked)
        return {
            file.version: file.uploaded
            for file in files
            if file.version
            and file.uploaded
            and not file.version.is_prerelease
            and parse_wheel_filename(file.filename)[3] & self.tags
        }


def numpy_of(routes: Routes, day: date) -> str | None:
    """As a spec for conda, from which PyTorch brings it. A wheel loads with the NumPy of its day."""
    released = (file.version for file in routes.files("numpy") if file.uploaded and file.uploaded <= day)
    newest = max((version for version in released if version and not version.is_prerelease), default=None)
    return f"numpy <{newest.major}.{newest.minor + 1}" if newest else None


def _bounds(lines: Iterable[str]) -> dict[str, SpecifierSet]:
    bounds: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    for line in lines:
        with suppress(InvalidRequirement):
            if not (requirement := Requirement(line)).marker:
                bounds[canonicalize_name(requirement.name)] &= requirement.specifier
    return bounds
