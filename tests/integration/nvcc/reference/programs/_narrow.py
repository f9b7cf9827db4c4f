"""The rows that half and bfloat16 have alike."""

from itertools import product

from _numbers import DOUBLE_LIMITS, FLOAT, FLOAT_LIMITS, INTEGERS, MODES

TYPES = {"half": ("__half", "f16"), "bfloat16": ("__nv_bfloat16", "bf16")}
RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
CASTS = ("char", "signed char", "unsigned char", "long", "unsigned long", "bool", "float", "double")


def conversions(program, name):
    row, one = program.row, TYPES[name]
    two = one[0] + "2", one[1] + "x2"
    for mode in MODES:
        row(f"__float2{name}_{mode}(a)", FLOAT_LIMITS, returns=one[0])
        for integer, operand in INTEGERS.items():
            # The host has only these.
            if not program.on_host or mode == "rz":
                row(f"__{name}2{integer}_{mode}(a)", one, returns=operand[0], draws=1024)
            if not program.on_host or mode == "rn":
                row(f"__{integer}2{name}_{mode}(a)", operand, returns=one[0])
    for function in (f"__{name}2char_rz", f"__{name}2uchar_rz", f"__{name}_as_short", f"__{name}_as_ushort"):
        row(f"{function}(a)", one)
    row(f"__{name}2float(a)", one, any_nan=True, draws=1024)
    row(f"__{name}2{name}2(a)", one)
    row(f"__float2{name}(a)", FLOAT_LIMITS)
    row(f"__double2{name}(a)", DOUBLE_LIMITS, any_nan=True)
    row(f"__float2{name}2_rn(a)", FLOAT_LIMITS)
    row(f"__floats2{name}2_rn(a, b)", FLOAT, FLOAT)
    row(f"__float22{name}2_rn(a)", ("float2", "f32x2"))
    for integer in ("short", "ushort"):
        row(f"__{integer}_as_{name}(a)", INTEGERS[integer])
    for function in (f"__{name}22float2", "__low2float", "__high2float"):
        row(f"{function}(a)", two, any_nan=True)
    for function in (f"__low2{name}", f"__high2{name}", f"__low2{name}2", f"__high2{name}2", "__lowhigh2highlow"):
        row(f"{function}(a)", two)
    for function, operand in {"__lows2": two, "__highs2": two, "__halves2": one, "make_": one}.items():
        row(f"{function}{name}2(a, b)", operand, operand)
    others = [operand for other, operand in TYPES.items() if other != name]
    for operand in (
        FLOAT_LIMITS,
        DOUBLE_LIMITS,
        ("long", "ties64"),
        ("signed char", "i8"),
        *INTEGERS.values(),
        *others,
    ):
        row(f"{one[0]}(a)", operand, any_nan=True)
    for target in (*CASTS, *(type_name for type_name, _ in INTEGERS.values())):
        row(f"({target})a", one, any_nan=True)
    row(f"{one[0]}({one[0]}_raw{{a}})", INTEGERS["ushort"])
    row(f"{two[0]}_raw(a).y", two)


def arithmetic(program, name):
    row, one = program.row, TYPES[name]
    two = one[0] + "2", one[1] + "x2"
    for x, n in ((one, ""), (two, "2")):
        options = {"returns": x[0], "any_nan": True}
        for operation, suffix in product(("add", "sub", "mul"), ("", "_rn", "_sat")):
            row(f"__h{operation}{n}{suffix}(a, b)", x, x, **options)
        row(f"__h{n}div(a, b)", x, x, draws=2048, **options)
        row(f"__hadd{n}(__hmul{n}_rn(a, b), c)", x, x, x, **options)
        row(f"__hadd{n}_rn(__hmul{n}(a, b), c)", x, x, x, **options)
        for suffix in () if program.on_host else ("", "_sat", "_relu"):
            row(f"__hfma{n}{suffix}(a, b, c)", x, x, x, draws=4096, **options)
        for operation in ("neg", "abs"):
            row(f"__h{operation}{n}(a)", x, **options)
        # On the host, NVIDIA's `_nan` forms do not put -0 below +0, though its manual says so.
        for which, suffix in product(("min", "max"), ("",) if program.on_host else ("", "_nan")):
            row(f"__h{which}{n}{suffix}(a, b)", x, x, returns=x[0])
        row(f"__hisnan{n}(a)", x)
        for relation, u in product(RELATIONS, ("", "u")):
            for form in ("__h{}2", "__hb{}2", "__h{}2_mask") if n else ("__h{}",):
                row(f"{form.format(relation + u)}(a, b)", x, x)
        for operator in ("+", "-", "*", "/", "+=", "-=", "*=", "/=", "==", "!=", "<", "<=", ">", ">="):
            row(f"a {operator} b", x, x, any_nan=True)
        for expression in ("+a", "-a", "++a", "--a", "(a++, a)", "a--"):
            row(expression, x, **options)
    row("__hisinf(a)", one, returns="int")
    if program.on_host:
        return
    row("__hcmadd(a, b, c)", two, two, two, any_nan=True)
    for x, n in ((one, ""), (two, "2")):
        for function in ("trunc", "ceil", "floor", "rint"):
            row(f"h{n}{function}(a)", x, returns=x[0], any_nan=True)
        for function in ("sqrt", "rsqrt", "rcp", "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "tanh"):
            row(
                f"h{n}{function}(a)",
                x,
                returns=x[0],
                within=f"{one[1]},1ulp",
                edges=0 if n else 30,
                draws=8 if n else 60,
            )
        row(f"h{n}tanh_approx(a)", x, within=f"{one[1]},4ulp", draws=20)
        for space, address in (("", f"({x[0]} *)&out"), (f"__shared__ {x[0]} s[128];", "s + threadIdx.x")):
            before = f"{space} auto *p = {address}; *p = a; auto old = atomicAdd(p, b);"
            row("both(old, *p)", x, x, before=before)
