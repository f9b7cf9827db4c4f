"""The rows of the 8-bit floats."""

from itertools import product

from _numbers import DOUBLE_LIMITS, FLOAT, FLOAT_LIMITS, INTEGERS

BYTE = ("unsigned char", "counting<0, 255>()")
HALVES, BFLOATS = ("__half2", "f16x2"), ("__nv_bfloat162", "bf16x2")
SOURCES = {
    **{"float_to_fp8": FLOAT_LIMITS, "double_to_fp8": DOUBLE_LIMITS, "float2_to_fp8x2": ("float2", "f32x2")},
    **{"halfraw_to_fp8": ("__half_raw", "f16"), "halfraw2_to_fp8x2": ("__half2_raw", "f16x2")},
    "bfloat16raw_to_fp8": ("__nv_bfloat16_raw", "bf16"),
    "bfloat16raw2_to_fp8x2": ("__nv_bfloat162_raw", "bf16x2"),
}
TARGETS = ("float", "double", "__half", "__nv_bfloat16", "bool", "char", "unsigned char", "short", "int", "unsigned")


def rows(program):
    row = program.row
    for kind in ("e4m3", "e5m2"):
        named = f"__NV_{kind.upper()}"
        for (function, operand), saturation in product(SOURCES.items(), ("__NV_NOSAT", "__NV_SATFINITE")):
            row(f"__nv_cvt_{function}(a, {saturation}, {named})", operand)
        row(f"__nv_cvt_double2_to_fp8x2(make_double2(a, 0.3), __NV_SATFINITE, {named})", DOUBLE_LIMITS)
        row(f"__half(__nv_cvt_fp8_to_halfraw(a, {named}))", BYTE, draws=2048)
        row(f"__half2(__nv_cvt_fp8x2_to_halfraw2(a, {named}))", INTEGERS["ushort"])
        one, two, four = (f"__nv_fp8{count}_{kind}" for count in ("", "x2", "x4"))
        for operand in (FLOAT_LIMITS, DOUBLE_LIMITS, ("__half", "f16"), ("__nv_bfloat16", "bf16"), *INTEGERS.values()):
            row(f"{one}(a).__x", operand)
        for target in (*TARGETS, "long long", "unsigned long"):
            row(f"({target})a", (one, BYTE[1]), any_nan=True, draws=1024)
        for operand in (HALVES, BFLOATS, ("float2", "f32x2")):
            row(f"{two}(a)", operand)
        for operand in (HALVES, BFLOATS):
            row(f"{four}(a, b)", operand, operand)
        row(f"{four}(make_float4(a, b, c, d))", *[FLOAT] * 4)
        for target, operand in (("float2", (two, "i16")), ("__half2", (two, "i16")), ("float4", (four, "i8x4"))):
            row(f"{target}(a)", operand, any_nan=True)
