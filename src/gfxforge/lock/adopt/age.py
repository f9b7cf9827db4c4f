"""The day from which a project's requirements date, if its pins tell."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date

from packaging.requirements import InvalidRequirement, Requirement

from gfxforge.filter import Dependencies, family
from gfxforge.lock.adopt.proposal import Line
from gfxforge.lock.overrides import key
from gfxforge.lock.pypi import dates
from gfxforge.lock.pypi.routing import Routes
from gfxforge.lock.request import stated_in

_FEWEST_PINS = 3


def as_of(parts: Sequence[Dependencies], routes: Routes, python: str) -> Line | None:
    """A few old pins among open requirements may as well be those of a project that is kept up to date."""
    bounds = {stated.name: stated.bound for part in parts for stated in stated_in(part)}
    bounds |= {misfit.name: misfit.bound for part in parts for misfit in part.misfits}
    from_pypi = {key(entry.name) for part in parts for entry in part.pypi if entry.name and not entry.url}
    from_conda = {key(entry.name or "") for part in parts for entry in part.conda} - {family.PYTHON}
    pinned = {name for name in from_pypi | from_conda if re.match(r"\s*(==|~=|\d)", bounds.get(name, ""))}
    dated = from_pypi | (from_conda & {"torch"})
    if 2 * len(pinned) < len(from_pypi | from_conda) or len(pinned & dated) < _FEWEST_PINS:
        return None
    if not (day := dates.first_day([*_requirements(dated, bounds)], routes)):
        return None
    # Python 3.N comes out in October of the year 2011 + N, and packages take some months to follow.
    if day < (supported := date(2012 + int(python.partition(".")[2]), 1, 1)):
        return Line(str(supported), f"the pins are from {day.year}, and older releases may not run on Python {python}")
    return Line(str(day), "most requirements are pinned, and this is the day of the newest")


def _requirements(names: set[str], bounds: Mapping[str, str]) -> Iterator[Requirement]:
    for name in sorted(names):
        with suppress(InvalidRequirement):
            yield Requirement(name + re.sub(r"^(?=\d)", "==", re.sub(r"\+[\w.]+", "", bounds.get(name, "").strip())))
