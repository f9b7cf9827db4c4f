"""Floating-point arithmetic, comparisons and conversions."""

from ..rows import Row
from .words import (
    ANY,
    BFLOATS,
    BITS,
    HALVES,
    INTEGERS,
    ONE,
    ROUND,
    ROUND_TO_WHOLE,
    SIGNED,
    THREE,
    TWO,
    WHOLE,
)

# The types of a float instruction, with the modifiers that each takes.
_ROUNDED = (
    f"{ROUND}?rn ftz? sat? T=f32",
    f"{ROUND}?rn T=f64",
    f"round=rn?rn ftz? sat? T={HALVES}",
    f"round=rn?rn T={BFLOATS}",
)
_FUSED = (
    f"{ROUND} ftz? sat? T=f32",
    f"{ROUND} T=f64",
    f"round=rn ftz? sat? T={HALVES}",
    f"round=rn relu ftz? T={HALVES}",
    f"round=rn relu? T={BFLOATS}",
)
_EXACT = (f"{ROUND} ftz? T=f32", f"{ROUND} T=f64")
_SIGNS = (f"ftz? T=f32|{HALVES}", f"T=f64|{BFLOATS}")


def _how(types: str) -> str:
    return "{round}, {ftz}" if "ftz" in types else "{round}"


FLOAT = [
    *(Row(f"{name} {types}", TWO, f"float_{name}<{{round}}>(a, b)") for name in ("add", "sub") for types in _ROUNDED),
    *(Row(f"mul {types}", TWO, f"float_mul<{_how(types)}>(a, b)") for types in _ROUNDED),
    *(Row(f"fma {types}", THREE, f"float_fma<{_how(types)}>(a, b, c)") for types in _FUSED),
    *(Row(f"mad {types}", THREE, f"float_fma<{_how(types)}>(a, b, c)") for types in _FUSED[:2]),
    *(Row(f"div {types}", TWO, f"float_div<{_how(types)}>(a, b)") for types in _EXACT),
    *(Row(f"rcp {types}", ONE, f"float_div<{_how(types)}>({{T}}(1), a)") for types in _EXACT),
    *(Row(f"sqrt {types}", ONE, "float_sqrt<{round}>(a)") for types in _EXACT),
    *(Row(f"abs {types}", ONE, "float_abs(a)") for types in _SIGNS),
    *(Row(f"neg {types}", ONE, "float_neg(a)") for types in _SIGNS),
    *(
        row
        for name in ("min", "max")
        for types in (f"ftz? T=f32|{HALVES}", f"T={BFLOATS}")
        for row in (
            Row(f"{name} NaN? {types}", TWO, f"extreme<dot_{name}, {{NaN}}>(a, b)"),
            Row(f"{name} NaN? xorsign abs {types}", TWO, f"extreme_magnitude<dot_{name}, {{NaN}}>(a, b)"),
        )
    ),
    Row("min T=f64", TWO, "extreme<dot_min, false>(a, b)"),
    Row("max T=f64", TWO, "extreme<dot_max, false>(a, b)"),
    Row("copysign T=f32|f64", TWO, "__builtin_elementwise_copysign(b, a)"),
    Row("testp kind=finite|infinite|number|notanumber|normal|subnormal T=f32|f64", "=d:pred a:T", "is_a<{kind}>(a)"),
]

