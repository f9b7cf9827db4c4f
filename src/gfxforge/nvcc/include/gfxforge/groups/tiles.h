// thread_block_tile: a power of two of threads, within one warp or over several.
#pragma once
#include "groups.h"

namespace gfxforge {

template <unsigned Size> struct TileRanks {
    static_assert(Size && Size <= 1024 && !(Size & (Size - 1)), "a tile's size is a power of two, up to 1024");
    static __host__ __device__ constexpr unsigned num_threads() { return Size; }
    static __host__ __device__ constexpr unsigned size() { return Size; }
    static GFXFORGE_INLINE unsigned thread_rank() { return (Size <= 32 ? lane() : thread_in_block()) % Size; }
};

template <unsigned Size> struct NarrowTile : TileRanks<Size>, Votes<NarrowTile<Size>> {
    static GFXFORGE_INLINE unsigned lane_of(unsigned rank) { return (lane() & -Size) + rank; }
    static GFXFORGE_INLINE unsigned lanes() { return Size == 32 ? all_lanes : first_lanes(Size) << lane_of(0); }
    static GFXFORGE_INLINE unsigned by_rank(unsigned lanes) { return lanes >> lane_of(0); }

    static GFXFORGE_INLINE void sync() { GFXFORGE_OWN(__syncwarp)(lanes()); }

#define GFXFORGE_SHUFFLE(name, kind, Operand)                                                                          \
    template <class T> GFXFORGE_INLINE T name(GFXFORGE_MAYBE_UNSET T value, Operand operand) const {                   \
        return shuffle(lanes(), value, source_within(Size, Shuffle::kind, operand));                                   \
    }
    GFXFORGE_SHUFFLE(shfl, Index, int)
    GFXFORGE_SHUFFLE(shfl_up, Up, unsigned)
    GFXFORGE_SHUFFLE(shfl_down, Down, unsigned)
    GFXFORGE_SHUFFLE(shfl_xor, Xor, unsigned)
#undef GFXFORGE_SHUFFLE
};

// The hardware's barrier is for the whole block, so wavefronts count their arrivals in shared memory.
template <unsigned Size> struct WideTile : TileRanks<Size> {
    static constexpr unsigned warps = Size / 32;
    using TileRanks<Size>::thread_rank;

    static GFXFORGE_INLINE unsigned *arrivals() {
        __shared__ unsigned counts[1024 / Size];
        return counts + thread_in_block() / Size;
    }

    template <class Parent> static GFXFORGE_INLINE void prepare(const Parent &parent) {
        // A slower wavefront may still wait on the count of an earlier partition.
        parent.sync();
        if (thread_rank() == 0)
            *arrivals() = 0;
        parent.sync();
    }

    static GFXFORGE_INLINE void sync() {
        const unsigned wavefronts = Size / __builtin_amdgcn_wavefrontsize();
        meet_block();
        order_lanes();
        if (wavefronts == 1)
            return;
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
        if (__lane_id() == 0) {
            const unsigned round =
                __hip_atomic_fetch_add(arrivals(), 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP) / wavefronts;
            while (__hip_atomic_fetch_add(arrivals(), 0, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_WORKGROUP) / wavefronts ==
                   round)
                __builtin_amdgcn_s_sleep(1);
        }
        __builtin_amdgcn_wave_barrier();
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    }

    // One lane of each warp `gives` a value. The result is that of the tile's warp number `source`.
    template <class T> static GFXFORGE_INLINE T from_warp(GFXFORGE_MAYBE_UNSET T value, bool gives, unsigned source) {
        alignas(T) __shared__ char given[32][sizeof(T)];
        if (gives)
            __builtin_memcpy(given[warp_in_block()], __builtin_addressof(value), sizeof(T));
        sync();
        __builtin_memcpy(static_cast<void *>(__builtin_addressof(value)), given[(warp_in_block() & -warps) + source],
                         sizeof(T));
        sync();
        return value;
    }

    template <class T> GFXFORGE_INLINE T shfl(GFXFORGE_MAYBE_UNSET T value, unsigned rank) const {
        return from_warp(value, thread_rank() == rank % Size, rank % Size / 32);
    }
    GFXFORGE_INLINE int any(int holds) const {
        return ballot(from_warp<int>(ballot(holds) != 0, lane() == 0, lane() % warps)) != 0;
    }
    GFXFORGE_INLINE int all(int holds) const { return !any(!holds); }
};

template <unsigned Size> using Tile = std::conditional_t<Size <= 32, NarrowTile<Size>, WideTile<Size>>;

} // namespace gfxforge

namespace cooperative_groups {

template <unsigned Size, class Parent = void> struct thread_block_tile;

template <unsigned Size> struct thread_block_tile<Size, void> : gfxforge::Tile<Size> {
    unsigned meta_rank_, meta_size_;

    GFXFORGE_INLINE thread_block_tile(unsigned meta_rank, unsigned meta_size)
        : meta_rank_(meta_rank), meta_size_(meta_size) {}
    GFXFORGE_INLINE unsigned meta_group_rank() const { return meta_rank_; }
    GFXFORGE_INLINE unsigned meta_group_size() const { return meta_size_; }

    template <unsigned Lanes = Size, class = std::enable_if_t<Lanes <= 32>>
    GFXFORGE_INLINE operator thread_group() const {
        return coalesced_group(this->lanes(), meta_rank_, meta_size_);
    }
};

template <unsigned Size, class Parent> struct thread_block_tile : thread_block_tile<Size> {
    GFXFORGE_INLINE thread_block_tile() : thread_block_tile<Size>(meta_group_rank(), meta_group_size()) {}
    static GFXFORGE_INLINE unsigned meta_group_rank() { return Parent::thread_rank() / Size; }
    static GFXFORGE_INLINE unsigned meta_group_size() { return (Parent::size() + Size - 1) / Size; }
};

GFXFORGE_INLINE thread_block_tile<1> this_thread() { return {0, 1}; }

} // namespace cooperative_groups
