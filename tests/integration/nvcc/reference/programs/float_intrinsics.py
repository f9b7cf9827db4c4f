"""The intrinsics of single and double precision in each rounding mode, and the functions that CUDA defines exactly."""

from itertools import product

from _numbers import DOUBLE, DOUBLE_LIMITS, FLOAT, FLOAT_LIMITS, INT, INTEGERS, LL, MODES, UINT, Program, counting

program = Program()
row = program.row

for mode, (letter, fused, x) in product(MODES, (("f", "fmaf", FLOAT), ("d", "fma", DOUBLE))):
    options = {"returns": x[0], "any_nan": x is DOUBLE, "draws": 1024}
    for name in ("add", "sub", "mul", "div"):
        row(f"__{letter}{name}_{mode}(a, b)", x, x, **options)
    for name in ("rcp", "sqrt"):
        row(f"__{letter}{name}_{mode}(a)", x, **options)
    for name in (fused, "fmaf_ieee") if x is FLOAT else (fused,):
        row(f"__{name}_{mode}(a, b, c)", x, x, x, edges=4096, **options)
    row(f"__{fused}_{mode}(a, b, -__{letter}mul_rn(a, b))", x, x, **options)
row("__frsqrt_rn(a)", FLOAT, draws=2048)
row("__saturatef(a)", FLOAT)
for letter, x in (("f", FLOAT), ("d", DOUBLE)):
    for unfused in (f"__{letter}mul_rn(a, b) + c", f"__{letter}add_rn(a * b, c)", f"__{letter}sub_rn(c, a * b)"):
        row(unfused, x, x, x, any_nan=True)

for mode, name in product(MODES, ("int", "uint", "ll", "ull")):
    row(f"__float2{name}_{mode}(a)", FLOAT_LIMITS, returns=INTEGERS[name][0])
    row(f"__double2{name}_{mode}(a)", DOUBLE_LIMITS, returns=INTEGERS[name][0])
    row(f"__{name}2float_{mode}(a)", INTEGERS[name], returns="float")
    if mode == "rn" or "ll" in name:
        row(f"__{name}2double_{mode}(a)", INTEGERS[name], returns="double")
for mode in MODES:
    row(f"__double2float_{mode}(a)", DOUBLE_LIMITS, returns="float", any_nan=True)
CASTS = {"float_as_int": FLOAT, "float_as_uint": FLOAT, "int_as_float": INT, "uint_as_float": UINT}
CASTS |= {"double_as_longlong": DOUBLE, "longlong_as_double": LL, "double2hiint": DOUBLE, "double2loint": DOUBLE}
for name, operand in CASTS.items():
    row(f"__{name}(a)", operand)
row("__hiloint2double(a, b)", INT, INT)

for f, x, limits in (("f", FLOAT, FLOAT_LIMITS), ("", DOUBLE, DOUBLE_LIMITS)):
    for name in ("ceil", "floor", "trunc", "round", "rint", "nearbyint", "fabs", "sqrt", "logb", "ilogb"):
        row(f"{name}{f}(a)", limits, any_nan=True)
    for name in ("lrint", "llrint", "lround", "llround"):
        row(f"{name}{f}({'a' if 'rint' in name else 'fabs(a) < 9e18 ? a : 0'})", limits)
    for name in ("isnan", "isinf", "isfinite", "signbit"):
        row(f"bool({name}(a))", x)
    for name in ("fmin", "fmax", "fdim", "fmod", "remainder", "copysign", "nextafter"):
        row(f"{name}{f}(a, b)", x, x, any_nan=True)
    row(f"fma{f}(a, b, c)", x, x, x, any_nan=True)
    for name, exponents in product(("ldexp", "scalbn", "scalbln"), (INT, counting(-1100, 1100, "short"))):
        row(f"{name}{f}(a, b)", x, exponents, any_nan=True)
    row("both(r, isfinite(a) ? e : 0)", x, before=f"int e; auto r = frexp{f}(a, &e);")
    row("both(r, i)", limits, before=f"decltype(a) i, r = modf{f}(a, &i);")
    row("both(r, r == r ? q % 8 : 0)", x, x, before=f"int q; auto r = remquo{f}(a, b, &q);")
    for plain in ("a + b", "a * b", "a / b", "1 / a", "a / 3", "1 / sqrt(a)"):
        row(plain, x, x, any_nan=True)
program.print()