APPROXIMATE = [
    Row("div approx ftz? T=f32", TWO, "quick_quotient(a, b)"),
    Row("div full ftz? T=f32", TWO, "float_div<dot_rn>(a, b)"),
    Row("rcp approx ftz? T=f32", ONE, "quick_reciprocal<{ftz}>(a)"),
    Row("rcp approx ftz T=f64", ONE, "high_word(1 / high_word(a))"),
    Row("sqrt approx ftz? T=f32", ONE, "quick_root<{ftz}>(a)"),
    Row("rsqrt approx ftz? T=f32", ONE, "quick_reciprocal_root<{ftz}>(a)"),
    Row("rsqrt approx T=f64", ONE, "1 / __builtin_sqrt(a)"),
    Row("rsqrt approx ftz T=f64", ONE, "high_word(1 / __builtin_sqrt(high_word(a)))"),
    Row("sin approx ftz? T=f32", ONE, "quick_sine(a)"),
    Row("cos approx ftz? T=f32", ONE, "quick_cosine(a)"),
    Row("lg2 approx ftz? T=f32", ONE, "quick_logarithm<{ftz}>(a)"),
    Row("ex2 approx ftz? T=f32", ONE, "quick_power<{ftz}>(a)"),
    Row(f"ex2 approx T={HALVES}", ONE, "convert<f16>(quick_power<true>(number(a)))"),
    Row(f"ex2 approx ftz T={BFLOATS}", ONE, "convert<bf16>(quick_power<true>(number(a)))"),
    Row(f"tanh approx T=f32|{HALVES}|{BFLOATS}", ONE, "convert<{T}>(quick_tanh(number(a)))"),
]

_FLOAT_TESTS = "test=eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"
_TESTS = (
    ("test=eq|ne", BITS),
    ("test=eq|ne|lt|le|gt|ge", SIGNED),
    ("test=eq|ne|lt|le|gt|ge|lo|ls|hi|hs", "u16|u32|u64"),
    (f"{_FLOAT_TESTS} ftz?", "f32|f16"),
    (_FLOAT_TESTS, "f64|bf16"),
)
_JOINS = (("", "", ""), (" join=and|or|xor", " c:pred", ", c"))
COMPARISON = [
    *(
        row
        for join, third, c in _JOINS
        for test in [f"<{{test}}{', {join}' * bool(join)}>(a, b{c})"]
        for row in (
            *(Row(f"setp {how}{join} A={of}", f"=d:pred/p a:A b:A{third}", f"compared{test}") for how, of in _TESTS),
            *(
                Row(f"setp {_FLOAT_TESTS}{join} {of}", f"=d:pred/p a:A b:A{third}", f"compared{test}")
                for of in ("ftz? A=f16x2", "A=bf16x2")
            ),
            *(
                Row(f"set {how}{join} D={to} A={of}", f"=d:D a:A b:A{third}", f"truth<{{D}}>(compared{test})")
                for how, to, of in (
                    *((how, "u32|s32|f32", of) for how, of in _TESTS[:3]),
                    (f"{_FLOAT_TESTS} ftz?", "u32|s32|f32|f16", "f32"),
                    (_FLOAT_TESTS, "u32|s32|f32", "f64"),
                    (f"{_FLOAT_TESTS} ftz?", "u16|s16|u32|s32|f16", "f16"),
                    (_FLOAT_TESTS, "u16|s16|u32|s32", "bf16"),
                )
            ),
            *(
                Row(f"set {_FLOAT_TESTS}{join} {types}", f"=d:D a:A b:A{third}", f"truths<{{D}}>(compared{test})")
                for types in ("ftz? D=f16x2|u32|s32 A=f16x2", "D=bf16x2|u32|s32 A=bf16x2")
            ),
        )
    ),
    Row(f"selp T={ANY}", f"{TWO} c:pred", "c ? a : b"),
    Row(f"slct T={ANY} C=s32|f32", f"{TWO} c:C", "c >= 0 ? a : b"),
]

