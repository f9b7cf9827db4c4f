"""Says which results of two runs' launches differ."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from gfxforge.extensions.widths import values
from gfxforge.extensions.widths.launches import Buffer, Run
from gfxforge.extensions.widths.pairs import Launched, Pair, pairs_of
from gfxforge.extensions.widths.values import Form, Side
from gfxforge.validate.sanitizer import KernelFinding, Suppression
from gfxforge.validate.sanitizer.findings import WIDTH_DIFFERENCE, Place

# How many kernels a difference is followed through.
LONGEST_CHAIN = 16
# In bytes: one for each lane of the wider card.
SHORTEST_ARRANGEMENT = 64
_BY_READER = "a later kernel reads it, so it may be scratch"
_BY_SHAPE = "its lanes work alone, so it may follow from their numbers, as random numbers do"


@dataclass(frozen=True)
class Comparison:
    wide: str
    narrow: str
    launches: int  # that were compared
    kernels: int
    not_compared: dict[str, str]  # the kernels of which no launch was, and why
    findings: list[KernelFinding]

    @property
    def fails(self) -> bool:
        return any(finding.fails for finding in self.findings)

    def to_json(self) -> dict[str, object]:
        return vars(self) | {"ok": not self.fails, "findings": [finding.to_json() for finding in self.findings]}


@dataclass(frozen=True)
class _Difference:
    pair: Pair
    buffers: tuple[Buffer, Buffer]
    sides: tuple[Side, Side]
    dwords: list[int]
    # Its layout goes by waves, lanes or workgroups, so it cannot be the same. What is made from it must be.
    is_layout: bool


class _Fate(Enum):
    ABSORBED = auto()  # a later kernel read it, and got the same results on both cards
    UNKNOWN = auto()


def compare(one: Run, other: Run, suppressions: Sequence[Suppression] = ()) -> Comparison:
    wide, narrow = sorted((one, other), key=lambda run: -run.lanes)
    pairs, reasons = pairs_of(wide, narrow)
    found: dict[tuple[str, str | None, int | None], KernelFinding] = {}
    for pair in pairs:
        for finding in _findings(pair):
            first = found.get(site := (finding.kernel, finding.file, finding.line))
            kept = first if first and (finding.note or not first.note) else finding
            found[site] = kept.model_copy(update={"count": first.count + 1 if first else 1})
    findings = [
        finding.model_copy(update={"suppressed": next((s.reason for s in suppressions if s.covers(finding)), None)})
        for finding in found.values()
    ]
    kernels = {pair.wide.launch.kernel for pair in pairs}
    return Comparison(wide.gfx, narrow.gfx, len(pairs), len(kernels), reasons, findings)


def _differences(pair: Pair, coarse: bool = False) -> Iterator[_Difference]:
    has_results = any(not a.is_read_back and not b.is_read_back for a, b in pair.outputs)
    for a, b in pair.outputs:
        # What a launch reads back, on its way to other results, is its own workspace.
        if a.is_scattered or b.is_scattered or (has_results and (a.is_read_back or b.is_read_back)):
            continue
        if a.size == b.size and (a.final_digest or a.digest) == (b.final_digest or b.digest):
            continue
        one, other = pair.wide.side(a), pair.narrow.side(b)
        if a.size != b.size or _is_rearranged(one, other):
            yield _Difference(pair, (a, b), (one, other), [], is_layout=True)
            continue
        wandered = any(launch.has_wandered for launch in pair.launches)
        unexplained = values.unexplained(one, other, wandered=wandered, coarse=coarse)
        if dwords := [index for index in unexplained if not _tells_the_width(pair, one, other, index)]:
            is_layout = _is_laid_out_by_width(pair, one, other, dwords) or _is_of_workgroups(pair, a, b, one, dwords)
            yield _Difference(pair, (a, b), (one, other), dwords, is_layout)


def _tells_the_width(pair: Pair, one: Side, other: Side, index: int) -> bool:
    """It is a count of waves, workgroups or threads; or the width itself, from a kernel that reads nothing."""
    if (one.form(index), other.form(index)) != (Form.EXACT, Form.EXACT):
        return False
    (wide, narrow), a, b = pair.launches, one.integer(index), other.integer(index)
    counts = list(zip(wide.counts, narrow.counts, strict=True))
    if one.writers[index] & values.ATOMIC:
        return any(a - b == ours - theirs for ours, theirs in counts)
    reads = any(buffer.is_input for buffer in (*wide.buffers, *narrow.buffers))
    return (a, b) in counts or ((a, b) == (wide.lanes, narrow.lanes) and not reads)


def _is_rearranged(one: Side, other: Side) -> bool:
    """Both wrote the same bytes, in another order, as when each wave stripes its own elements."""
    ours, theirs = one.contents.values, other.contents.values
    is_long = one.written.count(1) >= SHORTEST_ARRANGEMENT
    return is_long and one.written == other.written and all(ours.count(b) == theirs.count(b) for b in range(256))


def _is_laid_out_by_width(pair: Pair, one: Side, other: Side, dwords: list[int]) -> bool:
    """One card fills more, as it has more waves, workgroups or threads, and the other leaves no holes in it.

    If all that both wrote agrees, and that is not one value throughout, then it has a layout and results are missing.
    """
    less, more = sorted((one.written, other.written), key=lambda flags: flags.count(1))
    factor = max(
        2, *(math.ceil(max(both) / min(both)) for both in zip(*(one.counts for one in pair.launches), strict=True))
    )
    if not less.count(1) < more.count(1) <= factor * less.count(1) or int.from_bytes(less) & ~int.from_bytes(more):
        return False
    if (b"\0" + less).count(b"\0\1") > (b"\0" + more).count(b"\0\1"):
        return False
    if any(one.writers[index] and other.writers[index] for index in dwords):
        return True
    return _repeats([one.dword(at) for at in range(len(one.writers)) if one.writers[at] and other.writers[at]])


def _is_of_workgroups(pair: Pair, a: Buffer, b: Buffer, side: Side, dwords: list[int]) -> bool:
    """Each workgroup wrote the same places on both cards, from another share of the same input: partial results."""
    shares_differ = any(x.is_input and x.extent == y.extent and x.division != y.division for x, y in pair.buffers)
    is_atomic = any(side.writers[index] & values.ATOMIC for index in dwords)
    return pair.is_reshaped and shares_differ and a.division == b.division and not is_atomic


def _may_follow_shape(difference: _Difference) -> bool:
    """Lanes that work alone stored it, under other numbers on each card, which may seed random numbers."""
    pair, writers = difference.pair, [side.writers[index] for side in difference.sides for index in difference.dwords]
    works_alone = pair.is_reshaped and not any(launch.has_teamwork for launch in pair.launches)
    return works_alone and all(writer and not writer & values.ATOMIC for writer in writers)


def _repeats(dwords: list[bytes]) -> bool:
    """Whether they are one element over and over. An element has up to four."""
    return any(dwords[period:] == dwords[:-period] for period in (1, 2, 3, 4) if period <= max(len(dwords) // 2, 1))


def _handed_on(pair: Pair) -> dict[tuple[int, int], bool]:
    """The bases of its results that no order of atomics has decided, and whether each is free of rounding too."""
    handed = {}
    for a, b in pair.outputs:
        sides = pair.wide.side(a), pair.narrow.side(b)
        if not a.is_scattered and not b.is_scattered and all(side.is_bounded for side in sides):
            handed[a.base, b.base] = all(side.is_exact for side in sides)
    return handed


def _follow(difference: _Difference, depth: int = 0, is_exact: bool = True) -> _Difference | _Fate:
    """The first difference that is no layout, if this one reaches a result that no kernel reads."""
    a, b = difference.buffers
    first, second = difference.pair.wide.reader_of(a), difference.pair.narrow.reader_of(b)
    if not first and not second:
        return _Fate.ABSORBED if difference.is_layout else difference
    if not first or not second or first.launch.obstacle or second.launch.obstacle or depth == LONGEST_CHAIN:
        return _Fate.UNKNOWN
    handed = _handed_on(difference.pair)
    if not (readers := Pair.of(first, second)) or not readers.has_same_inputs(but=handed):
        return _Fate.UNKNOWN
    fate = _Fate.ABSORBED
    is_exact = is_exact and all(handed.values())
    for later in _differences(readers, coarse=not is_exact):
        # Its marks take its inputs to be exact, so they say nothing of a decision that it made from rounded ones.
        if not is_exact and all(side.form(index) == Form.EXACT for side in later.sides for index in later.dwords):
            fate = _Fate.UNKNOWN
        elif isinstance(outcome := _follow(later, depth + 1, is_exact), _Difference):
            return outcome if difference.is_layout else difference
        elif outcome is _Fate.UNKNOWN:
            fate = outcome
    return fate


def _findings(pair: Pair) -> Iterator[KernelFinding]:
    """One at most, for the earliest store. A difference that may be meant is a note."""
    outcomes = [(difference, _follow(difference)) for difference in _differences(pair)]
    certain = [outcome for _, outcome in outcomes if isinstance(outcome, _Difference)]
    doubtful = [difference for difference, outcome in outcomes if outcome is _Fate.UNKNOWN and not difference.is_layout]
    shaped = [difference for difference in certain if _may_follow_shape(difference)]
    certain = [difference for difference in certain if not _may_follow_shape(difference)]
    if candidates := certain or shaped or doubtful:
        stores = ((*_earliest(difference), difference) for difference in candidates)
        _, index, difference = min(stores, key=lambda store: store[0])
        yield _finding(difference, index, doubt="" if certain else _BY_SHAPE if shaped else _BY_READER)


def _earliest(difference: _Difference) -> tuple[int, int]:
    """The number of the first store that left one of its dwords, and that dword."""
    one, other = difference.sides
    return min(((one.writers[at] or other.writers[at]) >> values.SITE_SHIFT, at) for at in difference.dwords)


def _finding(difference: _Difference, index: int, doubt: str) -> KernelFinding:
    wide, narrow, (one, other) = difference.pair.wide, difference.pair.narrow, difference.sides
    a, b = difference.buffers
    launched, side, buffer = (wide, one, a) if one.writers[index] else (narrow, other, b)
    place = launched.launch.sites[(side.writers[index] >> values.SITE_SHIFT) - 1]
    form = max(one.form(index), other.form(index))
    offset = 4 * (index & ~1 if form == Form.DOUBLE else index)
    message = (
        f"from the same inputs, offset {offset} of {buffer.name} gets {_shown(one, index, form)} on "
        f"{wide.run.gfx} (64 lanes) and {_shown(other, index, form)} on {narrow.run.gfx} (32 lanes)"
    )
    if allowed := values.allowance(one, other, index):
        message += f", where rounding explains {allowed:.1g}"
    if doubt:
        message += f"; {doubt}"
    lines = [message, f"  {4 * len(difference.dwords)} of its {buffer.size} bytes differ"]
    if difference.pair.is_reshaped:
        lines.append(f"  launched as {_shape_of(wide)}, and as {_shape_of(narrow)}")
    return KernelFinding(
        kind=WIDTH_DIFFERENCE,
        severity="note" if doubt else "error",
        message=message,
        text="\n".join([*lines, *_described(place)]),
        places=[place],
        count=1,
        test=wide.launch.test,
    )


def _shape_of(launched: Launched) -> str:
    grid, workgroup = ("x".join(map(str, sizes)) for sizes in (launched.launch.grid, launched.launch.workgroup))
    return f"{grid} workgroups of {workgroup} on {launched.run.gfx}"


def _shown(side: Side, index: int, form: Form) -> str:
    if not side.writers[index]:
        return "nothing"
    if reals := side.reals(index, form):
        return f"{reals[0]:.7g}" if len(reals) == 1 else f"({reals[0]:.4g}, {reals[1]:.4g})"
    # A copy of a float looks like a large integer.
    is_small = form == Form.EXACT and abs(side.integer(index)) < 2**24
    return str(side.integer(index)) if is_small else f"0x{side.dword(index)[::-1].hex()}"


def _described(place: Place) -> Iterator[str]:
    yield f"  written in kernel {place.kernel}"
    for depth, frame in enumerate(place.frames):
        function = f", in {frame.function}" if frame.function else ""
        yield f"    {'inlined at' if depth else 'at'} {frame.file}:{frame.line}{function}"
