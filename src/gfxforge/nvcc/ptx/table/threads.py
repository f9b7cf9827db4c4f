"""What threads do together: warp functions, barriers and matrices."""

from ..rows import Row
from .words import (
    IN_SHARED,
    ONE,
)

_MASK = "mask:b32"
WARP = [
    Row("shfl sync mode=up|down|bfly|idx T=b32", f"=d:T/p a:T b:T c:T {_MASK}", "shuffle<{mode}>(a, b, c, mask)"),
    Row("vote sync mode=all|any|uni T=pred", f"{ONE} {_MASK}", "vote<{mode}>(a, mask)"),
    Row("vote sync ballot T=b32", f"=d:T a:pred {_MASK}", "vote<dot_ballot>(a, mask)"),
    Row("match any sync T=b32|b64", f"=d:b32 a:T {_MASK}", "match_any(a, mask)"),
    Row("match all sync T=b32|b64", f"=d:b32/p a:T {_MASK}", "match_all(a, mask)"),
    Row("redux sync op=add|min|max T=u32|s32", f"{ONE} {_MASK}", "reduce<{op}>(a, mask)"),
    Row("redux sync op=and|or|xor T=b32", f"{ONE} {_MASK}", "reduce<{op}>(a, mask)"),
    Row("elect sync", f"=d:u32/p {_MASK}", "elect(mask)"),
    Row("activemask T=b32", "=d:T", "active_lanes()"),
    Row("bar warp sync", _MASK, "sync_warp(mask)"),
]

# A kernel has to clear the counters of these before it can use them.
COUNTED_BARRIER = [
    Row(f"{name} cta? {action}{aligned}", "id:u32 count:u32", f"barrier_{action}(id, count)")
    for name, aligned in (("bar", ""), ("barrier", " aligned?"))
    for action in ("sync", "arrive")
]
BARRIER = [
    *(
        row
        for name, aligned in (("bar", ""), ("barrier", " aligned?"))
        for row in (
            Row(f"{name} cta? sync{aligned}", "id:u32", "sync_block()"),
            Row(f"{name} cta? red popc{aligned} T=u32", "=d:T id:u32 c:pred", "count_in_block(c)"),
            Row(f"{name} cta? red or{aligned} T=pred", "=d:T id:u32 c:pred", "count_in_block(c) != 0"),
            Row(f"{name} cta? red and{aligned} T=pred", "=d:T id:u32 c:pred", "count_in_block(!c) == 0"),
        )
    ),
    Row(f"mbarrier init {IN_SHARED} T=b64", "a:address count:u32", "mbarrier_init(a, count)"),
    Row(f"mbarrier inval {IN_SHARED} T=b64", "a:address", "void()"),
    *(
        row
        for name, drops in (("arrive", "false"), ("arrive_drop", "true"))
        for meaning in [f"mbarrier_arrive<{drops}>(a, count)"]
        for row in (
            Row(f"mbarrier {name} {IN_SHARED} T=b64", "=d:T a:address count:u32?1", meaning),
            Row(f"mbarrier {name} order=release|relaxed cta {IN_SHARED} T=b64", "=d:T a:address count:u32?1", meaning),
            Row(f"mbarrier {name} noComplete {IN_SHARED} T=b64", "=d:T a:address count:u32", meaning),
        )
    ),
    *(
        row
        for wait, limit in (("test_wait", ""), ("try_wait", " limit:u32?0"))
        for order in ("", " order=acquire|relaxed cta")
        for row in (
            Row(
                f"mbarrier {wait}{order} {IN_SHARED} T=b64",
                f"=d:pred a:address state:T{limit}",
                "mbarrier_has_passed(a, state >> 63)",
            ),
            Row(
                f"mbarrier {wait} parity{order} {IN_SHARED} T=b64",
                f"=d:pred a:address phase:u32{limit}",
                "mbarrier_has_passed(a, phase)",
            ),
        )
    ),
    Row("mbarrier pending_count T=b64", "=d:u32 state:T", "mbarrier_pending(state)"),
    Row(f"cp async mbarrier arrive {IN_SHARED} T=b64", "a:address", "order_lanes()"),
    Row(f"cp async mbarrier arrive noinc {IN_SHARED} T=b64", "a:address", "mbarrier_arrive<false>(a, 1)"),
    Row("trap", "", "__builtin_trap()"),
    Row("brkpt", "", "__builtin_trap()"),
]


