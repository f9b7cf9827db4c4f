"""Plain expressions, where it is the compilers' defaults that must agree."""

from _numbers import DOUBLE, DOUBLE_LIMITS, FLOAT, FLOAT_LIMITS, Program, between

program = Program()
row = program.row

for x, limits in ((FLOAT, FLOAT_LIMITS), (DOUBLE, DOUBLE_LIMITS)):
    for fused in ("a * b + c", "c - a * b", "a * b + c * d", "a * a + b * b + c * c", "(a + b) * c + d", "a / b + c"):
        row(fused, x, x, x, x, any_nan=True)
    row("t + c", x, x, x, before="auto t = a * b;", any_nan=True)
    for saturating in ("int", "unsigned", "short", "unsigned short", "signed char"):
        row(f"({saturating})(a == a ? a : 0)", limits)
    for target in ("long long", "unsigned long long", "unsigned char"):
        row(f"({target})a", between(x[0], 0, 1000))
for target in ("int", "unsigned"):
    row(f"({target})a", FLOAT)
program.print()
