"""The day from which a project's requirements date, if its pins or its history tell."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from gfxforge.core import process
from gfxforge.filter import Dependencies, family
from gfxforge.lock.adopt.proposal import Line
from gfxforge.lock.overrides import key
from gfxforge.lock.pypi import dates
from gfxforge.lock.pypi.routing import Routes
from gfxforge.lock.request import stated_in

_FEWEST_PINS = 3
_LEFT_ALONE = timedelta(days=365)


def as_of(parts: Sequence[Dependencies], routes: Routes, python: str) -> Line | None:
    if day := _of_pins(parts, routes):
        what, why = "the pins are", "most requirements are pinned, and this is the day of the newest"
    elif parts and (day := _of_last_change(routes)) and day < datetime.now(UTC).date() - _LEFT_ALONE:
        what, why = "the project is", "the project has not changed since, so it was not tried with later releases"
    else:
        return None
    # Python 3.N comes out in October of the year 2011 + N, and packages take some months to follow.
    if day < (supported := date(2012 + int(python.partition(".")[2]), 1, 1)):
        return Line(str(supported), f"{what} from {day.year}, and older releases may not run on Python {python}")
    return Line(str(day), why)


def _of_last_change(routes: Routes) -> date | None:
    """The day on which the sdist here was published, or else that of the last commit."""
    with suppress(ValueError, KeyError):
        if Path("PKG-INFO").is_file():
            sdist = PathDistribution(Path())
            return dates.first_day([Requirement(f"{sdist.name}=={sdist.version}")], routes)
        if shutil.which("git"):
            return date.fromisoformat(process.run(["git", "log", "-1", "--format=%cs", "--", "."]).stdout.strip())
    return None


def _of_pins(parts: Sequence[Dependencies], routes: Routes) -> date | None:
    """A few old pins among open requirements may as well be those of a project that is kept up to date."""
    bounds = {stated.name: stated.bound for part in parts for stated in stated_in(part)}
    bounds |= {misfit.name: misfit.bound for part in parts for misfit in part.misfits}
    from_pypi = {key(entry.name) for part in parts for entry in part.pypi if entry.name and not entry.url}
    from_conda = {key(entry.name or "") for part in parts for entry in part.conda} - {family.PYTHON}
    pinned = {name for name in from_pypi | from_conda if re.match(r"\s*(==|~=|\d)", bounds.get(name, ""))}
    dated = from_pypi | (from_conda & {"torch"})
    if 2 * len(pinned) < len(from_pypi | from_conda) or len(pinned & dated) < _FEWEST_PINS:
        return None
    return dates.first_day([*_requirements(dated, bounds)], routes)


def _requirements(names: set[str], bounds: Mapping[str, str]) -> Iterator[Requirement]:
    for name in sorted(names):
        with suppress(InvalidRequirement):
            yield Requirement(name + re.sub(r"^(?=\d)", "==", re.sub(r"\+[\w.]+", "", bounds.get(name, "").strip())))