def _mma(shape: str, inputs: str, sums: str, width: int, more: str = "") -> Row:
    """Each lane holds a 32nd of each matrix, in registers of 32 bits, or of 64 for f64."""
    rows, depth = (int(number) for number in shape[1:].split("n8k"))
    register = "f64" if width == 64 else "b32"
    a, b = (side * depth * width // 32 // max(width, 32) for side in (rows, 8))
    total = f"f16x2*{rows // 8}" if sums == "f16" else f"{sums}*{rows // 4}"
    options = "".join(f", {{{name}}}" for name in ("satfinite", "op") if name in more)
    return Row(
        f"mma sync aligned {shape} row col D={sums} A={inputs} B={inputs} C={sums} {more}",
        f"=d:{total} a:{register}*{a} b:{register}*{b} c:{total}",
        f"multiply_matrices<{{A}}, {{B}}{options}>(a, b, c)",
    )


MATRIX = [
    *(_mma(shape, "f16", sums, 16) for shape in ("m16n8k8", "m16n8k16") for sums in ("f32", "f16")),
    *(_mma(shape, "bf16", "f32", 16) for shape in ("m16n8k8", "m16n8k16")),
    *(_mma(shape, "tf32", "f32", 32) for shape in ("m16n8k4", "m16n8k8")),
    *(_mma(shape, "e4m3|e5m2", sums, 8) for shape in ("m16n8k16", "m16n8k32") for sums in ("f32", "f16")),
    *(_mma(shape, "s8|u8", "s32", 8, "satfinite?") for shape in ("m8n8k16", "m16n8k16", "m16n8k32")),
    *(_mma(shape, "s4|u4", "s32", 4, "satfinite?") for shape in ("m8n8k32", "m16n8k32", "m16n8k64")),
    *(_mma(shape, "b1", "s32", 1, "op=xor|and popc") for shape in ("m8n8k128", "m16n8k128", "m16n8k256")),
    _mma("m8n8k4", "f64", "f64", 64, "rn?"),
    *(
        Row(
            f"mma sync aligned m8n8k4 LA=row|col LB=row|col D={sums} A=f16 B=f16 C={sums}",
            f"=d:{total} a:b32*2 b:b32*2 c:{total}",
            "multiply_by_eights<{LA}, {LB}>(a, b, c)",
        )
        for sums, total in (("f32", "f32*8"), ("f16", "f16x2*4"))
    ),
    *(
        Row(
            f"mma kind=sp|sp::ordered_metadata sync aligned m16n8k{8 * words} row col D={sums} A={of} B={of} C={sums}",
            f"=d:{total} a:b32*{words} b:b32*{words} c:{total} places:b32 selector:u32",
            "multiply_sparse<{A}>(a, b, c, places, selector)",
        )
        for words in (2, 4)
        for of, sums, total in (("f16", "f32", "f32*4"), ("f16", "f16", "f16x2*2"), ("bf16", "f32", "f32*4"))
    ),
    Row(
        f"ldmatrix sync aligned m8n8 x=x1|x2|x4 trans? {IN_SHARED} T=b16",
        "=d:b32*x a:address",
        "load_matrices<{x}, {trans}>(a)",
    ),
    Row(
        f"stmatrix sync aligned m8n8 x=x1|x2|x4 trans? {IN_SHARED} T=b16",
        "a:address b:b32*x",
        "store_matrices<{trans}>(a, b)",
    ),
    Row("movmatrix sync aligned m8n8 trans T=b16", "=d:b32 a:b32", "transposed(a)"),
]
