"""What `ptx_statements.cu` should print."""

import functools

from .numbers import bits_of, cut, integer, value
from .scalars import Form, joined, result
from .warps import product


def _loop(count, b):
    total = 0
    for step in range(count % 16, 0, -1):
        total = step * b + total if step % 2 else total ^ 0x55
    return total


def _of_operands(name, index, a, b, cases):
    if name == "truth tables":
        found = [result(Form(f"lop3.b32 {table}"), [a, b, cut(a * b, 32)]) for table in range(256)]
        return [functools.reduce(lambda total, bits: total * 3 + bits, found)]
    if name == "lasting registers":
        number, modulus = joined([a, b, a, b], 32), joined([b, a, a, a], 32)
        return number - modulus * (number >= modulus)
    if name == "half warps":
        return [sum(one for one, _ in cases[index // 16 * 16 : index + 1]) if index % 128 // 16 % 3 else a]
    if name == "operands in a name":
        return [
            *(result(Form(f"add.{mode}.f32"), [a, b]) for mode in ("rz", "rp")),
            integer(a, "s8"),
            integer(a, "s16"),
        ]
    after = cut(a + 1, 32)
    return {
        "own names": [a + b + 1],
        "branches": [_loop(index // 128, b) + _loop(index // 128 + 3, a)],
        "blocks": [a + b if a >> 31 else a + 7],
        "immediates": [a & 0xF000F | 0x64006400, a * 2 - 6, a + 32, bits_of(a % 1000 * 3 - 13.5, "f32")],
        "carries": joined([a, b, -1, a], 32) + joined([b, ~b, 0, b], 32),
        "vectors": [a >> 16 | a << 16, a * b >> 32, (b << 32 | a) >> 9, integer(a >> 16, "s8") + (b >> 16) + a],
        "evaluated once": [
            a,
            after - b,
            ~b if after & 1 else result(Form("brev.b32"), [b]),
            b + int(value(bits_of(after, "f32"), "f32") / 2),
        ],
        "addresses": [b, integer(a >> 8, "s8"), a % 2 * cut(b, 16), a % 2 * (b >> 16)],
    }[name]


def _special(index):
    (block, thread), place = divmod(index // 20, 70), index % 20
    bit = 1 << thread % 32
    values = [thread % 7, thread // 7 % 5, thread // 35, 7, 5, 2, block % 2, block // 2 % 3, block // 6, 2, 3, 2]
    return [*values, bit, bit - 1, 2 * bit - 1, -2 * bit, -bit, 400, thread % 32, 63][place]


def _passed(thread, size, rounds):
    if not rounds:
        return thread
    return 3 * _passed(thread, size, rounds - 1) + _passed(
        thread // size * size + (thread + 33) % size, size, rounds - 1
    )


@functools.cache
def _sums(warp):
    sums = [[0] * 4] * 32
    for step in range(warp + 1):
        is_long, lanes = warp < 2 or (warp + step) % 2, []
        for thread, d in enumerate(sums, warp * 32):
            a, b = 0x3C004000 + thread % 7 * 0x1000100, 0xBC003800 + thread % 5 * 0x200
            c = d if is_long else [d[3], 0x3F800000, d[1], d[0]]
            lanes.append([a, b, b, a] * 2 + ([b, a] if is_long else [a, 0]) * 4 + c)
        found = product(Form(f"mma.m16n8k{16 if is_long else 8}.f32.f16.f16.f32"), lanes, warp)
        sums = [[cut(bits >> shift, 32) for shift in (96, 64, 32, 0)] for bits in found]
    return [bits for lane in sums for bits in lane]


def expected(name, index, cases):
    if cases[index][1:]:
        words = _of_operands(name, index, *cases[index], cases)
        return joined(words, 32) if isinstance(words, list) else words
    if name.startswith("named barriers"):
        size = int(name.split()[-1])
        return _passed(index % 192, size, 2 + index % 192 // size)
    if name == "producers":
        total = functools.reduce(lambda total, step: total * 7 + (127 - index) * (step + 1), range(5), 0)
        return total * (index < 64) + 64 + index % 64
    if name == "warps apart":
        return _sums(index // 128)[index % 128]
    return _special(index) if name == "special registers" else {"exit": 1 + bool(index % 3)}[name]
