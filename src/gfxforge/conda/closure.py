"""Following dependencies through a set of packages that has already been chosen."""

from collections import deque
from collections.abc import Iterable, Mapping
from functools import cache

from rattler import MatchSpec, PackageRecord


@cache
def parse(spec: str) -> MatchSpec:
    return MatchSpec(spec)


@cache
def name_of(spec: str) -> str:
    return parse(spec).name.normalized


def reach(roots: Iterable[str], needs: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    """Every name that `roots` lead to, nearest first, with a shortest chain to it."""
    chains: dict[str, tuple[str, ...]] = {root: (root,) for root in roots}
    queue = deque(chains)
    while queue:
        name = queue.popleft()
        for needed in needs.get(name, ()):
            if needed not in chains:
                chains[needed] = (*chains[name], needed)
                queue.append(needed)
    return chains


def conda_chains(specs: Iterable[str], records: Mapping[str, PackageRecord]) -> dict[str, tuple[str, ...]]:
    needs = {name: map(name_of, record.depends) for name, record in records.items()}
    return reach(map(name_of, specs), needs)


def unmet(specs: Iterable[str], constraints: Iterable[str], records: Mapping[str, PackageRecord]) -> list[str]:
    """The `specs` that `records` do not satisfy, and the `constraints` that they break."""
    present = (constraint for constraint in constraints if name_of(constraint) in records)
    return [
        spec
        for spec in (*specs, *present)
        if name_of(spec) not in records or not parse(spec).matches(records[name_of(spec)])
    ]
