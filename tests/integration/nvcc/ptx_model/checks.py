"""Compares what a reference program printed with the model."""

import math

from ..reference import rows
from . import memory, scalars, statements, warps, wmma
from .numbers import cut, value, width
from .scalars import Form

# These have a thousand cases for each form, and exact arithmetic is slow.
SAMPLED = ("integer", "logic", "video", "float", "comparison", "conversion")


def _approximately(name, form, cases):
    kind = form.types[0].removesuffix("x2")
    for operands, printed in cases:
        shifts = range(0, 4 * len(printed), width(kind))
        halves = [scalars.approximation(form, kind, [word >> shift for word in operands]) for shift in shifts]
        true = scalars.joined(halves, width(kind))
        is_far = rows.differences(name, [("", printed)], rows.shorten(name, [("", f"{true:0{len(printed)}x}")]))
        yield true if is_far else int(printed, 16)


def _scalars(form, cases):
    for operands, printed in cases:
        true, kind = scalars.result(form, operands), form.types[0]
        # PTX leaves open which NaN a conversion to single precision gives.
        if form.opcode == "cvt" and kind in ("f32", "tf32"):
            true = int(printed, 16) if all(math.isnan(value(bits, kind)) for bits in (true, int(printed, 16))) else true
        # The programs print one NaN of double precision.
        is_computed = kind == "f64" and form.opcode not in ("mov", "selp", "slct", "copysign", "setp")
        yield -1 if is_computed and true == (1 << 63) - 1 else true


def _expected(family, name, cases):
    form, operands = Form(name), [words for words, _ in cases]
    by_warp = [(operands[start : start + 32], start // 32) for start in range(0, len(cases), 32)]
    if family == "statements":
        return [statements.expected(name, index, operands) for index in range(len(cases))]
    if family == "approximate":
        return _approximately(name, form, cases)
    if family == "memory":
        return [memory.access(form, index, *words, int(bits, 16)) for index, (words, bits) in enumerate(cases)]
    if family == "barrier":
        return [memory.barrier(form, index, [words[0] for words in operands]) for index in range(len(cases))]
    if family == "matrix" and form.opcode != "mma":
        return warps.moved(form, operands)
    if family in ("warp", "matrix"):
        compute = warps.collective if family == "warp" else warps.product
        return [bits for lanes, warp in by_warp for bits in compute(form, lanes, warp)]
    return _scalars(form, cases)


def _texts(family, name, cases):
    if family == "wmma":
        return [wmma.expected(name, operands) for operands, _ in cases]
    found = _expected(family, name, [([int(word, 16) for word in operands.split()], bits) for operands, bits in cases])
    return [f"{cut(true, 4 * len(bits)):0{len(bits)}x}" for true, (_, bits) in zip(found, cases, strict=True)]


def differences(family, output):
    """The count of cases compared, and a line for each row that differs."""
    count, report = 0, []
    for name, cases in rows.parse(output).items():
        # Rounded products are printed for a few lanes only.
        if family == "matrix" and len(cases) < 96:
            continue
        cases = cases[::7] if family in SAMPLED else cases
        pairs = zip(cases, _texts(family, name, cases), strict=True)
        wrong = [f"{operands[:80]} -> {bits}, not {true}" for (operands, bits), true in pairs if bits != true]
        count += len(cases)
        report += [f"{name}: {len(wrong)} cases, such as {'; '.join(wrong[:2])}"] * bool(wrong)
    return count, report
