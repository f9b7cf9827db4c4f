"""Loads, stores, atomics, fences and copies."""

from ..rows import Row
from .words import (
    ANY,
    BFLOATS,
    BITS,
    HALVES,
    ONE,
    SHARED,
    WORDS,
)

SCOPE = "scope=cta|gpu|sys"
_STORED = f"b8|u8|s8|{ANY}|b128"
_EVICT = "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"
_AHEAD = "ahead=L2::64B|L2::128B|L2::256B?"
_HINTS = f"v=v2|v4?v1 keep={_EVICT}? L2::cache_hint?"
_LOAD, _STORE = "=d:T~*v a:address policy:b64?0", "a:address b:T~*v policy:b64?0"
_ATOMIC = f"space=global|{SHARED}? {SCOPE}?gpu L2::cache_hint?"
_UPDATES = (
    "op=and|or|xor T=b32|b64",
    "op=add T=u32|s32|u64|f32|f64",
    "op=inc|dec T=u32",
    f"op=min|max T={WORDS}",
    "op=add noftz P=f16|f16x2|bf16|bf16x2",
)
_UPDATED = "update<{op}, {space}, {order}, {scope}>(a, b)"
_ORDERS = "order=relaxed|acquire|release|acq_rel?relaxed"
MEMORY = [
    Row(
        f"ld order=weak|volatile|ca|cg|cs|lu|cv? space=global|local|const|{SHARED}? nc? {_HINTS} {_AHEAD} T={_STORED}",
        _LOAD,
        "load<{T}, {v}, {space}, {order}>(a)",
    ),
    Row(
        f"ld order=relaxed|acquire {SCOPE} space=global|{SHARED}? {_HINTS} {_AHEAD} T=b8|u8|s8|{ANY}",
        _LOAD,
        "load<{T}, {v}, {space}, {order}, {scope}>(a)",
    ),
    Row(f"ldu space=global? v=v2|v4?v1 T={_STORED}", "=d:T~*v a:address", "load<{T}, {v}, {space}>(a)"),
    Row(
        f"st order=weak|volatile|wb|cg|cs|wt? space=global|local|{SHARED}? {_HINTS} T={_STORED}",
        _STORE,
        "store<{space}, {order}>(a, b)",
    ),
    Row(
        f"st order=relaxed|release {SCOPE} space=global|{SHARED}? {_HINTS} T=b8|u8|s8|{ANY}",
        _STORE,
        "store<{space}, {order}, {scope}>(a, b)",
    ),
    *(
        Row(f"atom {_ORDERS} {_ATOMIC} {update}", f"=d:{of} a:address b:{of} policy:b64?0", _UPDATED)
        for update in (*_UPDATES, "op=exch T=b32|b64")
        for of in ["P" if "P=" in update else "T"]
    ),
    *(
        Row(f"red order=relaxed|release?relaxed {_ATOMIC} {update}", f"a:address b:{of} policy:b64?0", _UPDATED)
        for update in _UPDATES
        for of in ["P" if "P=" in update else "T"]
    ),
    Row(
        f"red order=relaxed|release?relaxed space=global? {SCOPE}?gpu op=add v=v2|v4 P=f32",
        "a:address b:P*v",
        _UPDATED,
    ),
    Row(
        f"red order=relaxed|release?relaxed space=global? {SCOPE}?gpu op=add noftz v=v2|v4 P={HALVES}|{BFLOATS}",
        "a:address b:P*v",
        _UPDATED,
    ),
    Row(
        f"atom {_ORDERS} space=global|{SHARED}? {SCOPE}?gpu cas T={BITS}",
        "=d:T a:address b:T c:T",
        "compare_and_swap<{space}, {order}, {scope}>(a, b, c)",
    ),
    Row("membar scope=cta|gl|sys", "", "fence<dot_sc, {scope}>()"),
    Row(f"fence order=sc|acq_rel|acquire|release?acq_rel {SCOPE}", "", "fence<{order}, {scope}>()"),
    Row(f"cvta space=global|local|const|{SHARED} T=u64", ONE, "to_generic<{space}>(a)"),
    Row(f"cvta to space=global|local|const|{SHARED} T=u64", ONE, "from_generic<{space}>(a)"),
    Row(f"isspacep space=global|local|{SHARED}", "=d:pred a:u64", "is_in<{space}>(a)"),
    # A copy is made at once, which its contract allows, so there is nothing to wait for.
    Row(
        f"cp async level=ca|cg to={SHARED} global L2::cache_hint? {_AHEAD}",
        "to:address from:address size:u32 given:u32?size policy:b64?0",
        "copy_to_shared(to, from, size, given)",
    ),
    Row(
        f"cp async level=ca|cg to={SHARED} global L2::cache_hint? {_AHEAD}",
        "to:address from:address size:u32 ignore:pred policy:b64?0",
        "copy_to_shared(to, from, size, ignore ? 0 : size)",
    ),
    Row(
        f"cp async level=ca|cg to={SHARED} global L2::cache_hint {_AHEAD}",
        "to:address from:address size:u32 policy:b64",
        "copy_to_shared(to, from, size, size)",
    ),
    Row("cp async what=commit_group|wait_all", "", "order_lanes()"),
    Row("cp async wait_group", "groups:u32", "order_lanes()"),
]

# These ask for speed, and change no result.
_PRIORITY = "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged"
HINT = [
    Row("prefetch space=global|local? level=L1|L2", "a:address", "void()"),
    Row("prefetch global level=L2::evict_last|L2::evict_normal", "a:address", "void()"),
    Row("prefetchu L1", "a:address", "void()"),
    Row("applypriority global? L2::evict_normal", "a:address size:u32", "void()"),
    Row("discard global? L2", "a:address size:u32", "void()"),
    Row(
        f"createpolicy fractional first={_PRIORITY} rest=L2::evict_first|L2::evict_unchanged? T=b64",
        "=d:T fraction:f32?1",
        "0",
    ),
    # A kernel here starts once those before it have ended.
    Row("griddepcontrol what=launch_dependents|wait", "", "void()"),
    Row("nanosleep T=u32", "a:T", "pause(a)"),
]
