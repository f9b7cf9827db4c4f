"""Integer arithmetic, logic and the video instructions."""

from ..rows import Row
from .words import (
    BITS,
    INTEGERS,
    ONE,
    SIGNED,
    THREE,
    TWO,
    WORDS,
)

INTEGER = [
    Row(f"add T={INTEGERS}|u16x2|s16x2", TWO, "plus(a, b)"),
    Row(f"sub T={INTEGERS}", TWO, "minus(a, b)"),
    Row("add sat T=s32", TWO, "clamped<s32>(s64(a) + b)"),
    Row("sub sat T=s32", TWO, "clamped<s32>(s64(a) - b)"),
    Row(f"mul half=lo|hi T={INTEGERS}", TWO, "product<{half}>(a, b)"),
    Row(f"mad half=lo|hi T={INTEGERS}", THREE, "plus(product<{half}>(a, b), c)"),
    Row("mul wide T=u16|s16|u32|s32", "=d:T+ a:T b:T", "wide_product(a, b)"),
    Row("mad wide T=u16|s16|u32|s32", "=d:T+ a:T b:T c:T+", "plus(wide_product(a, b), c)"),
    Row("mad hi sat T=s32", THREE, "clamped<s32>(s64(product<dot_hi>(a, b)) + c)"),
    Row("mul24 half=lo|hi T=u32|s32", TWO, "product24<{half}>(a, b)"),
    Row("mad24 half=lo|hi T=u32|s32", THREE, "plus(product24<{half}>(a, b), c)"),
    Row("mad24 hi sat T=s32", THREE, "clamped<s32>(s64(product24<dot_hi>(a, b)) + c)"),
    Row(f"add cc T={WORDS}", TWO, "add_carrying<false, true>(a, b)"),
    Row(f"sub cc T={WORDS}", TWO, "subtract_carrying<false, true>(a, b)"),
    Row(f"addc cc? T={WORDS}", TWO, "add_carrying<true, {cc}>(a, b)"),
    Row(f"subc cc? T={WORDS}", TWO, "subtract_carrying<true, {cc}>(a, b)"),
    Row(f"mad half=lo|hi cc T={WORDS}", THREE, "add_carrying<false, true>(product<{half}>(a, b), c)"),
    Row(f"madc half=lo|hi cc? T={WORDS}", THREE, "add_carrying<true, {cc}>(product<{half}>(a, b), c)"),
    Row(f"sad T={INTEGERS}", THREE, "plus(c, a < b ? minus(b, a) : minus(a, b))"),
    Row(f"div T={INTEGERS}", TWO, "quotient(a, b)"),
    Row(f"rem T={INTEGERS}", TWO, "remainder(a, b)"),
    Row(f"abs T={SIGNED}", ONE, "a < 0 ? minus({T}(0), a) : a"),
    Row(f"neg T={SIGNED}", ONE, "minus({T}(0), a)"),
    Row(f"min T={INTEGERS}|u16x2|s16x2", TWO, "a < b ? a : b"),
    Row(f"max T={INTEGERS}|u16x2|s16x2", TWO, "a < b ? b : a"),
    Row("dp4a A=u32|s32 B=u32|s32", "=d:b32 a:A b:B c:b32", "dot_product<8>(a, b, c)"),
    Row("dp2a half=lo|hi A=u32|s32 B=u32|s32", "=d:b32 a:A b:B c:b32", "dot_product<16, {half}>(a, b, c)"),
]

LOGIC = [
    Row(f"and T=pred|{BITS}", TWO, "a & b"),
    Row(f"or T=pred|{BITS}", TWO, "a | b"),
    Row(f"xor T=pred|{BITS}", TWO, "a ^ b"),
    Row(f"not T={BITS}", ONE, "~a"),
    Row("not T=pred", ONE, "!a"),
    Row(f"cnot T={BITS}", ONE, "!a"),
    Row("lop3 T=b32", f"{THREE} table:u32", "by_truth_table(a, b, c, table)"),
    Row(f"shl T={BITS}", "=d:T a:T b:u32", "shift_left(a, b)"),
    Row(f"shr T={BITS}|{INTEGERS}", "=d:T a:T b:u32", "shift_right(a, b)"),
    Row("shf side=l|r mode=clamp|wrap T=b32", THREE, "funnel_shift<{side}, {mode}>(a, b, c)"),
    Row("popc T=b32|b64", "=d:u32 a:T", "__builtin_popcountg(a)"),
    Row("clz T=b32|b64", "=d:u32 a:T", "__builtin_clzg(a, 8 * int(sizeof a))"),
    Row("brev T=b32|b64", ONE, "__builtin_elementwise_bitreverse(a)"),
    Row(f"bfind shiftamt? T={WORDS}", "=d:u32 a:T", "find_highest<{shiftamt}>(a)"),
    Row("fns T=b32", "=d:T a:T start:u32 count:s32", "find_nth(a, start, count)"),
    Row(f"bfe T={WORDS}", "=d:T a:T start:u32 length:u32", "extract_field(a, start, length)"),
    Row("bfi T=b32|b64", f"{TWO} start:u32 length:u32", "insert_field(a, b, start, length)"),
    Row("szext mode=clamp|wrap T=u32|s32", "=d:T a:T b:u32", "extract_field(a, 0, limited<{mode}>(b))"),
    Row("bmsk mode=clamp|wrap T=b32", TWO, "insert_field(~0u, 0u, limited<{mode}>(a), limited<{mode}>(b))"),
    Row("prmt T=b32 mode=f4e|b4e|rc8|ecl|ecr|rc16?", THREE, "permute<{mode}>(a, b, c)"),
]

_VIDEO = "D=u32|s32 A=u32|s32 B=u32|s32"
_SECOND = "then=add|min|max"
_OPERATIONS = ("add", "sub", "absdiff", "min", "max")
VIDEO = [
    *(
        Row(f"v{name} {_VIDEO} sat?", "=d:D a:A b:B", f"video<dot_{name}, {{D}}, {{sat}}>(a, b)")
        for name in _OPERATIONS
    ),
    *(
        Row(f"v{name} {_VIDEO} {_SECOND}", "=d:D a:A b:B c:D", f"video<dot_{name}, {{D}}, false, {{then}}>(a, b, c)")
        for name in _OPERATIONS
    ),
    *(
        Row(
            f"v{name} D=u32 A=u32 B=u32 mode=clamp|wrap{then}",
            f"=d:D a:A b:B{' c:D' * bool(then)}",
            f"{shift}(a, limited<{{mode}}>(b)){' + c' * bool(then)}",
        )
        for name, shift in (("shl", "shift_left"), ("shr", "shift_right"))
        for then in ("", " add")
    ),
    *(
        Row(
            f"v{name}{count} {_VIDEO} mode=sat|add?",
            "=d:D a:A b:B c:D",
            f"video_parts<dot_{name}, {count}, {{mode}}>(a, b, c)",
        )
        for name in (*_OPERATIONS, "avrg")
        for count in (2, 4)
    ),
    *(
        Row(
            f"vset{count} A=u32|s32 B=u32|s32 test=eq|ne|lt|le|gt|ge mode=add?",
            "=d:u32 a:A b:B c:u32",
            f"video_parts<{{test}}, {count}, {{mode}}>(a, b, c)",
        )
        for count in (2, 4)
    ),
]
