"""The reference programs' results against CUDA's definitions, worked out here in exact arithmetic. It needs no GPU."""

import math
import operator
import re
from fractions import Fraction

import pytest

from . import rows

# Bits of exponent and of mantissa.
FLOATS = {"float": (8, 23), "double": (11, 52), "half": (5, 10), "bfloat16": (8, 7)}
INTEGERS = {"char": 8, "short": 16, "int": 32, "ll": 64}
ROUNDINGS = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}
ARITHMETIC = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv},
    **{"rcp": lambda x: 1 / x, "ma": lambda x, y, z: x * y + z},
    # Far more digits than any format has, and an odd last one unless the root is exact.
    "sqrt": lambda x: Fraction(2 * (root := math.isqrt(n := int(x * 4**1200))) + (root * root != n), 2**1201),
}
SIMD = {
    **{"add": operator.add, "sub": operator.sub, "abs": abs, "neg": operator.neg, "max": max, "min": min},
    **{"absdiff": lambda x, y: abs(x - y), "hadd": lambda x, y: (x + y) // 2},
    "avg": lambda x, y: (x + y + (x + y >= 0)) // 2,
    **{f"set{name}": getattr(operator, name) for name in ("eq", "ne", "ge", "gt", "le", "lt")},
    **{f"cmp{name}": lambda x, y, n=name: -getattr(operator, n)(x, y) for name in ("eq", "ne", "ge", "gt", "le", "lt")},
}
ATOMICS = {
    **{"Add": operator.add, "Sub": operator.sub, "Min": min, "Max": max, "Exch": lambda old, new: new},
    **{"And": operator.and_, "Or": operator.or_, "Xor": operator.xor, "CAS": lambda old, x: ~x if old == x else old},
    "Inc": lambda old, limit: 0 if old >= limit else old + 1,
    "Dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}


def signed(bits, width):
    return bits - (bits >> (width - 1) << width)


def saturated(number, width, has_sign):
    return max(-has_sign << (width - 1), min(number, (1 << (width - has_sign)) - 1)) % (1 << width)


def decoded(bits, kind):
    if kind not in FLOATS:
        return Fraction(bits if kind[0] == "u" else signed(bits, INTEGERS[kind]))
    e, m = FLOATS[kind]
    exponent, digits = bits >> m & (1 << e) - 1, bits & (1 << m) - 1
    if exponent == (1 << e) - 1:
        raise ValueError("not finite")
    return (
        (-1) ** (bits >> (e + m))
        * (digits | bool(exponent) << m)
        * Fraction(2) ** (max(exponent, 1) + 1 - m - (1 << (e - 1)))
    )


def encoded(value, kind, mode):
    if kind not in FLOATS:
        return saturated(ROUNDINGS[mode](value), INTEGERS[kind.lstrip("u")], kind[0] != "u")
    if value == 0:
        raise ValueError("the sign of an exact zero depends on the operation")
    e, m = FLOATS[kind]
    least = 2 - (1 << (e - 1))
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent = max(exponent - (abs(value) < Fraction(2) ** exponent), least)
    size = ((exponent - least) << m) + abs(ROUNDINGS[mode](value / Fraction(2) ** (exponent - m)))
    stays_finite = mode in ("rz", "ru" if value < 0 else "rd")
    return min(size, ((1 << e) - 1 << m) - stays_finite) | (value < 0) << (e + m)


def rounded(function, source, target, mode):
    return lambda *operands: encoded(function(*(decoded(bits, source) for bits in operands)), target, mode)


def packed(name, sign, saturates, count):
    width, has_sign = 32 // count, sign == "s" or name in ("abs", "neg")

    def compute(*words):
        total = 0
        for shift in range(0, 32, width):
            parts = (word >> shift & (1 << width) - 1 for word in words)
            part = SIMD[name.replace("sad", "absdiff")](*(signed(part, width) if has_sign else part for part in parts))
            part = saturated(part, width, has_sign) if saturates else part % (1 << width)
            total += part if name == "sad" else part << shift
        return total

    return compute


def atomic(name, kind):
    """The row's result has the old value in its low word, and the new one above."""
    if kind in FLOATS:
        update = rounded(ATOMICS[name], kind, kind, "rn")
        return lambda old, operand: update(old, operand) << 64 | encoded(decoded(old, kind), kind, "rn")
    width = 64 if "long" in kind else 16 if "short" in kind else 32
    read = int if "unsigned" in kind else lambda bits: signed(bits, width)
    return lambda old, operand: ATOMICS[name](read(old), read(operand)) % (1 << width) << 64 | old


def definition(row):
    """A function from the operands' bits to the result's, which raises where it has no answer."""
    if found := re.match(r"__([fd])(add|sub|mul|div|rcp|sqrt|ma)(f|f_ieee)?_(r.)\([abc, ]*\) of (\w+)", row):
        return rounded(ARITHMETIC[found[2]], found[5], found[5], found[4])
    if found := re.match(r"__hfma\(a, b, c\) of __(?:nv_)?(\w+)", row):
        return rounded(ARITHMETIC["ma"], found[1], found[1], "rn")
    if (found := re.match(r"__(\w+?)2([a-z]+(?:16)?)_(r.)\(a\)", row)) and not found[1].endswith("2"):
        return rounded(operator.pos, *found.groups())
    if found := re.match(rf"__v({'|'.join(sorted([*SIMD, 'sad'], key=len, reverse=True))})([su]?)(s?)([24])\(", row):
        return packed(*found.groups()[:3], int(found[4]))
    if found := re.search(r"= atomic([A-Za-z]+).* of (?:__(?:nv_)?)?([a-z ]+(?:16)?),", row):
        return atomic(*found.groups())
    return None


@pytest.mark.parametrize(
    ("program", "level", "count"),
    [
        *(("float_intrinsics", "-O3", 122), ("half", "-O3", 57), ("integer_intrinsics", "-O3", 82)),
        pytest.param("bfloat16", "-O3", 57, marks=pytest.mark.full),
        pytest.param("atomics", "-O3", 146, marks=pytest.mark.full),
        pytest.param("atomics", "-O0", 146, marks=pytest.mark.full),
        pytest.param("float_intrinsics", "-O0", 122, marks=pytest.mark.full),
    ],
)
def test_arithmetic_is_exact(printed, program, level, count):
    wrong, checked = [], set()
    for row, cases in rows.parse(printed(program, level=level).read_text()).items():
        for operands, result in cases[:: 1 + len(cases) // 800] if (compute := definition(row)) else ():
            try:
                expected = compute(*(int(bits, 16) for bits in operands.split()))
            except (ValueError, ZeroDivisionError):
                continue
            checked.add(row)
            if expected != int(result, 16):
                wrong.append(f"{row}: {operands} -> {result}, not {expected:x}")
    assert (wrong[:10], len(checked)) == ([], count)


def test_barriers_and_pipelines_hand_over_each_threads_data(printed):
    found = rows.parse(printed("libcudacxx").read_text())
    results = {row: [int(result, 16) for _, result in cases] for row, cases in found.items()}
    state, numbers, threads = 2, [], range(160)
    for _ in range(7 * 160):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        mixed = (state ^ state >> 32) * 0xD6E8FEB86659FD93 % 2**64
        numbers.append((mixed ^ mixed >> 32) % 1000)
    mine, shared = list(threads), {}
    for phase in range(6):
        present = threads[64 if phase > 2 else 0 :]
        shared |= {me: mine[me] for me in present}
        for me in present:
            mine[me] = 3 * mine[me] + shared[(7 * me + 70) % 160] + phase + 1

    def batches(length, place):
        return sum(3 ** (6 - batch) * numbers[batch * length + place] for batch in range(7))

    def copied(at):
        last = 0 if at % 8 >= 6 else numbers[at // 4 * 8 + at % 4]
        return numbers[at + 1] + 3 * numbers[at + 4] + 5 * numbers[2 * at] + 7 * last

    assert results["atomic, latch and semaphore"] == [77, 77 * 480, 240, 100, 6, 488, 0, 0] + [1] * 480
    assert results["barrier"][:480] == 3 * mine
    assert results["memcpy_async"][:480] == 3 * [copied(159 - me) for me in threads]
    assert results["unified pipeline"][:480] == 3 * [batches(160, (me + 77) % 160) for me in threads]
    assert results["partitioned pipeline"][:480] == 3 * [batches(64, me * 5 % 64) * (me >= 64) for me in threads]
