// The ways to divide a group, and to have one of its threads act for it.
#pragma once
#include "tiles.h"

namespace cooperative_groups {

template <unsigned Size, class Parent>
GFXFORGE_INLINE thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    if constexpr (Size > 32)
        gfxforge::WideTile<Size>::prepare(parent);
    return {};
}

GFXFORGE_INLINE coalesced_group tiled_partition(const coalesced_group &parent, unsigned size) {
    // CUDA stops here too.
    if (size - 1 > 31 || size & (size - 1))
        __builtin_trap();
    if (parent.size() <= size)
        return parent;
    const unsigned first = parent.thread_rank() & -size;
    const unsigned end = first + size < parent.size() ? parent.lane_of(first + size) : 32;
    const unsigned lanes = gfxforge::first_lanes(end) & ~gfxforge::first_lanes(parent.lane_of(first));
    return coalesced_group(parent.lanes() & lanes, first / size, (parent.size() + size - 1) / size);
}

GFXFORGE_INLINE thread_group tiled_partition(const thread_group &parent, unsigned size) {
    if (parent.kind_ == thread_group::Kind::Lanes)
        return tiled_partition(coalesced_group(parent.mask_, parent.meta_rank_, parent.meta_size_), size);
    const coalesced_group warp(gfxforge::first_lanes(thread_block::size() - gfxforge::warp_in_block() * 32));
    return coalesced_group(tiled_partition(warp, size).lanes(), thread_block::thread_rank() / size,
                           (thread_block::size() + size - 1) / size);
}

template <class Group> GFXFORGE_INLINE coalesced_group binary_partition(const Group &parent, bool holds) {
    const unsigned chosen = GFXFORGE_OWN(__ballot_sync)(parent.lanes(), holds);
    if (chosen == 0 || chosen == parent.lanes())
        return coalesced_group(parent.lanes());
    return coalesced_group(holds ? chosen : parent.lanes() & ~chosen, holds, 2);
}

template <class Group, class Label>
GFXFORGE_INLINE coalesced_group labeled_partition(const Group &parent, Label label) {
    if constexpr (std::is_same_v<Label, bool>) {
        return cooperative_groups::binary_partition(parent, label);
    } else if constexpr (std::is_pointer_v<Label>) {
        return cooperative_groups::labeled_partition(parent, reinterpret_cast<size_t>(label));
    } else {
        const unsigned equals = GFXFORGE_OWN(__match_any_sync)(parent.lanes(), label), first = __builtin_ctz(equals);
        const unsigned firsts = gfxforge::ballot(gfxforge::lane() == first) & parent.lanes();
        return coalesced_group(equals, __builtin_popcount(firsts & gfxforge::first_lanes(first)),
                               __builtin_popcount(firsts));
    }
}

template <class Group, class Function, class... Arguments>
GFXFORGE_INLINE void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
    if (group.thread_rank() == 0)
        function(static_cast<Arguments &&>(arguments)...);
}

template <class Group, class Function, class... Arguments>
GFXFORGE_INLINE auto invoke_one_broadcast(const Group &group, Function &&function, Arguments &&...arguments) {
    std::decay_t<decltype(function(static_cast<Arguments &&>(arguments)...))> result{};
    if (group.thread_rank() == 0)
        result = function(static_cast<Arguments &&>(arguments)...);
    return group.shfl(result, 0);
}

} // namespace cooperative_groups
