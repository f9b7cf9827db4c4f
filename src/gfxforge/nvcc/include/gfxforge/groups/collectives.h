// Reductions and scans of a tile or a coalesced group. They combine values in CUDA's order, so floats round as there.
#pragma once
#include "partitions.h"

namespace gfxforge {

// The base of the operations whose order does not matter for integers.
struct AnyOrder {};

template <class T, class Operation>
constexpr bool in_any_order = std::is_integral_v<T> && sizeof(T) <= 4 && std::is_base_of_v<AnyOrder, Operation>;

// A later value is the left operand.
template <class Group, class T, class Operation>
GFXFORGE_INLINE T scan_warp(const Group &group, T value, Operation &apply) {
    meet(group.lanes());
    const unsigned rank = group.thread_rank();
    for (unsigned distance = 1; distance < group.size(); distance *= 2) {
        T earlier = from_lane(value, group.lane_of(rank >= distance ? rank - distance : rank));
        if (rank >= distance)
            value = apply(value, earlier);
    }
    return value;
}

template <bool Inclusive, class Group, class T, class Operation>
GFXFORGE_INLINE auto scan_group(const Group &group, T value, Operation &apply) -> decltype(group.lanes(), T(value)) {
    value = scan_warp(group, value, apply);
    if constexpr (Inclusive) {
        return value;
    } else {
        const unsigned rank = group.thread_rank();
        T earlier = from_lane(value, group.lane_of(rank ? rank - 1 : 0));
        return rank ? earlier : T{};
    }
}

template <bool Inclusive, unsigned Size, class T, class Operation>
GFXFORGE_INLINE T scan_group(const WideTile<Size> &tile, T value, Operation &apply) {
    constexpr unsigned warps = Size / 32;
    const unsigned warp = tile.thread_rank() / 32;
    value = scan_warp(NarrowTile<32>(), value, apply);
    const T total = tile.from_warp(value, lane() == 31, lane() % warps);
    T before = from_lane(scan_warp(NarrowTile<warps>(), total, apply), warp ? warp - 1 : 0);
    if constexpr (!Inclusive) {
        value = from_lane(value, lane() ? lane() - 1 : 0);
        if (lane() == 0)
            return warp ? before : T{};
    }
    return warp ? T(apply(value, before)) : value;
}

template <unsigned Size, class T, class Operation>
GFXFORGE_INLINE T reduce_group(const NarrowTile<Size> &tile, T value, Operation &apply) {
    if constexpr (in_any_order<T, Operation>) {
        return reduce_lanes<Size>(tile.lanes(), value, apply);
    } else {
        meet(tile.lanes());
#pragma unroll
        for (unsigned distance = Size / 2; distance; distance /= 2)
            value = apply(value, from_lane(value, lane() ^ distance));
        return value;
    }
}

template <unsigned Size, class T, class Operation>
GFXFORGE_INLINE T reduce_group(const WideTile<Size> &tile, T value, Operation &apply) {
    constexpr unsigned warps = Size / 32;
    value = tile.from_warp(gfxforge::reduce_group(NarrowTile<32>(), value, apply), lane() == 0, lane() % warps);
    return from_lane(gfxforge::reduce_group(NarrowTile<warps>(), value, apply), tile.thread_rank() / 32);
}

template <class T, class Operation>
GFXFORGE_INLINE T reduce_group(const cooperative_groups::coalesced_group &group, T value, Operation &apply) {
    if constexpr (in_any_order<T, Operation>)
        return reduce_lanes(group.lanes(), value, apply);
    else if (group.size() == 32)
        return gfxforge::reduce_group(NarrowTile<32>(), value, apply);
    else
        return from_lane(scan_warp(group, value, apply), 31 - __builtin_clz(group.lanes()));
}

// Combines `value` into a cuda::atomic or atomic_ref, and gives what was there.
template <class Atomic, class T, class Operation>
GFXFORGE_INLINE T update_atomic(Atomic &target, T value, Operation &apply) {
    T old = target.load();
    while (!target.compare_exchange_weak(old, apply(old, value))) {
    }
    return old;
}

template <bool Inclusive, class Group, class Atomic, class T, class Operation>
GFXFORGE_INLINE T scan_update(const Group &group, Atomic &target, T value, Operation &apply) {
    const unsigned last = group.size() - 1;
    T old = gfxforge::scan_group<true>(group, value, apply);
    if (group.thread_rank() == last)
        old = gfxforge::update_atomic(target, old, apply);
    old = group.shfl(old, last);
    return apply(old, gfxforge::scan_group<Inclusive>(group, value, apply));
}

} // namespace gfxforge

namespace cooperative_groups {

#define GFXFORGE_OPERATION(name, result)                                                                               \
    template <class T> struct name : gfxforge::AnyOrder {                                                              \
        GFXFORGE_INLINE T operator()(T a, T b) const { return result; }                                                \
    };
GFXFORGE_OPERATION(plus, a + b)
// These two give the value, not a truth.
GFXFORGE_OPERATION(less, b < a ? b : a)
GFXFORGE_OPERATION(greater, a < b ? b : a)
GFXFORGE_OPERATION(bit_and, (a & b))
GFXFORGE_OPERATION(bit_or, a | b)
GFXFORGE_OPERATION(bit_xor, a ^ b)
#undef GFXFORGE_OPERATION

template <class Group, class T, class Operation>
GFXFORGE_INLINE T reduce(const Group &group, T value, Operation apply) {
    return gfxforge::reduce_group(group, value, apply);
}

template <class Group, class Atomic, class T, class Operation>
GFXFORGE_INLINE void reduce_update_async(const Group &group, Atomic &&target, T value, Operation apply) {
    value = gfxforge::reduce_group(group, value, apply);
    if (group.thread_rank() == 0)
        gfxforge::update_atomic(target, value, apply);
}

template <class Group, class Target, class T, class Operation>
GFXFORGE_INLINE void reduce_store_async(const Group &group, Target &&target, T value, Operation apply) {
    value = gfxforge::reduce_group(group, value, apply);
    if (group.thread_rank() != 0)
        return;
    if constexpr (std::is_pointer_v<std::decay_t<Target>>)
        *target = value;
    else
        target.store(value);
}

#define GFXFORGE_SCAN(name, inclusive)                                                                                 \
    template <class Group, class T, class Operation = plus<T>>                                                         \
    GFXFORGE_INLINE T name(const Group &group, T value, Operation apply = {}) {                                        \
        return gfxforge::scan_group<inclusive>(group, value, apply);                                                   \
    }                                                                                                                  \
    template <class Group, class Atomic, class T, class Operation = plus<T>>                                           \
    GFXFORGE_INLINE T name##_update(const Group &group, Atomic &&target, T value, Operation apply = {}) {              \
        return gfxforge::scan_update<inclusive>(group, target, value, apply);                                          \
    }
GFXFORGE_SCAN(inclusive_scan, true)
GFXFORGE_SCAN(exclusive_scan, false)
#undef GFXFORGE_SCAN

} // namespace cooperative_groups