_CONVERT = "=d:D~ a:A~"
_CONVERTED = "convert<{D}, {round}>(a)"
_NARROWED = "to_narrow<{D}, {round}>(a)"
CONVERSION = [
    Row(f"mov T=pred|{ANY}", ONE, "a"),
    *(
        row
        for whole, part, count in (
            ("b16", "b8", 2),
            ("b32", "b16", 2),
            ("b32", "b8", 4),
            ("b64", "b32", 2),
            ("b64", "b16", 4),
            ("b128", "b64", 2),
            ("b128", "b32", 4),
        )
        for row in (
            Row(f"mov T={whole}", f"=d:T a:{part}*{count}", "as<{T}>(a)"),
            Row(f"mov T={whole}", f"=d:{part}*{count} a:T", f"as<Vector<{part}, {count}>>(a)"),
        )
    ),
    Row(f"cvt D={WHOLE} A={WHOLE}", _CONVERT, "a"),
    Row(f"cvt sat D={WHOLE} A={WHOLE}", _CONVERT, "clamped<{D}>(a)"),
    Row(f"cvt {ROUND_TO_WHOLE} ftz? sat? D={WHOLE} A=f32", _CONVERT, _CONVERTED),
    Row(f"cvt {ROUND_TO_WHOLE} sat? D={WHOLE} A=f16|f64", _CONVERT, _CONVERTED),
    Row(f"cvt {ROUND_TO_WHOLE} D={INTEGERS} A=bf16", _CONVERT, _CONVERTED),
    Row(f"cvt {ROUND} ftz? sat? D=f32 A={WHOLE}|f64", _CONVERT, "to_single<{round}, {ftz}>(a)"),
    Row(f"cvt {ROUND} sat? D=f16|f64 A={WHOLE}", _CONVERT, _CONVERTED),
    Row(f"cvt {ROUND} ftz? sat? D=f16 A=f32", _CONVERT, _CONVERTED),
    Row(f"cvt {ROUND} sat? D=f16 A=f64", _CONVERT, _NARROWED),
    Row(f"cvt {ROUND} D=bf16 A={INTEGERS}|f16|f32|f64", _CONVERT, _NARROWED),
    Row(f"cvt {ROUND} D=f16 A=bf16", _CONVERT, _CONVERTED),
    Row("cvt ftz? sat? D=f32 A=f16|f32", _CONVERT, "as_single<{ftz}>(a)"),
    Row("cvt ftz? sat? D=f64 A=f32", _CONVERT, "a"),
    Row("cvt sat? D=f64 A=f16|f64", _CONVERT, "number(a)"),
    Row("cvt D=f32|f64 A=bf16", _CONVERT, "number(a)"),
    Row(f"cvt {ROUND_TO_WHOLE} ftz? sat? D=f32 A=f32", _CONVERT, "whole<{round}>(a)"),
    Row(f"cvt {ROUND_TO_WHOLE} sat? D=f64 A=f64", _CONVERT, "whole<{round}>(a)"),
    Row(f"cvt {ROUND_TO_WHOLE} sat? D=f16 A=f16", _CONVERT, "convert<f16>(whole<{round}>(number(a)))"),
    Row(f"cvt {ROUND_TO_WHOLE} D=bf16 A=bf16", _CONVERT, "convert<bf16>(whole<{round}>(number(a)))"),
    Row("cvt round=rn|rz relu? satfinite? D=f16|bf16 A=f32", _CONVERT, "convert<{D}, {round}, {satfinite}>(a)"),
    Row(
        "cvt round=rn|rz relu? satfinite? D=f16x2|bf16x2 A=f32",
        "=d:D a:A b:A",
        "convert_two<{D}, {round}, {satfinite}>(b, a)",
    ),
    Row("cvt rn satfinite relu? D=e4m3x2|e5m2x2 A=f32", "=d:D a:A b:A", "convert_two<{D}, dot_rn, true>(b, a)"),
    Row("cvt rn satfinite relu? D=e4m3x2|e5m2x2 A=f16x2", "=d:D a:A", "convert_two<{D}, dot_rn, true>(a.low, a.high)"),
    Row("cvt rn relu? D=f16x2 A=e4m3x2|e5m2x2", "=d:D a:A", "convert_two<{D}, dot_rn, false>(a.low, a.high)"),
    Row("cvt round=rna|rn|rz D=tf32 A=f32", "=d:D a:A", "to_tf32<{round}>(a)"),
    Row("cvt pack sat D=u16|s16 A=s32", "=d:u32 a:A b:A", "pack_clamped<{D}, 16>(a, b, 0)"),
    *(
        Row(
            f"cvt pack sat D={sign}{width} A=s32 C=b32",
            "=d:u32 a:A b:A c:C",
            f"pack_clamped<{sign}32, {width}>(a, b, c)",
        )
        for sign in "us"
        for width in (2, 4, 8)
    ),
]
