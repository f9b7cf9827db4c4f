"""Finds the launches of two runs that were given the same, and which buffer of one stands for which of the other."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from gfxforge.extensions.widths import values
from gfxforge.extensions.widths.launches import Buffer, Launch, Run
from gfxforge.extensions.widths.values import Side

ONE_CARD = "launches on one card alone"
OTHER_ARGUMENTS = "other arguments"
OTHER_INPUTS = "other inputs"
POINTER_BYTES = 8


@dataclass(frozen=True)
class Launched:
    """A launch in its run."""

    run: Run
    launch: Launch
    launches: Sequence[Launch]
    position: int

    def side(self, buffer: Buffer) -> Side:
        contents = self.run.contents(buffer)
        return Side(contents) if contents else values.unwritten(buffer.size)

    def reader_of(self, buffer: Buffer) -> Self | None:
        for position in range(self.position + 1, len(self.launches)):
            if buffer.base in (launch := self.launches[position]).consumed and launch.process == self.launch.process:
                return type(self)(self.run, launch, self.launches, position)
        return None


@dataclass(frozen=True)
class Pair:
    """Two launches of one kernel, or of one template, with the same arguments."""

    wide: Launched
    narrow: Launched
    buffers: list[tuple[Buffer, Buffer]]

    @classmethod
    def of(cls, wide: Launched, narrow: Launched) -> Self | None:
        one, other = wide.launch, narrow.launch
        pointed = _pointed_to(one, other) if one.family == other.family else None
        buffers = None if pointed is None else _corresponding(one, other, pointed)
        return None if buffers is None else cls(wide, narrow, buffers)

    @property
    def launches(self) -> tuple[Launch, Launch]:
        return self.wide.launch, self.narrow.launch

    @property
    def is_reshaped(self) -> bool:
        """The host chose another grid, workgroup or template argument for each card."""
        wide, narrow = self.launches
        return (wide.shape, wide.kernel) != (narrow.shape, narrow.kernel)

    @property
    def outputs(self) -> list[tuple[Buffer, Buffer]]:
        return [(a, b) for a, b in self.buffers if (a.offset, b.offset) != (None, None)]

    def has_same_inputs(self, but: Collection[tuple[int, int]] = ()) -> bool:
        """All that either read was the same on both cards, but for the buffers with these bases."""
        same = [(a, b) for a, b in self.buffers if _held_the_same(a, b) or (a.base, b.base) in but]
        return all(
            {buffer.base for buffer in launch.buffers if buffer.is_input} <= {both[side].base for both in same}
            for side, launch in enumerate(self.launches)
        )


def pairs_of(wide: Run, narrow: Run) -> tuple[list[Pair], dict[str, str]]:
    """The launches with the same inputs, in the order of `wide`; and for each kernel that has none, the reason."""
    ours, theirs = _placed(wide), _placed(narrow)
    reasons = {launched.launch.kernel: ONE_CARD for launched in (*ours, *theirs)}
    paired: dict[int, Pair] = {}
    taken: set[int] = set()
    for launched, candidates in _candidates(ours, theirs):
        free = [other for other in candidates if other.position not in taken and not other.launch.obstacle]
        if launched.launch.obstacle or launched.position in paired or not free:
            continue
        called = [pair for other in free if (pair := Pair.of(launched, other))]
        if pair := next((pair for pair in called if pair.has_same_inputs()), None):
            paired[launched.position] = pair
            taken.add(pair.narrow.position)
        elif reasons[launched.launch.kernel] != OTHER_INPUTS:
            reasons.update(
                (one.launch.kernel, OTHER_INPUTS if called else OTHER_ARGUMENTS) for one in (launched, *free)
            )
    reasons.update((one.launch.kernel, one.launch.obstacle) for one in (*ours, *theirs) if one.launch.obstacle)
    compared = {launch.kernel for pair in paired.values() for launch in pair.launches}
    left = {kernel: reason for kernel, reason in reasons.items() if kernel not in compared}
    return [paired[position] for position in sorted(paired)], left


def _placed(run: Run) -> list[Launched]:
    launches = run.launches()
    return [Launched(run, launch, launches, position) for position, launch in enumerate(launches)]


def _candidates(ours: list[Launched], theirs: list[Launched]) -> Iterator[tuple[Launched, list[Launched]]]:
    """The likeliest first: a test may try several shapes, of which only some suit both cards."""
    by_identity = defaultdict(list)
    for launched in theirs:
        by_identity[launched.launch.identity].append(launched)
    for launched in ours:
        same = by_identity[launched.launch.identity]
        yield launched, [other for other in same if other.launch.shape == launched.launch.shape]
    yield from ((launched, by_identity[launched.launch.identity]) for launched in ours)
    # A template may take the width. Only their order tells which of its kernels stand for each other.
    wide_only, narrow_only = _by_family(ours, but=theirs), _by_family(theirs, but=ours)
    for family, members in wide_only.items():
        if len(members) == len(narrow_only[family]):
            yield from ((one, [other]) for one, other in zip(members, narrow_only[family], strict=True))


def _by_family(launches: list[Launched], but: list[Launched]) -> defaultdict[tuple[str, str], list[Launched]]:
    shared = {(launched.launch.test, launched.launch.kernel) for launched in but}
    families = defaultdict(list)
    for launched in launches:
        if (launched.launch.test, launched.launch.kernel) not in shared:
            families[launched.launch.family].append(launched)
    return families


def _pointed_to(one: Launch, other: Launch) -> list[tuple[int, int]] | None:
    """The buffers of the pointers that either used. None unless those have the same offsets, and the rest is equal."""
    ours, theirs = one.arguments, other.arguments
    used = ours.used | theirs.used
    pointed = []
    for at in sorted(ours.pointers.keys() & theirs.pointers.keys()):
        whole = 2 ** (8 * POINTER_BYTES) - 1 << 8 * at
        # A flag that is set in a stale pointer leaves a pointer.
        if used & whole == whole:
            a, b = ours.pointers[at], theirs.pointers[at]
            if ((ours.values & whole) - (theirs.values & whole)) >> 8 * at != one.buffers[a].base - other.buffers[
                b
            ].base:
                return None
            pointed.append((a, b))
            used &= ~whole
    return None if (ours.values ^ theirs.values) & used else pointed


def _corresponding(one: Launch, other: Launch, pointed: list[tuple[int, int]]) -> list[tuple[Buffer, Buffer]] | None:
    """With the variables, and what pointers in memory reach. None if two buffers of one card are one on the other."""
    variables = {buffer.name: number for number, buffer in enumerate(other.buffers) if buffer.is_variable}
    found = pointed + [
        (number, variables[buffer.name])
        for number, buffer in enumerate(one.buffers)
        if buffer.is_variable and buffer.name in variables
    ]
    partners: dict[int, int] = {}
    for a, b in found:  # it grows
        if a not in partners:
            ours, theirs = one.buffers[a], other.buffers[b]
            if ours.is_input or theirs.is_input:
                found += zip(ours.targets, theirs.targets, strict=True) if _is_equal(ours, theirs) else ()
        if partners.setdefault(a, b) != b:
            return None
    if len(set(partners.values())) < len(partners):
        return None
    return [(one.buffers[a], other.buffers[b]) for a, b in partners.items()]


def _is_equal(a: Buffer, b: Buffer) -> bool:
    return a.digest is not None and (a.size, a.digest, len(a.targets)) == (b.size, b.digest, len(b.targets))


def _held_the_same(a: Buffer, b: Buffer) -> bool:
    """All over, or wherever the launches went."""
    return _is_equal(a, b) or (a.size, a.extent, a.seen) == (b.size, b.extent, b.seen)
