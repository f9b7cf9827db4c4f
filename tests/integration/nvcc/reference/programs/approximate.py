"""The functions that CUDA gives an error bound for. Two results that keep it are within twice it of each other."""

from _numbers import DOUBLE, FLOAT, Program, between, counting

program = Program("// test: full\n#include <cuComplex.h>")
row = program.row

# The bounds in ulp, for single and double precision, and a range that is worth drawing from.
UNARY = {
    **{
        "sin": (2, 2, -9, 9),
        "cos": (2, 2, -9, 9),
        "tan": (4, 2, -9, 9),
        "sinpi": (1, 2, -9, 9),
        "cospi": (1, 2, -9, 9),
    },
    **{"asin": (2, 2, -1, 1), "acos": (2, 2, -1, 1), "atan": (2, 2, -9, 9), "sinh": (3, 2, -20, 20)},
    **{"cosh": (2, 1, -20, 20), "tanh": (2, 1, -5, 5), "asinh": (3, 3, -9, 9), "acosh": (4, 3, 1, 9)},
    **{"atanh": (3, 2, -1, 1), "exp": (2, 1, -104, 89), "exp2": (2, 1, -150, 128), "exp10": (2, 1, -45, 39)},
    **{
        "expm1": (1, 1, -3, 3),
        "log": (1, 1, 0, 4),
        "log2": (1, 1, 0, 4),
        "log10": (2, 1, 0, 4),
        "log1p": (1, 1, -1, 3),
    },
    **{
        "rsqrt": (2, 1, 0, 9),
        "cbrt": (1, 1, -9, 9),
        "rcbrt": (1, 1, -9, 9),
        "erf": (2, 2, -4, 4),
        "erfc": (4, 5, -3, 10),
    },
    **{"erfinv": (2, 5, -1, 1), "erfcinv": (4, 6, 0, 2), "erfcx": (4, 4, -5, 30), "normcdf": (5, 5, -12, 5)},
    **{"normcdfinv": (5, 8, 0, 1), "lgamma": (6, 4, 0, 30), "tgamma": (5, 10, -9, 30)},
    **{"cyl_bessel_i0": (6, 6, -20, 20), "cyl_bessel_i1": (6, 6, -20, 20)},
}
SEVERAL = {"pow": (2, 4, 2), "atan2": (2, 3, 2), "hypot": (2, 3, 2), "rhypot": (2, 2, 1)}
SEVERAL |= {"norm3d": (3, 3, 2), "rnorm3d": (3, 2, 1), "norm4d": (4, 3, 2), "rnorm4d": (4, 2, 1)}

for column, (f, x) in enumerate((("f", FLOAT), ("", DOUBLE))):
    kind = x[1]
    for name, (*bounds, low, high) in UNARY.items():
        within = f"{kind},{2 * bounds[column]}ulp"
        # CUDA gives no bound near its negative zeros.
        within += (",1e-6abs", ",1e-15abs")[column] if name == "lgamma" else ""
        # Without the `f`, a float must still be taken as one.
        row(f"{name}(a)", x, returns=x[0], within=within, draws=8)
        row(f"{name}{f}(+a)", between(x[0], low, high), within=within, draws=24)
    for name, (count, *bounds) in SEVERAL.items():
        call = f"{name}{f}({', '.join('abcd'[:count])})"
        row(call, *[x] * count, within=f"{kind},{2 * bounds[column]}ulp", edges=24, draws=24)
        # Near the largest float, an error within the bound can overflow.
        scale = "" if name in ("pow", "atan2") else " * (fabs(a) > 4 ? 0.25f : 1)"
        operands = ", ".join(operand + scale.replace("(a)", f"({operand})") for operand in "abcd"[:count])
        row(f"kind({name}{f}({operands}))", *[x] * count)
    for name in ("norm", "rnorm"):
        row(
            f"{name}{f}(3, v)",
            x,
            x,
            x,
            before="decltype(a) v[] = {a, b, c};",
            within=f"{kind},6ulp",
            edges=32,
            draws=16,
        )
    for name in ("sincos", "sincospi"):
        before = f"decltype(a) s, c; {name}(a, &s, &c);"
        row(f"make_{x[0]}2(s, c)", x, before=before, within=f"{kind},4ulp", draws=8)
    bessel = f"{kind},18ulp,{('4.4e-6', '1e-11')[column]}abs"
    for name in ("j0", "j1", "y0", "y1"):
        row(f"{name}{f}(a)", between(x[0], 0, 40), within=bessel, draws=24)
    for name in ("jn", "yn"):
        row(f"{name}{f}(a, b)", counting(-1, 12), between(x[0], 0.5, 20), within=bessel.replace("18", "64"), draws=32)
    complex_of = f"make_cu{x[0].title()}Complex"
    row(f"cuCabs{f}({complex_of}(a, b))", x, x, within=f"{kind},2ulp", edges=64, draws=16)
    row(f"kind(cuCabs{f}({complex_of}(a, b)))", x, x)
    huge, part = ("1e30f", "1e200")[column], between(x[0], -4, 4)
    near = f"{kind},4ulp,{('2e-6', '4e-15')[column]}abs"
    call = f"cuCdiv{f}({complex_of}(a * {huge}, b * {huge}), {complex_of}(c * {huge}, d * {huge}))"
    row(call, *[part] * 4, within=near, draws=16)
    for call in ("cuCadd{}(p, q)", "cuCsub{}(p, q)", "cuCmul{}(p, q)", "cuCfma{}(p, q, p)", "cuConj{}(p)"):
        before = f"auto p = {complex_of}(a, b), q = {complex_of}(c, d);"
        row(call.format(f), *[part] * 4, before=before, within=near, draws=8)

FAST = {
    **{"__sinf": (-3, 3, "0ulp,7.2e-7abs"), "__cosf": (-3, 3, "0ulp,8.4e-7abs"), "__tanf": (-1, 1, "0ulp,4e-6abs")},
    **{"__logf": (0, 9, "6ulp,7.2e-7abs"), "__log2f": (0, 9, "4ulp,4.8e-7abs"), "__log10f": (0, 9, "6ulp,1.2e-7abs")},
    **{"__expf": (-103, 9, "4ulp"), "__exp10f": (-44, 4, "4ulp"), "__tanhf": (-5, 5, "0ulp,1e-3abs")},
}
for name, (low, high, bound) in FAST.items():
    row(f"{name}(+a)", between("float", low, high), returns="float", within=f"f32,{bound}", draws=48)
    # Only within a turn does CUDA say anything of these three.
    operand = "fabsf(a) > 4 && isfinite(a) ? 1 : a" if name in ("__sinf", "__cosf", "__tanf") else "a"
    row(f"{name}({operand})", FLOAT, within=f"f32,{bound}", draws=0)
row(
    "make_float2(s, c)",
    between("float", -3, 3),
    before="float s, c; __sincosf(a, &s, &c);",
    within="f32,0ulp,8.4e-7abs",
    draws=16,
)
row("__powf(a, b)", between("float", -1, 9), between("float", -4, 4), within="f32,32ulp", draws=48)
row("kind(__powf(a, b))", FLOAT, FLOAT, draws=0)
row("__fdividef(a, b)", FLOAT, FLOAT, within="f32,4ulp", draws=48)
row("fdividef(a, b)", FLOAT, FLOAT, any_nan=True)
program.print()
