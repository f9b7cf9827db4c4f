"""What PTX's manual says that each instruction on registers gives, written apart from the C++ that computes it."""

import math
import operator

from .numbers import (
    FLOATS,
    TYPE,
    bits_of,
    clamp,
    cut,
    integer,
    is_negative,
    over,
    plus,
    root,
    times,
    value,
    whole,
    width,
)

ORDER = {"eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt}
ORDER |= {"ge": operator.ge, "lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
VIDEO = {"add": operator.add, "sub": operator.sub, "absdiff": lambda a, b: abs(a - b), "min": min, "max": max}
VIDEO |= {"avrg": lambda a, b: a + b + (a + b >= 0) >> 1}
PERMUTATIONS = {
    "f4e": lambda s, byte: s + byte,
    "b4e": lambda s, byte: (s - byte) % 8,
    "rc8": lambda s, byte: s,
    "ecl": max,
    "ecr": min,
    "rc16": lambda s, byte: s % 2 * 2 + byte % 2,
}


def joined(parts, size):
    return sum(cut(int(part), size) << size * place for place, part in enumerate(parts))


def parts(bits, kind, count):
    return [integer(bits >> width(kind) * place, kind) for place in range(count)]


class Form:
    def __init__(self, name):
        name, _, self.note = name.partition(" ")
        self.opcode, *self.modifiers = name.split(".")
        self.types = [word for word in self.modifiers if TYPE.fullmatch(word) and word != "b4e"]

    def __contains__(self, modifier):
        return modifier in self.modifiers

    def one_of(self, choices, default=None):
        return next((word for word in self.modifiers if word in choices), default)

    @property
    def rounding(self):
        return self.one_of(("rn", "rz", "rm", "rp", "rna", "rni", "rzi", "rmi", "rpi"), "rn")


def _carrying(form, kind, a, b, rest):
    """The flag is the adder's carry: NVIDIA's assembler makes subc of a + ~b + flag."""
    size, subtracts = width(kind), form.opcode.startswith("sub")
    if form.opcode.startswith("mad"):
        a, b = a * b >> size * ("hi" in form), rest[0]
    total = cut(a, size) + cut(~b if subtracts else b, size) + (rest[-1] if form.opcode[-1] == "c" else subtracts)
    return total if "cc" in form else cut(total, size)


def _bit_field(form, kind, bits):
    size, a = width(kind), bits[0]
    start, length = (cut(bound, 8 if size == 32 else 32) for bound in bits[-2:])
    if form.opcode == "bfi":
        return joined([a >> at - start if start <= at < start + length else bits[1] >> at for at in range(size)], 1)
    sign = kind[0] == "s" and length and a >> min(start + length - 1, size - 1)
    return joined([a >> start + at if at < length and start + at < size else sign for at in range(size)], 1)


def _video(form, bits):
    name, test = form.opcode[1:].rstrip("24"), form.one_of(ORDER)
    to, left, right = (["u32", *form.types])[-3:]
    then = form.one_of(("add", "min", "max"))
    if form.opcode[-1] in "24":
        count = int(form.opcode[-1])
        a, b = (parts(word, f"{kind[0]}{32 // count}", count) for word, kind in zip(bits, (left, right), strict=False))
        found = [(ORDER[test] if test else VIDEO[name])(*pair) for pair in zip(a, b, strict=True)]
        found = [clamp(part, f"{to[0]}{32 // count}") for part in found] if "sat" in form else found
        return bits[2] + sum(found) if then else joined(found, 32 // count)
    a, b = integer(bits[0], left), integer(bits[1], right)
    by = b % 32 if "wrap" in form else min(b, 32)
    result = a << by if name == "shl" else a >> by if name == "shr" else VIDEO[name](a, b)
    return VIDEO[then](result, integer(bits[2], to)) if then else clamp(result, to) if "sat" in form else result


def _integer(form, kind, bits):
    size, opcode = width(kind), form.opcode
    a, b, c = (integer(word, kind) for word in [*bits, 0, 0][:3])
    limited = [word % 32 if "wrap" in form else min(word, 32) for word in bits]
    if opcode in ("mul24", "mad24"):
        return (integer(a, f"{kind[0]}24") * integer(b, f"{kind[0]}24") >> 16 * ("hi" in form)) + c
    if opcode in ("mul", "mad"):
        return (a * b >> size * ("hi" in form)) + (bits[2] if "wide" in form and bits[2:] else c)
    if opcode in ("dp4a", "dp2a"):
        count = int(opcode[2])
        left, right = parts(a, f"{form.types[0][0]}{32 // count}", count), parts(b, f"{form.types[1][0]}8", 4)
        return c + sum(map(operator.mul, left, right[2 * ("hi" in form) :]))
    if opcode == "prmt":
        mode, source = form.one_of(PERMUTATIONS), parts(b << 32 | a, "s8", 8)
        chosen = [PERMUTATIONS[mode](c % 4, byte) for byte in range(4)] if mode else parts(c, "u4", 4)
        return joined([source[index % 8] >> index // 8 * 7 for index in chosen], 8)
    if opcode == "fns":
        start, count = b % 32, integer(c, "s32")
        places = range(start, 32) if count > 0 else range(start, -1, -1) if count else [start]
        return ([at for at in places if a >> at & 1][max(abs(count), 1) - 1 :] or [-1])[0]
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else -1
    highest = (~a if a < 0 else a).bit_length() - 1
    return {
        "sad": lambda: c + abs(a - b),
        "div": lambda: quotient,
        "rem": lambda: a - quotient * b if b else -1,
        "abs": lambda: abs(a),
        "neg": lambda: -a,
        "not": lambda: ~a,
        "cnot": lambda: a == 0,
        "lop3": lambda: joined([int(form.note, 0) >> joined([c >> at, b >> at, a >> at], 1) for at in range(32)], 1),
        "shl": lambda: a << min(bits[1], size),
        "shr": lambda: a >> min(bits[1], size),
        "shf": lambda: (b << 32 | a) << limited[2] >> 32 if "l" in form else (b << 32 | a) >> limited[2],
        "popc": a.bit_count,
        "clz": lambda: size - a.bit_length(),
        "brev": lambda: int(f"{a:0{size}b}"[::-1], 2),
        "bfind": lambda: size - 1 - highest if "shiftamt" in form and highest >= 0 else highest,
        "bfe": lambda: _bit_field(form, kind, bits),
        "bfi": lambda: _bit_field(form, kind, bits),
        "szext": lambda: limited[1] and integer(a, f"{kind[0]}{limited[1]}"),
        "bmsk": lambda: (1 << limited[1]) - 1 << limited[0],
    }.get(opcode, lambda: (LOGIC | VIDEO)[opcode](a, b))()


def _finished(form, x, kind, flushes):
    if "sat" in form:
        x = min(x, 1) if x > 0 else 0.0
    if "relu" in form and x == x and is_negative(x):
        x = 0.0
    mode = "rn" if form.rounding.endswith("i") else form.rounding
    bits = bits_of(x, kind, mode, "satfinite" in form)
    return bits_of(value(bits, kind, flushes), kind)


def _extreme(form, a, b):
    numbers = [abs(x) if "abs" in form else x for x in (a, b) if x == x]
    if len(numbers) < 1 + ("NaN" in form):
        return math.nan
    return VIDEO[form.opcode](numbers, key=lambda x: (x, not is_negative(x)))


def _float(form, kind, bits):
    (a, b, c), mode = (value(word, kind, "ftz" in form) for word in [*bits, 0, 0][:3]), form.rounding
    if form.opcode == "copysign":
        return cut(bits[1], width(kind) - 1) | bits[0] >> width(kind) - 1 << width(kind) - 1
    if form.opcode == "testp":
        is_finite, is_tiny = a == a and abs(a) != math.inf, a != 0 and value(bits[0], kind, flushes=True) == 0
        tests = {"finite": is_finite, "infinite": abs(a) == math.inf, "number": a == a, "notanumber": a != a}
        return (tests | {"normal": is_finite and not is_tiny, "subnormal": is_tiny})[form.modifiers[0]]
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


def _comparison(form, bits):
    kind, test = form.types[-1], form.modifiers[0]
    half, join = kind.removesuffix("x2"), LOGIC.get(form.one_of(LOGIC), lambda holds, _: holds)
    answers = []
    for shift in range(0, width(kind), width(half)):
        a, b = (value(word >> shift, half, "ftz" in form) for word in bits[:2])
        is_unordered = a != a or b != b
        holds = test == "num" or (test != "nan" and ORDER[test[:2]](a, b))
        answers.append(test == "nan" or (test != "num" and test[2:] == "u") if is_unordered else holds)
    if form.opcode == "setp":
        answers += [not answers[0]] * (half not in ("f16", "bf16"))
        return joined([join(holds, bits[-1]) for holds in answers], 32)
    to = form.types[0]
    true = bits_of(1, to.removesuffix("x2")) if to.removesuffix("x2") in FLOATS else -1
    return joined([true * join(holds, bits[-1]) for holds in answers], width(to) // len(answers))


def _converted(form, to, source, bits):
    x = value(bits, source, "ftz" in form and source == "f32")
    if form.rounding.endswith("i") and not isinstance(x, float):
        x = whole(x, form.rounding) or (-0.0 if x < 0 else 0.0)
    if to in FLOATS:
        return _finished(form, x, to, "ftz" in form and to == "f32")
    if x != x:
        return 1 << width(to) - 1 if 64 in (width(to), width(source)) else 0
    return int(clamp(x, to)) if "sat" in form or source in FLOATS else x


def _conversion(form, bits):
    to, source = form.types[:2]
    if "pack" in form:
        return joined([clamp(integer(word, "s32"), to) for word in bits[1::-1]], width(to)) | sum(
            bits[2:]
        ) << 2 * width(to)
    if to.endswith("x2"):
        halves = bits[::-1] if bits[1:] else [bits[0], bits[0] >> width(source) // 2]
        return joined([_converted(form, to[:-2], source.removesuffix("x2"), half) for half in halves], width(to) // 2)
    result = _converted(form, to, source, bits[0])
    return result if to in FLOATS else integer(result, to)


def _move(form, bits):
    size = width(form.types[0])
    if bits[1:]:
        return joined(bits, size // len(bits))
    if size == 128:
        return bits[0] << 64 | cut(~bits[0], 64)
    return joined(parts(bits[0], "u8", size // 8), 32) if form.note.startswith("=d=b8") else bits[0]


def result(form, bits):
    """Its low bits are what the reference program prints."""
    opcode, kind = form.opcode, form.types[0]
    special = {"mov": _move, "cvt": _conversion, "set": _comparison, "setp": _comparison}.get(opcode)
    if special or opcode.startswith("v"):
        return (special or _video)(form, bits)
    if opcode in ("selp", "slct"):
        return bits[0] if (bits[2] if opcode == "selp" else value(bits[2], form.types[1]) >= 0) else bits[1]
    if "cc" in form or opcode in ("addc", "subc", "madc"):
        return _carrying(form, kind, integer(bits[0], kind), integer(bits[1], kind), bits[2:])
    half = kind.removesuffix("x2")
    compute = _float if half in FLOATS else _integer
    if half != kind:
        return joined([compute(form, half, [cut(word >> shift, 16) for word in bits]) for shift in (0, 16)], 16)
    found = compute(form, kind, bits)
    return cut(found, 1) if kind == "pred" else clamp(found, kind) if "sat" in form and compute is _integer else found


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
