"""How one lock differs from the one before, in the order in which a reader needs to know."""

from collections.abc import Mapping
from enum import IntEnum

from rattler import Version
from rattler.exceptions import InvalidVersionError

from gfxforge.pins.lockfile import Pins
from gfxforge.pins.variants import Variant, abbreviate

DOWNGRADE = " (downgrade)"


class _Kind(IntEnum):
    DOWNGRADED = 0
    MOVED = 1
    REMOVED = 2
    ADDED = 3
    REBUILT = 4


def between(before: Mapping[Variant, Pins], after: Mapping[Variant, Pins]) -> list[str]:
    """Other people's packages that moved, went or came."""
    lines = set()
    for variant in before.keys() & after.keys():
        old, new = (pins[variant].model_copy(update={"own": ()}).versions() for pins in (before, after))
        for name in old.keys() | new.keys():
            if old.get(name) != new.get(name):
                kind = _kind(old.get(name), new.get(name))
                line = f"{name}: {old.get(name, 'new')} -> {new.get(name, 'removed')}"
                lines.add((kind, line + DOWNGRADE * (kind == _Kind.DOWNGRADED)))
    return [line for _, line in sorted(lines)]


def of_variants(before: Mapping[Variant, Pins], after: Mapping[Variant, Pins]) -> list[str]:
    everything = [*{*before, *after}]
    differing = {"added": after.keys() - before.keys(), "removed": before.keys() - after.keys()}
    return [
        f"variants {what}: {', '.join(map(str, abbreviate(variants, everything)))}"
        for what, variants in differing.items()
        if variants
    ]


def _kind(old: str | None, new: str | None) -> _Kind:
    if old is None or new is None:
        return _Kind.ADDED if old is None else _Kind.REMOVED
    releases = [text.partition(" ")[0] for text in (old, new)]
    if releases[0] == releases[1]:
        return _Kind.REBUILT
    try:
        commits = all(len(release) >= 40 for release in releases)
        return _Kind.DOWNGRADED if not commits and Version(releases[1]) < Version(releases[0]) else _Kind.MOVED
    except InvalidVersionError:
        return _Kind.MOVED
