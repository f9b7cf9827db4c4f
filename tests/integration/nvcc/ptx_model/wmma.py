"""What `ptx_wmma.cu` should print."""

import functools
import re

from .numbers import cut, integer
from .scalars import Form, joined, result
from .warps import Random

STRIDE = 32
# Read from the addresses that NVIDIA's assembler gives load_matrix_sync for sm_80. For A and B: the offset of each
# register, across k and along it, from that of a lane's first.
TALL = [(0, 0), (8, 0), (0, 8), (8, 8), (16, 0), (24, 0), (16, 8), (24, 8)]
WIDE = [(0, 0), (0, 8), (8, 0), (8, 8)]
REGISTERS = {
    **{("16x16", kind, "a"): TALL[:4] for kind in ("f16", "bf16")},
    **{("16x16", kind, "b"): WIDE for kind in ("f16", "bf16")},
    **{(shape, kind, use): TALL for kind in ("f16", "bf16") for shape, use in (("32x8", "a"), ("8x32", "b"))},
    **{(shape, kind, use): WIDE[:2] for kind in ("f16", "bf16") for shape, use in (("32x8", "b"), ("8x32", "a"))},
    ("16x16", "tf32", "a"): [(0, 0), (8, 0), (0, 4), (8, 4)],
    ("16x16", "tf32", "b"): [(0, 0), (0, 4), (8, 0), (8, 4)],
}
PER_REGISTER = {"f16": 2, "bf16": 2, "s8": 4, "tf32": 1, "f64": 1}
# For sums: the row and the column of each pair.
PAIRS = {"16x16": [(0, 0), (8, 0), (0, 8), (8, 8)], "32x8": [(0, 0), (8, 0), (16, 0), (24, 0)], "8x8": [(0, 0)]}


def _places(name, lane):
    size, kind, use, _, order = name.split()
    shape, group, quarter = size.rpartition("x")[0], lane // 4, lane % 4
    if use == "sums":
        pairs = PAIRS[shape.replace("8x32", "32x8")]
        places = [(group + down, 2 * quarter + right + side) for down, right in pairs for side in (0, 1)]
        is_flipped = shape == "8x32"
    else:
        each, side = PER_REGISTER[kind], int(shape.split("x")[use == "b"])
        registers = REGISTERS.get((shape, kind, use), [(across, 0) for across in range(0, side, 8)])
        places = [(group + across, quarter * each + k + at) for across, k in registers for at in range(each)]
        places, is_flipped = (places * 4)[:16] if kind == "f16" else places, use == "b"
    return " ".join(str(100 * y + x if is_flipped == (order == "columns") else 100 * x + y) for y, x in places)


@functools.cache
def _input(at, kind):
    if kind in ("s4", "u4", "b1"):
        bits = int(kind[1])
        return integer(Random(at * bits // 32)() >> at * bits % 32, kind)
    return cut(Random(at)() % 7 - 3, 8) if kind == "u8" else Random(at)() % 7 - 3


def _product(name, index):
    """C, and A times B, and A times ones."""
    kind = next(word for word in name.split() if re.fullmatch(r"\w+\d", word) and "x" not in word)
    shape = re.match(r"(\d+)x(\d+)x?(\d*)", name)
    small = {"s4": (8, 8, 32), "u4": (8, 8, 32), "b1": (8, 8, 128)}.get(kind, (16, 16, 16))
    m, n, depth = (int(side or 16) for side in shape.groups()) if shape else small
    a_by_rows, b_by_rows = kind != "u8", kind == "u8" or name.endswith(" f16 to f32")
    warp, (row, column) = index // 1024, divmod(index % 1024, STRIDE)[:: -1 if a_by_rows == b_by_rows else 1]
    if row >= m or column >= n:
        return -1
    packed, (a_stride, b_stride) = (depth // 4, (256, 128)) if depth > 16 else (1, (STRIDE, STRIDE))
    total = (column * STRIDE + row) % 11
    for k in range(depth):
        a = _input(warp * STRIDE * packed + (row * a_stride + k if a_by_rows else k * a_stride + row), kind)
        b = _input((warp + 2) * STRIDE * packed + (k * b_stride + column if b_by_rows else column * b_stride + k), kind)
        total += (a ^ b if kind == "b1" else a * b) + a
    return total


def expected(name, operands):
    if " by " in name:
        return _places(name, int(operands))
    if name == "to tf32":
        bits = int(operands, 16)
        is_nan = cut(bits, 31) > 0x7F800000
        return f"{bits & ~0x1FFF if is_nan else result(Form('cvt.rna.tf32.f32'), [bits]):08x}"
    return f"{joined([_product(name, int(operands))], 32):08x}"
