"""The integer, SIMD and DPX intrinsics, and `min` and `max`."""

from itertools import product

import _anywhere
from _numbers import INT, LL, UINT, ULL, Program, counting

program = Program()
row = program.row

for name, operand in {"clz": INT, "ffs": INT, "popc": UINT, "clzll": LL, "ffsll": LL, "popcll": ULL}.items():
    row(f"__{name}(a)", operand, returns="int")
row("__ffsll(a)", ("unsigned long", "i64"))
for name, operand in {"brev": UINT, "brevll": ULL, "nv_bswap32": UINT, "nv_bswap64": ULL}.items():
    row(f"__{name}(a)", operand, returns=operand[0])
row("__nv_bswap16(a)", ("unsigned short", "i16"))
for name in ("mulhi", "mul24", "hadd", "rhadd"):
    row(f"__{name}(a, b)", INT, INT, returns="int")
    row(f"__u{name}(a, b)", UINT, UINT, returns="unsigned")
row("__mul64hi(a, b)", LL, LL, returns=LL[0])
row("__umul64hi(a, b)", ULL, ULL, returns=ULL[0])
row("__sad(a, b, c)", INT, INT, UINT, returns="unsigned")
for name in ("usad", "byte_perm", "funnelshift_l", "funnelshift_lc", "funnelshift_r", "funnelshift_rc"):
    row(f"__{name}(a, b, c)", UINT, UINT, UINT, returns="unsigned")
row("__fns(a, b, c)", UINT, counting(0, 31), counting(-9, 9), returns="unsigned")
for name, (word, letter) in product(("dp4a", "dp2a_lo", "dp2a_hi"), (("int", ""), ("unsigned", "u"))):
    first = f"{letter}char4" if name == "dp4a" else f"{letter}short2"
    for x, y in ((word, word), (first, f"{letter}char4")):
        row(f"__{name}(a, b, c)", (x, "i16x2"), (y, "i8x4"), (word, "i32"), returns=word)

for count, word in ((2, ("unsigned", "i16x2")), (4, ("unsigned", "i8x4"))):
    for name in ("abs", "absss", "neg", "negss"):
        row(f"__v{name}{count}(a)", word, returns="unsigned")
    names = ["add", "sub", "haddu", "addss", "addus", "subss", "subus", "cmpeq", "cmpne", "seteq", "setne"]
    names += map("".join, product(("avg", "absdiff", "max", "min", "sad"), "su"))
    names += map("".join, product(("cmp", "set"), ("ge", "gt", "le", "lt"), "su"))
    for name in names:
        row(f"__v{name}{count}(a, b)", word, word, returns="unsigned")

_anywhere.rows(program)
program.print()
