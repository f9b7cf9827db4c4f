// CUB's small functions for lanes, votes, shuffles and barriers.
#pragma once

namespace cub {

namespace detail {
constexpr int warp_threads = 32, log2_warp_threads = 5;
}

GFXFORGE_INLINE unsigned LaneId() { return gfxforge::lane(); }
GFXFORGE_INLINE unsigned WarpId() { return gfxforge::warp_in_block(); }
GFXFORGE_INLINE unsigned LaneMaskLt() { return gfxforge::lanes_below(); }
GFXFORGE_INLINE unsigned LaneMaskLe() { return gfxforge::lanes_up_to(); }
GFXFORGE_INLINE unsigned LaneMaskGt() { return ~gfxforge::lanes_up_to(); }
GFXFORGE_INLINE unsigned LaneMaskGe() { return ~gfxforge::lanes_below(); }

// A warp holds several logical warps only if their size is a power of two.
template <int Lanes, int = 0> __host__ __device__ constexpr unsigned WarpMask(unsigned logical_warp) {
    return gfxforge::all_lanes >> (32 - Lanes) << (Lanes < 32 && !(Lanes & (Lanes - 1)) ? logical_warp * Lanes : 0);
}

GFXFORGE_INLINE void CTA_SYNC() { GFXFORGE_OWN(__syncthreads)(); }
GFXFORGE_INLINE int CTA_SYNC_AND(int holds) { return GFXFORGE_OWN(__syncthreads_and)(holds); }
GFXFORGE_INLINE int CTA_SYNC_OR(int holds) { return GFXFORGE_OWN(__syncthreads_or)(holds); }
__device__ void BAR(int count) GFXFORGE_LACKS("cub::BAR, a barrier for part of a block");

GFXFORGE_INLINE void WARP_SYNC(unsigned mask) { GFXFORGE_OWN(__syncwarp)(mask); }
GFXFORGE_INLINE int WARP_ANY(int holds, unsigned mask) { return GFXFORGE_OWN(__any_sync)(mask, holds); }
GFXFORGE_INLINE int WARP_ALL(int holds, unsigned mask) { return GFXFORGE_OWN(__all_sync)(mask, holds); }
GFXFORGE_INLINE int WARP_BALLOT(int holds, unsigned mask) { return GFXFORGE_OWN(__ballot_sync)(mask, holds); }

GFXFORGE_INLINE unsigned SHFL_UP_SYNC(unsigned word, int by, int control, unsigned mask) {
    return gfxforge::shuffle(mask, word, gfxforge::source_of(gfxforge::Shuffle::Up, by, control).lane);
}
GFXFORGE_INLINE unsigned SHFL_DOWN_SYNC(unsigned word, int by, int control, unsigned mask) {
    return gfxforge::shuffle(mask, word, gfxforge::source_of(gfxforge::Shuffle::Down, by, control).lane);
}
GFXFORGE_INLINE unsigned SHFL_IDX_SYNC(unsigned word, int lane, int control, unsigned mask) {
    return gfxforge::shuffle(mask, word, gfxforge::source_of(gfxforge::Shuffle::Index, lane, control).lane);
}
GFXFORGE_INLINE unsigned SHFL_IDX_SYNC(unsigned word, int lane, unsigned mask) {
    return SHFL_IDX_SYNC(word, lane, 31, mask);
}

template <int Lanes, class T> GFXFORGE_INLINE T ShuffleUp(T value, int by, int first, unsigned mask) {
    return gfxforge::shuffle(mask, value,
                             gfxforge::source_of(gfxforge::Shuffle::Up, by, (32 - Lanes) << 8 | first).lane);
}
template <int Lanes, class T> GFXFORGE_INLINE T ShuffleDown(T value, int by, int last, unsigned mask) {
    return gfxforge::shuffle(mask, value,
                             gfxforge::source_of(gfxforge::Shuffle::Down, by, (32 - Lanes) << 8 | last).lane);
}
template <int Lanes, class T> GFXFORGE_INLINE T ShuffleIndex(T value, int lane, unsigned mask) {
    return gfxforge::shuffle(mask, value, gfxforge::source_within(Lanes, gfxforge::Shuffle::Index, lane));
}

template <int Bits, int Lanes = 32> GFXFORGE_INLINE unsigned MatchAny(unsigned label) {
    return GFXFORGE_OWN(__match_any_sync)(WarpMask<Lanes>(0), label & gfxforge::first_lanes(Bits));
}

} // namespace cub
