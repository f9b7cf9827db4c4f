"""Checks the float results whose low byte NVIDIA's recording lacks (see rows.LEFT_OUT) against exact arithmetic."""

import math

from ..reference import rows
from . import scalars
from .numbers import value

MODELS = {"float": scalars.arithmetic, "conversion": scalars.conversion, "approximate": scalars.approximation}


def _agrees(family, name, operands, printed):
    form = scalars.Form(name)
    kind = form.types[0]
    true = MODELS[family](form, kind, [int(word, 16) for word in operands.split()])
    if math.isnan(value(true, kind)):
        return math.isnan(value(int(printed, 16), kind))
    return not rows.differences(name, [("", printed)], rows.shorten(name, [("", f"{true:0{len(printed)}x}")]))


def differences(family, output):
    """The count of cases compared, and a line for each row that differs."""
    count, report, recorded = 0, [], rows.comparable(output, f"ptx_{family}")
    for name, cases in rows.parse(output).items():
        if cases == recorded[name] or name.startswith("mov"):
            continue
        # Exact arithmetic is slow.
        cases = cases if family == "approximate" else cases[::7]
        wrong = [" -> ".join(case) for case in cases if not _agrees(family, name, *case)]
        count += len(cases)
        report += [f"{name}: {len(wrong)} cases, such as {'; '.join(wrong[:2])}"] * bool(wrong)
    return count, report
