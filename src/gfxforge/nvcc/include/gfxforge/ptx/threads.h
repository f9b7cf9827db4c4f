// PTX's instructions for warps, and its special registers.
#pragma once
#include "../warp.h"
#include "types.h"

namespace gfxforge::ptx {

using gfxforge::active_lanes, gfxforge::order_lanes, gfxforge::warp_in_block;
using gfxforge::lane, gfxforge::lanes_below, gfxforge::lanes_up_to;

template <Modifier mode>
GFXFORGE_INLINE WithPredicate<u32> shuffle(GFXFORGE_MAYBE_UNSET u32 value, u32 operand, u32 control, u32 mask) {
    constexpr Shuffle kind = mode == dot_up     ? Shuffle::Up
                             : mode == dot_down ? Shuffle::Down
                             : mode == dot_bfly ? Shuffle::Xor
                                                : Shuffle::Index;
    const Source source = source_of(kind, operand, control);
    return {gfxforge::shuffle(mask, value, source.lane), source.in_range};
}

template <Modifier mode> GFXFORGE_INLINE u32 vote(bool holds, u32 mask) {
    return mode == dot_all   ? GFXFORGE_OWN(__all_sync)(mask, holds)
           : mode == dot_any ? GFXFORGE_OWN(__any_sync)(mask, holds)
           : mode == dot_uni ? GFXFORGE_OWN(__uni_sync)(mask, holds)
                             : GFXFORGE_OWN(__ballot_sync)(mask, holds);
}

template <class T> GFXFORGE_INLINE u32 match_any(T value, u32 mask) {
    return GFXFORGE_OWN(__match_any_sync)(mask, value);
}
template <class T> GFXFORGE_INLINE WithPredicate<u32> match_all(T value, u32 mask) {
    int all_equal;
    const u32 lanes = GFXFORGE_OWN(__match_all_sync)(mask, value, &all_equal);
    return {lanes, all_equal != 0};
}

template <Modifier operation, class T> GFXFORGE_INLINE T reduce(T value, u32 mask) {
    return operation == dot_add   ? GFXFORGE_OWN(__reduce_add_sync)(mask, value)
           : operation == dot_min ? GFXFORGE_OWN(__reduce_min_sync)(mask, value)
           : operation == dot_max ? GFXFORGE_OWN(__reduce_max_sync)(mask, value)
           : operation == dot_and ? GFXFORGE_OWN(__reduce_and_sync)(mask, value)
           : operation == dot_or  ? GFXFORGE_OWN(__reduce_or_sync)(mask, value)
                                  : GFXFORGE_OWN(__reduce_xor_sync)(mask, value);
}

GFXFORGE_INLINE WithPredicate<u32> elect(u32 mask) {
    meet(mask);
    const u32 leader = __builtin_ctz(mask & active_lanes());
    return {leader, leader == lane()};
}

GFXFORGE_INLINE void sync_warp(u32 mask) { GFXFORGE_OWN(__syncwarp)(mask); }

// Code sizes arrays by the count of compute units and indexes them by %smid. The card's own numbers pass that count,
// so they are folded into a range that every card has.
constexpr u32 processors = 16;
GFXFORGE_INLINE u32 processor() { return ::__smid() % processors; }

GFXFORGE_INLINE u64 cycles() { return ::clock64(); }
// That clock ticks at 100 MHz.
GFXFORGE_INLINE u64 nanoseconds() { return u64(::wall_clock64()) * 10; }
GFXFORGE_INLINE void pause(u32) { __builtin_amdgcn_s_sleep(1); }

GFXFORGE_INLINE u32 dynamic_shared_bytes() {
    // The dispatch packet's group_segment_size.
    return ((const u32 *)__builtin_amdgcn_dispatch_ptr())[7] - __builtin_amdgcn_groupstaticsize();
}

} // namespace gfxforge::ptx
