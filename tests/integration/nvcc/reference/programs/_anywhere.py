"""The rows of DPX, `min`, `max` and `abs`, which the host has too."""

from itertools import product

from _numbers import DOUBLE, FLOAT, INT, LL, UINT, ULL, between

KINDS = {"s32": INT, "u32": UINT, "s16x2": ("unsigned", "i16x2"), "u16x2": ("unsigned", "i16x2")}
LONG, ULONG, SHORT, UCHAR = ("long", "i64"), ("unsigned long", "i64"), ("short", "i16"), ("unsigned char", "i8")


def rows(program):
    row = program.row
    for which, (kind, word) in product(("max", "min"), KINDS.items()):
        for relu in ("", "_relu") if kind[0] == "s" else ("",):
            row(f"__vi{which}3_{kind}{relu}(a, b, c)", word, word, word, returns=word[0])
            row(f"__viadd{which}_{kind}{relu}(a, b, c)", word, word, word, returns=word[0])
        if kind[0] == "s":
            row(f"__vi{which}_{kind}_relu(a, b)", word, word, returns=word[0])
        flags = "&p, &q" if "x2" in kind else "&p"
        row("both(r, p + 2 * q)", word, word, before=f"bool p, q = false; auto r = __vib{which}_{kind}(a, b, {flags});")

    for which in ("min", "max"):
        mixes = [
            mix for pair in ((INT, UINT), (LONG, ULONG), (LL, ULL), (FLOAT, DOUBLE)) for mix in product(pair, pair)
        ]
        for x, y in [*mixes, (SHORT, SHORT), (SHORT, INT), (UCHAR, INT)]:
            # The host's library does not say which of two zeros it gives, or what it makes of a signalling NaN.
            if program.on_host and x in (FLOAT, DOUBLE):
                row(f"{which}(+a, b)", between(x[0], -9, 9), between(y[0], -9, 9), returns="decltype(a + b)")
            else:
                row(f"{which}(a, b)", x, y, returns="decltype(a + b)", any_nan=True)
        for prefix, operand in {"u": UINT, "ll": LL, "ull": ULL}.items():
            row(f"{prefix}{which}(a, b)", operand, operand, returns=operand[0])
    for name, operand in (("abs", INT), ("abs", LL), ("labs", LONG), ("llabs", LL)):
        row(f"{name}(a | 1)", operand, returns=operand[0])
