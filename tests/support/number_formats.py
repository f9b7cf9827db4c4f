"""The codes of numbers that a format holds exactly."""

import functools
import math

# Bits, bits of the fraction, and the bias.
FLOATS = {
    "fp8": (8, 3, 7),
    "bf8": (8, 2, 15),
    "fp6": (6, 3, 1),
    "bf6": (6, 2, 3),
    "fp4": (4, 1, 1),
    "f16": (16, 10, 15),
}
FLOATS |= {"bf16": (16, 7, 127), "f32": (32, 23, 127), "xf32": (32, 23, 127), "f64": (64, 52, 1023)}


def bits_in(number):
    return FLOATS[number][0] if number in FLOATS else int(number[1:])


@functools.cache
def encoded(value, number, gfx=""):
    if number not in FLOATS:
        return int(value) % 2 ** bits_in(number)
    if value == 0:
        return 0
    bits, fraction, bias = FLOATS[number]
    bias += gfx == "gfx942" and bits == 8  # FNUZ
    exponent = max(math.frexp(value)[1] - 1, 1 - bias)
    steps = int(abs(value) * 2.0 ** (fraction - exponent))
    return (value < 0) << (bits - 1) | ((exponent + bias - 1) << fraction) + steps
