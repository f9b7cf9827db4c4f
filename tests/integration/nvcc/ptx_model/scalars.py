"""What each float instruction gives, written apart from the C++ that computes it."""

import math

from .numbers import (
    FLOATS,
    TYPE,
    bits_of,
    cut,
    is_negative,
    over,
    plus,
    root,
    times,
    value,
    whole,
    width,
)


class Form:
    def __init__(self, name):
        self.opcode, *self.modifiers = name.split()[0].split(".")
        self.types = [word for word in self.modifiers if TYPE.fullmatch(word)]

    def __contains__(self, modifier):
        return modifier in self.modifiers

    def one_of(self, choices, default=None):
        return next((word for word in self.modifiers if word in choices), default)

    @property
    def rounding(self):
        return self.one_of(("rn", "rz", "rm", "rp", "rna", "rni", "rzi", "rmi", "rpi"), "rn")


def _finished(form, x, kind, flushes):
    if "sat" in form:
        x = min(x, 1) if x > 0 else 0.0
    if "relu" in form and x == x and is_negative(x):
        x = 0.0
    mode = "rn" if form.rounding.endswith("i") else form.rounding
    bits = bits_of(x, kind, mode, "satfinite" in form)
    # An H100 flushes what is below the least normal number when it is rounded with a wider exponent.
    if flushes and cut(bits_of(2 * x, kind, mode), width(kind) - 1) < 2 << FLOATS[kind][1]:
        return bits_of(-0.0 if is_negative(x) else 0.0, kind)
    return bits


def _extreme(form, a, b):
    numbers = [abs(x) if "abs" in form else x for x in (a, b) if x == x]
    if len(numbers) < 1 + ("NaN" in form):
        return math.nan
    return (min if form.opcode == "min" else max)(numbers, key=lambda x: (x, not is_negative(x)))


def arithmetic(form, kind, bits):
    (a, b, c), mode = (value(word, kind, "ftz" in form) for word in [*bits, 0, 0][:3]), form.rounding
    result = {
        "add": lambda: plus(a, b, mode),
        "sub": lambda: plus(a, -b, mode),
        "mul": lambda: times(a, b),
        "fma": lambda: plus(times(a, b), c, mode),
        "mad": lambda: plus(times(a, b), c, mode),
        "div": lambda: over(a, b),
        "rcp": lambda: over(value(0x3C00, "f16"), a),
        "sqrt": lambda: root(a),
        "abs": lambda: abs(a),
        "neg": lambda: -a,
    }.get(form.opcode, lambda: _extreme(form, a, b))()
    if "xorsign" in form and (bits[0] ^ bits[1]) >> width(kind) - 1 & 1:
        result = -result
    return _finished(form, result, kind, "ftz" in form)


def conversion(form, to, bits):
    source = form.types[1]
    x = value(bits[0], source, "ftz" in form and source == "f32")
    if form.rounding.endswith("i") and not isinstance(x, float):
        x = whole(x, form.rounding) or (-0.0 if x < 0 else 0.0)
    return _finished(form, x, to, "ftz" in form and to == "f32")


def approximation(form, kind, bits):
    """The true value, rounded."""
    a, b = (float(value(word, kind, "ftz" in form)) for word in [*bits, 0][:2])
    # div.approx multiplies by a reciprocal that has no denormals.
    b = math.copysign(math.inf, b) if form.opcode == "div" and "approx" in form and abs(b) > 2**126 else b
    quotient = lambda x, y: x / y if y else x * math.copysign(math.inf, y)  # noqa: E731
    functions = {
        "div": lambda a: quotient(a, b),
        "rcp": lambda a: quotient(1, a),
        "rsqrt": lambda a: quotient(1, math.sqrt(a)),
        "lg2": lambda a: math.log2(a) if a else -math.inf,
        "ex2": lambda a: 2 ** min(a, 999),
    }
    try:
        return _finished(form, (functions.get(form.opcode) or getattr(math, form.opcode))(a), kind, "ftz" in form)
    except ValueError:
        return bits_of(math.nan, kind)
