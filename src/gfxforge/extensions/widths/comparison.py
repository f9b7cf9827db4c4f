"""Pairs the launches of two runs, and says which of their results differ."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from gfxforge.extensions.widths import values
from gfxforge.extensions.widths.launches import Buffer, Launch, Run
from gfxforge.extensions.widths.values import Form, Side
from gfxforge.validate.sanitizer import KernelFinding, Suppression
from gfxforge.validate.sanitizer.findings import WIDTH_DIFFERENCE, Place

# How many kernels a difference is followed through.
LONGEST_CHAIN = 16
# In bytes: one for each lane of the wider card.
SHORTEST_ARRANGEMENT = 64
_OTHER_CALL = "other shapes or arguments, or launches on one card alone"
_OTHER_INPUTS = "other inputs"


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
class _Launched:
    """A launch in its run."""

    run: Run
    launch: Launch
    launches: Sequence[Launch]
    position: int

    def side(self, name: str) -> Side | None:
        contents = self.run.contents(self.launch.by_name[name])
        return Side(contents) if contents else None

    def reader_of(self, name: str) -> Self | None:
        base = self.launch.by_name[name].base
        for position in range(self.position + 1, len(self.launches)):
            if base in (launch := self.launches[position]).consumed and launch.process == self.launch.process:
                return type(self)(self.run, launch, self.launches, position)
        return None


_Pair = tuple[_Launched, _Launched]  # on 64 lanes, and on 32


@dataclass(frozen=True)
class _Difference:
    pair: _Pair
    name: str  # of the buffer
    sides: tuple[Side, Side]
    dwords: list[int]
    # Its layout goes by waves or lanes, so it cannot be the same. What is made from it must be.
    is_layout: bool


class _Fate(Enum):
    ABSORBED = auto()  # a later kernel read it, and got the same results on both cards
    UNKNOWN = auto()


def compare(one: Run, other: Run, suppressions: Sequence[Suppression] = ()) -> Comparison:
    wide, narrow = sorted((one, other), key=lambda run: -run.lanes)
    reasons: dict[str, str] = {}
    compared: list[str] = []
    found: dict[tuple[str, str | None, int | None], KernelFinding] = {}
    for pair in _pairs(_placed(wide), _placed(narrow), reasons):
        compared.append(pair[0].launch.kernel)
        for finding in _findings(pair):
            first = found.get(site := (finding.kernel, finding.file, finding.line))
            kept = first if first and (finding.note or not first.note) else finding
            found[site] = kept.model_copy(update={"count": first.count + 1 if first else 1})
    findings = [
        finding.model_copy(update={"suppressed": next((s.reason for s in suppressions if s.covers(finding)), None)})
        for finding in found.values()
    ]
    kernels = set(compared)
    left = {kernel: reason for kernel, reason in reasons.items() if kernel not in kernels}
    return Comparison(wide.gfx, narrow.gfx, len(compared), len(kernels), left, findings)


def _placed(run: Run) -> list[_Launched]:
    launches = run.launches()
    return [_Launched(run, launch, launches, position) for position, launch in enumerate(launches)]


def _pairs(wide: list[_Launched], narrow: list[_Launched], reasons: dict[str, str]) -> Iterator[_Pair]:
    """The launches that were given the same. `reasons` gets why others have no partner."""
    waiting: dict[tuple[object, ...], list[_Launched]] = defaultdict(list)
    for launched in narrow:
        if not launched.launch.obstacle:
            waiting[launched.launch.call].append(launched)
    reasons.update((launched.launch.kernel, _OTHER_CALL) for launched in (*wide, *narrow))
    for launched in wide:
        candidates = [] if launched.launch.obstacle else waiting[launched.launch.call]
        if partner := next((other for other in candidates if _same_inputs(launched.launch, other.launch)), None):
            candidates[:] = (other for other in candidates if other is not partner)
            yield launched, partner
        elif candidates:
            reasons[launched.launch.kernel] = _OTHER_INPUTS
    reasons.update((one.launch.kernel, one.launch.obstacle) for one in (*wide, *narrow) if one.launch.obstacle)


def _same_inputs(one: Launch, other: Launch, but: Collection[tuple[int, int]] = ()) -> bool:
    """All that either read was the same on both cards, but for the buffers with these bases."""
    ours, theirs = one.by_name, other.by_name
    for name in {buffer.name for buffer in (*one.buffers, *other.buffers) if buffer.is_input}:
        a, b = ours.get(name), theirs.get(name)
        if not a or not b or ((a.size, a.digest) != (b.size, b.digest) and (a.base, b.base) not in but):
            return False
    return True


def _outputs(pair: _Pair) -> Iterator[tuple[Buffer, Buffer]]:
    theirs = pair[1].launch.by_name
    for buffer in pair[0].launch.buffers:
        if (other := theirs.get(buffer.name)) and (buffer.offset, other.offset) != (None, None):
            yield buffer, other


def _differences(pair: _Pair, coarse: bool = False) -> Iterator[_Difference]:
    outputs = list(_outputs(pair))
    has_results = any(not a.is_read_back and not b.is_read_back for a, b in outputs)
    for a, b in outputs:
        # What a launch reads back, on its way to other results, is its own workspace.
        if a.is_scattered or b.is_scattered or (has_results and (a.is_read_back or b.is_read_back)):
            continue
        if a.size == b.size and (a.final_digest or a.digest) == (b.final_digest or b.digest):
            continue
        one, other = pair[0].side(a.name) or values.unwritten(a.size), pair[1].side(a.name) or values.unwritten(b.size)
        if a.size != b.size or _is_rearranged(one, other):
            yield _Difference(pair, a.name, (one, other), [], is_layout=True)
            continue
        wandered = pair[0].launch.has_wandered or pair[1].launch.has_wandered
        unexplained = values.unexplained(one, other, wandered=wandered, coarse=coarse)
        if dwords := [index for index in unexplained if not _tells_the_width(pair, one, other, index)]:
            yield _Difference(pair, a.name, (one, other), dwords, _is_laid_out_by_width(one, other, dwords))


def _tells_the_width(pair: _Pair, one: Side, other: Side, index: int) -> bool:
    """It is a count of waves; or the width itself, from a kernel that reads nothing."""
    if (one.form(index), other.form(index)) != (Form.EXACT, Form.EXACT):
        return False
    wide, narrow, a, b = pair[0].launch, pair[1].launch, one.integer(index), other.integer(index)
    counts = [(wide.waves, narrow.waves), (wide.waves_of_workgroup, narrow.waves_of_workgroup)]
    if one.writers[index] & values.ATOMIC:
        return any(a - b == ours - theirs for ours, theirs in counts)
    reads = any(buffer.is_input for buffer in (*wide.buffers, *narrow.buffers))
    return (a, b) in counts or ((a, b) == (wide.lanes, narrow.lanes) and not reads)


def _is_rearranged(one: Side, other: Side) -> bool:
    """Both wrote the same bytes, in another order, as when each wave stripes its own elements."""
    ours, theirs = one.contents.values, other.contents.values
    is_long = one.written.count(1) >= SHORTEST_ARRANGEMENT
    return is_long and one.written == other.written and all(ours.count(b) == theirs.count(b) for b in range(256))


def _is_laid_out_by_width(one: Side, other: Side, dwords: list[int]) -> bool:
    """One card fills up to twice as much, and the other leaves no holes in it.

    If all that both wrote agrees, and that is not one value throughout, then it has a layout and results are missing.
    """
    less, more = sorted((one.written, other.written), key=lambda flags: flags.count(1))
    if not less.count(1) < more.count(1) <= 2 * less.count(1) or int.from_bytes(less) & ~int.from_bytes(more):
        return False
    if (b"\0" + less).count(b"\0\1") > (b"\0" + more).count(b"\0\1"):
        return False
    if any(one.writers[index] and other.writers[index] for index in dwords):
        return True
    return _repeats([one.dword(at) for at in range(len(one.writers)) if one.writers[at] and other.writers[at]])


def _repeats(dwords: list[bytes]) -> bool:
    """Whether they are one element over and over. An element has up to four."""
    return any(dwords[period:] == dwords[:-period] for period in (1, 2, 3, 4) if period <= max(len(dwords) // 2, 1))


def _handed_on(pair: _Pair) -> dict[tuple[int, int], bool]:
    """The bases of its results that no order of atomics has decided, and whether each is free of rounding too."""
    handed = {}
    for a, b in _outputs(pair):
        sides = [side for launched in pair if (side := launched.side(a.name))]
        if not a.is_scattered and not b.is_scattered and all(side.is_bounded for side in sides):
            handed[a.base, b.base] = all(side.is_exact for side in sides)
    return handed


def _follow(difference: _Difference, depth: int = 0, is_exact: bool = True) -> _Difference | _Fate:
    """The first difference that is no layout, if this one reaches a result that no kernel reads."""
    (wide, narrow), name = difference.pair, difference.name
    first, second = wide.reader_of(name), narrow.reader_of(name)
    if not first and not second:
        return _Fate.ABSORBED if difference.is_layout else difference
    if not first or not second or first.launch.obstacle or second.launch.obstacle or depth == LONGEST_CHAIN:
        return _Fate.UNKNOWN
    handed = _handed_on(difference.pair)
    if first.launch.call != second.launch.call or not _same_inputs(first.launch, second.launch, handed):
        return _Fate.UNKNOWN
    fate = _Fate.ABSORBED
    is_exact = is_exact and all(handed.values())
    for later in _differences((first, second), coarse=not is_exact):
        # Its marks take its inputs to be exact, so they say nothing of a decision that it made from rounded ones.
        if not is_exact and all(side.form(index) == Form.EXACT for side in later.sides for index in later.dwords):
            fate = _Fate.UNKNOWN
        elif isinstance(outcome := _follow(later, depth + 1, is_exact), _Difference):
            return outcome if difference.is_layout else difference
        elif outcome is _Fate.UNKNOWN:
            fate = outcome
    return fate


def _findings(pair: _Pair) -> Iterator[KernelFinding]:
    """One at most, for the earliest store. A difference that may be scratch is a note."""
    outcomes = [(difference, _follow(difference)) for difference in _differences(pair)]
    certain = [outcome for _, outcome in outcomes if isinstance(outcome, _Difference)]
    doubtful = [difference for difference, outcome in outcomes if outcome is _Fate.UNKNOWN and not difference.is_layout]
    if candidates := certain or doubtful:
        stores = ((*_earliest(difference), difference) for difference in candidates)
        _, index, difference = min(stores, key=lambda store: store[0])
        yield _finding(difference, index, is_certain=bool(certain))


def _earliest(difference: _Difference) -> tuple[int, int]:
    """The number of the first store that left one of its dwords, and that dword."""
    one, other = difference.sides
    return min(((one.writers[at] or other.writers[at]) >> values.SITE_SHIFT, at) for at in difference.dwords)


def _finding(difference: _Difference, index: int, is_certain: bool) -> KernelFinding:
    (wide, narrow), (one, other) = difference.pair, difference.sides
    launched, side = (wide, one) if one.writers[index] else (narrow, other)
    place = launched.launch.sites[(side.writers[index] >> values.SITE_SHIFT) - 1]
    form = max(one.form(index), other.form(index))
    offset = 4 * (index & ~1 if form == Form.DOUBLE else index)
    message = (
        f"from the same inputs, offset {offset} of {difference.name} gets {_shown(one, index, form)} on "
        f"{wide.run.gfx} (64 lanes) and {_shown(other, index, form)} on {narrow.run.gfx} (32 lanes)"
    )
    if allowed := values.allowance(one, other, index):
        message += f", where rounding explains {allowed:.1g}"
    if not is_certain:
        message += "; a later kernel reads it, so it may be scratch"
    lines = [message, f"  {4 * len(difference.dwords)} of its {wide.launch.by_name[difference.name].size} bytes differ"]
    return KernelFinding(
        kind=WIDTH_DIFFERENCE,
        severity="error" if is_certain else "note",
        message=message,
        text="\n".join([*lines, *_described(place)]),
        places=[place],
        count=1,
        test=wide.launch.test,
    )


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
