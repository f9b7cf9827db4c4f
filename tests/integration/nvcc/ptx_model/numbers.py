"""PTX's types, in exact arithmetic. A float is a Fraction, or Python's own for a zero, an infinity or NaN."""

import math
import re
from fractions import Fraction

# Bits of exponent and of mantissa.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "tf32": (8, 10), "f32": (8, 23), "f64": (11, 52)}
FLOATS |= {"e4m3": (4, 3), "e5m2": (5, 2)}
TYPE = re.compile(r"pred|[bus]\d+(x2)?|(b?f16|e4m3|e5m2)(x2)?|t?f32|f64")


def width(kind):
    if kind.endswith("x2"):
        return 2 * width(kind[:-2])
    return {"pred": 1, "e4m3": 8, "e5m2": 8}.get(kind) or int(kind.lstrip("bustf"))


def cut(bits, count):
    return bits & (1 << count) - 1


def integer(bits, kind):
    bits = cut(bits, width(kind))
    return bits - (bits >> width(kind) - 1 << width(kind)) if kind[0] == "s" else bits


def value(bits, kind, flushes=False):
    if kind not in FLOATS:
        return integer(bits, kind)
    (e, m), bits = FLOATS[kind], bits >> 13 * (kind == "tf32")
    sign, exponent, mantissa = 1 - 2 * (bits >> e + m & 1), cut(bits >> m, e), cut(bits, m)
    if exponent == (1 << e) - 1 and (kind != "e4m3" or mantissa == 7):
        return math.nan if mantissa else sign * math.inf
    if not exponent and (flushes or not mantissa):
        return sign * 0.0
    return sign * (mantissa + (bool(exponent) << m)) * Fraction(2) ** (max(exponent, 1) - (1 << e - 1) + 1 - m)


def is_negative(x):
    return x < 0 or (x == 0 and math.copysign(1, x) < 0)


def whole(x, mode):
    away = lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2))  # noqa: E731
    return {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil, "rna": away}[mode.rstrip("i")](x)


def bits_of(x, kind, mode="rn", satfinite=False):
    """Every NaN has all bits but the sign."""
    (e, m), shift = FLOATS[kind], 13 * (kind == "tf32")
    largest = (1 << e + m) - (2 if kind == "e4m3" else (1 << m) + 1)
    if x != x:
        return (1 << e + m) - 1 << shift
    if x == 0 or abs(x) == math.inf:
        size = x != 0 and largest + (not satfinite)
    else:
        x, least = Fraction(x), 2 - (1 << e - 1)
        exponent = abs(x).numerator.bit_length() - x.denominator.bit_length()
        exponent = max(least, exponent - (abs(x) < Fraction(2) ** exponent))
        size = (exponent - least << m) + abs(whole(x / Fraction(2) ** (exponent - m), mode))
        size = min(size, largest + (not satfinite and mode not in ("rz", "rp" if x < 0 else "rm")))
    return (is_negative(x) << e + m | size) << shift


def _rough(x):
    """Enough of a number for a result that is a zero, an infinity or NaN."""
    return x if isinstance(x, float) else 1.0 if x > 0 else -1.0


def times(x, y):
    return _rough(x) * _rough(y) if float in (type(x), type(y)) else x * y


def over(x, y):
    if y == 0:
        return _rough(x) * math.copysign(math.inf, y)
    return _rough(x) / _rough(y) if float in (type(x), type(y)) else x / y


def plus(x, y, mode="rn"):
    if any(isinstance(term, float) and not math.isfinite(term) for term in (x, y)):
        return _rough(x) + _rough(y)
    signs = [is_negative(x), is_negative(y)]
    return Fraction(x) + Fraction(y) or (-0.0 if all(signs) or (mode == "rm" and any(signs)) else 0.0)


def root(x):
    if x < 0 or isinstance(x, float):
        return math.nan if x < 0 else x
    scaled = int(x * 4**1200)
    # Half a step more stands for whatever the integer root lost.
    return Fraction(2 * math.isqrt(scaled) + (math.isqrt(scaled) ** 2 != scaled), 2**1201)
