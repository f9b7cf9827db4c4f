"""What PTX's manual says of the instructions that span a warp. Each function takes and gives a list of 32 lanes."""

import functools
from fractions import Fraction

from .numbers import FLOATS, bits_of, clamp, cut, integer, plus, times, value, width
from .scalars import LOGIC, VIDEO, joined

LANES = range(32)


class Random:
    """That of the programs' `harness.h`."""

    def __init__(self, state):
        self.state = state

    def __call__(self):
        self.state = cut(self.state * 6364136223846793005 + 1442695040888963407, 64)
        mixed = cut((self.state ^ self.state >> 32) * 0xD6E8FEB86659FD93, 64)
        return mixed ^ mixed >> 32


def _shuffle(mode, lanes, lane):
    _, by, control = lanes[lane]
    by, segment = by % 32, control >> 8 & 31
    first = lane & segment
    last = first | (control & 31 & ~segment)
    source = {"up": lane - by, "down": lane + by, "bfly": lane ^ by, "idx": first | (by & ~segment)}[mode]
    return lanes[source][0] | 1 << 32 if (source >= last if mode == "up" else source <= last) else lanes[lane][0]


def collective(form, lanes, warp):
    """Votes and matches are given what `_ptx_values.IN_A_WARP` says."""
    mode, first = form.modifiers[-2] if form.modifiers[1:] else "", [operands[0] for operands in lanes]
    if form.opcode == "shfl":
        return [_shuffle(mode, lanes, lane) for lane in LANES]
    if form.opcode == "vote":
        votes = first if warp % 3 == 2 else [warp % 3] * 32
        tests = {"all": all(votes), "any": any(votes), "uni": len(set(votes)) == 1, "ballot": joined(votes, 1)}
        return [tests[mode]] * 32
    if form.opcode == "match":
        held = [5 if warp % 2 else bits & 0x100000003 for bits in first]
        if "all" in form:
            return [(1 << 33) - 1 if len(set(held)) == 1 else 0] * 32
        return [joined([other == own for other in held], 1) for own in held]
    if form.opcode == "redux":
        return [functools.reduce((LOGIC | VIDEO)[mode], [integer(bits, form.types[0]) for bits in first])] * 32
    answers = {"elect": [(lane == 0) << 32 for lane in LANES], "activemask": [-1] * 32}
    return answers.get(form.opcode, [warp * 32 + lane for lane in LANES])


def _elements(registers, kind, count):
    """The first `count` in a lane's registers."""
    bits = joined(registers, max(32, width(kind)))
    return [value(cut(bits >> width(kind) * index, width(kind)), kind) for index in range(count)]


def _places(form, lane, rows, depth, kind):
    """Where a lane's elements of A, B and C lie: (row, k), (k, column) and (row, column)."""
    if kind == "f16" and depth == 4:
        low, high = lane % 4, lane // 16 * 4
        whole, across = [(high + low, i) for i in range(4)], [(high + i, low) for i in range(4)]
        a, b = (
            whole if layout == wanted else across
            for layout, wanted in zip(form.modifiers[3:5], ("row", "col"), strict=True)
        )
        single = [(high + lane % 2 + (i & 2), (i & 4) + (lane & 2) + i % 2) for i in range(8)]
        return a, [place[::-1] for place in b], single if "f32" in form else [(high + low, i) for i in range(8)]
    group, quarter, each = lane // 4, lane % 4, max(1, 32 // width(kind))
    runs = [range(start + quarter * each, start + quarter * each + each) for start in range(0, depth, 4 * each)]
    a = [(group + down, k) for run in runs for down in range(0, rows, 8) for k in run]
    c = [(group + down, 2 * quarter + side) for down in range(0, rows, 8) for side in (0, 1)]
    return a, [(k, group) for run in runs for k in run], c


def _spread(form, a, depth, warp):
    """A sparse A as a dense one. The columns and the selector are those of `ptx_matrix.py`."""
    dense, threads = {}, depth // 16
    selector = ("sp" in form) * (4 // threads - 1)
    for (row, k), element in a.items():
        random = Random(warp * 32 + row % 8 * 4 + selector * threads + k // 8)
        fours = [0x489CDE >> random() % 6 * 4 & 15 for _ in range(8)][::-1]
        dense[row, k // 2 * 4 + (fours[row // 8 * 4 + k // 2 % 4] >> k % 2 * 2 & 3)] = element
    return dense


def product(form, lanes, warp):
    """Exact, and rounded once."""
    rows, depth = map(int, next(word for word in form.modifiers if "n8k" in word)[1:].split("n8k"))
    to, left, right, _ = form.types
    is_sparse, is_volta = form.modifiers[0].startswith("sp"), (left, depth) == ("f16", 4)
    problems = [({}, {}, {}) for _ in range(4)]
    for lane, registers in enumerate(lanes):
        places = list(_places(form, lane, rows, depth, left))
        places[0] = _places(form, lane, rows, depth // 2, left)[0] if is_sparse else places[0]
        for number, (where, kind) in enumerate(zip(places, (left, right, to), strict=True)):
            found = _elements(registers[8 * number : 8 * number + 8], kind, len(where))
            problems[lane // 4 % 4 * is_volta][number].update(zip(where, found, strict=True))
    results = []
    sparse = _spread(form, problems[0][0], depth, warp) if is_sparse else None
    multiply = LOGIC.get(form.one_of(LOGIC), times)
    for lane in LANES:
        (a, b, c), sums = problems[lane // 4 % 4 * is_volta], []
        for row, column in _places(form, lane, rows, depth, left)[2]:
            terms = [multiply((sparse or a)[row, k], b[k, column]) for k in range(depth) if (row, k) in (sparse or a)]
            if to in FLOATS:
                sums.append(bits_of(functools.reduce(plus, [*terms, c[row, column]], 0.0), to))
            else:
                total = int(sum(map(Fraction, terms))) + c[row, column]
                sums.append(clamp(total, to) if "satfinite" in form else total)
        registers = [joined(sums[at : at + 2], 16) for at in range(0, len(sums), 2)] if to == "f16" else sums
        results.append(joined(registers[::-1], max(32, width(to))))
    return results


def moved(form, threads):
    """For all 96 threads of `ptx_matrix.py`, whose first registers are the rows in shared memory."""
    halves = [[cut(joined(registers[:4], 32) >> 16 * at, 16) for at in range(8)] for registers in threads]
    count, results = int(form.one_of(("x1", "x2", "x4"), "x1")[1]), []
    for thread in range(96):
        first, lane, words = thread // 32 * 32, thread % 32, []
        for matrix in range(count):
            pair = []
            for side in (0, 1):
                row, column = (lane // 4, lane % 4 * 2 + side)[:: -1 if "trans" in form else 1]
                line = ((first + 8 * matrix + row) * 37 + 11) % 96
                if form.opcode == "stmatrix":
                    halves[line][column] = cut(threads[thread][8 + matrix] >> 16 * side, 16)
                is_in_lanes = form.opcode == "movmatrix"
                pair.append(halves[first + row * 4 + column // 2][column % 2] if is_in_lanes else halves[line][column])
            words.append(joined(pair, 16))
        results.append([*words, 0, 0, 0][:4])
    if form.opcode == "stmatrix":
        results = [[joined(line[at : at + 2], 16) for at in range(0, 8, 2)] for line in halves]
    return [joined(words[::-1], 32) for words in results]
