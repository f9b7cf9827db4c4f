// The groups whose size is known only at run time: the grid, the block, and any lanes of one warp.
#pragma once
#include "../warp.h"
#include <type_traits>

namespace gfxforge {

struct Lanes {
    unsigned mask;

    GFXFORGE_INLINE unsigned size() const { return __builtin_popcount(mask); }
    GFXFORGE_INLINE unsigned rank() const { return __builtin_popcount(mask & lanes_below()); }

    GFXFORGE_INLINE unsigned lane_of(unsigned rank) const {
        unsigned found = 0;
#pragma unroll
        for (unsigned step = 16; step; step /= 2)
            found += unsigned(__builtin_popcount(mask & first_lanes(found + step))) <= rank ? step : 0;
        return found;
    }

    // From a bit for each lane to a bit for each rank.
    GFXFORGE_INLINE unsigned by_rank(unsigned lanes) const {
        if (mask == all_lanes)
            return lanes;
        unsigned ranks = 0;
        for (; lanes; lanes &= lanes - 1)
            ranks |= 1u << __builtin_popcount(mask & first_lanes(__builtin_ctz(lanes)));
        return ranks;
    }
};

GFXFORGE_INLINE unsigned long long block_in_grid() {
    return blockIdx.x + gridDim.x * (blockIdx.y + 1ull * gridDim.y * blockIdx.z);
}
GFXFORGE_INLINE unsigned long long blocks_in_grid() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }

// Votes and matches of a group within one warp, which gives its `lanes()` and packs masks `by_rank()`.
template <class Group> struct Votes {
    GFXFORGE_INLINE int any(int holds) const { return GFXFORGE_OWN(__any_sync)(group().lanes(), holds); }
    GFXFORGE_INLINE int all(int holds) const { return GFXFORGE_OWN(__all_sync)(group().lanes(), holds); }
    GFXFORGE_INLINE unsigned ballot(int holds) const {
        return group().by_rank(GFXFORGE_OWN(__ballot_sync)(group().lanes(), holds));
    }
    template <class T> GFXFORGE_INLINE unsigned match_any(T value) const {
        return group().by_rank(GFXFORGE_OWN(__match_any_sync)(group().lanes(), value));
    }
    template <class T> GFXFORGE_INLINE unsigned match_all(T value, int &all_equal) const {
        return group().by_rank(GFXFORGE_OWN(__match_all_sync)(group().lanes(), value, &all_equal));
    }

private:
    GFXFORGE_INLINE const Group &group() const { return static_cast<const Group &>(*this); }
};

} // namespace gfxforge

namespace cooperative_groups {

// Any group but a wide tile, for code that is no template.
class thread_group {
public:
    enum class Kind { Lanes, Block, Grid };
    Kind kind_;
    unsigned mask_, meta_rank_, meta_size_;

    GFXFORGE_INLINE explicit thread_group(Kind kind, unsigned mask = 0, unsigned meta_rank = 0, unsigned meta_size = 1)
        : kind_(kind), mask_(mask), meta_rank_(meta_rank), meta_size_(meta_size) {}

    GFXFORGE_INLINE unsigned long long num_threads() const {
        return kind_ == Kind::Lanes
                   ? gfxforge::Lanes{mask_}.size()
                   : gfxforge::threads_in_block() * (kind_ == Kind::Grid ? gfxforge::blocks_in_grid() : 1);
    }
    GFXFORGE_INLINE unsigned long long size() const { return num_threads(); }
    GFXFORGE_INLINE unsigned long long thread_rank() const {
        if (kind_ == Kind::Lanes)
            return gfxforge::Lanes{mask_}.rank();
        return gfxforge::thread_in_block() +
               (kind_ == Kind::Grid ? gfxforge::block_in_grid() * gfxforge::threads_in_block() : 0);
    }
    GFXFORGE_INLINE void sync() const {
        if (kind_ == Kind::Lanes)
            GFXFORGE_OWN(__syncwarp)(mask_);
        else if (kind_ == Kind::Block)
            GFXFORGE_OWN(__syncthreads)();
        else
            sync_grid();
    }

protected:
    static GFXFORGE_INLINE void sync_grid() {
        // As in CUDA, when the launch was not cooperative.
        if (!__ockl_grid_is_valid())
            __builtin_trap();
        gfxforge::meet_block();
        __ockl_grid_sync();
    }
};

struct grid_group : thread_group {
    struct arrival_token {};

    GFXFORGE_INLINE grid_group() : thread_group(Kind::Grid) {}
    GFXFORGE_INLINE bool is_valid() const { return __ockl_grid_is_valid(); }
    GFXFORGE_INLINE void sync() const { sync_grid(); }
    GFXFORGE_INLINE arrival_token barrier_arrive() const { return {}; }
    GFXFORGE_INLINE void barrier_wait(arrival_token &&) const { sync(); }

    static GFXFORGE_INLINE unsigned long long num_blocks() { return gfxforge::blocks_in_grid(); }
    static GFXFORGE_INLINE unsigned long long block_rank() { return gfxforge::block_in_grid(); }
    static GFXFORGE_INLINE unsigned long long num_threads() { return num_blocks() * gfxforge::threads_in_block(); }
    static GFXFORGE_INLINE unsigned long long size() { return num_threads(); }
    static GFXFORGE_INLINE unsigned long long thread_rank() {
        return block_rank() * gfxforge::threads_in_block() + gfxforge::thread_in_block();
    }
    static GFXFORGE_INLINE dim3 dim_blocks() { return {gridDim.x, gridDim.y, gridDim.z}; }
    static GFXFORGE_INLINE dim3 group_dim() { return dim_blocks(); }
    static GFXFORGE_INLINE dim3 block_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
    static GFXFORGE_INLINE dim3 dim_threads() {
        return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z};
    }
    static GFXFORGE_INLINE dim3 thread_index() {
        return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z};
    }
};

struct thread_block : thread_group {
    struct arrival_token {};

    GFXFORGE_INLINE thread_block() : thread_group(Kind::Block) {}
    static GFXFORGE_INLINE void sync() { GFXFORGE_OWN(__syncthreads)(); }
    GFXFORGE_INLINE arrival_token barrier_arrive() const { return {}; }
    GFXFORGE_INLINE void barrier_wait(arrival_token &&) const { sync(); }

    static GFXFORGE_INLINE unsigned num_threads() { return gfxforge::threads_in_block(); }
    static GFXFORGE_INLINE unsigned size() { return num_threads(); }
    static GFXFORGE_INLINE unsigned thread_rank() { return gfxforge::thread_in_block(); }
    static GFXFORGE_INLINE dim3 group_index() { return grid_group::block_index(); }
    static GFXFORGE_INLINE dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
    static GFXFORGE_INLINE dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
    static GFXFORGE_INLINE dim3 group_dim() { return dim_threads(); }
};

struct coalesced_group : thread_group, gfxforge::Votes<coalesced_group> {
    GFXFORGE_INLINE explicit coalesced_group(unsigned mask, unsigned meta_rank = 0, unsigned meta_size = 1)
        : thread_group(Kind::Lanes, mask, meta_rank, meta_size) {}

    GFXFORGE_INLINE unsigned lanes() const { return mask_; }
    GFXFORGE_INLINE unsigned by_rank(unsigned lanes) const { return gfxforge::Lanes{mask_}.by_rank(lanes); }
    GFXFORGE_INLINE unsigned lane_of(unsigned rank) const { return gfxforge::Lanes{mask_}.lane_of(rank); }

    GFXFORGE_INLINE void sync() const { GFXFORGE_OWN(__syncwarp)(mask_); }
    GFXFORGE_INLINE unsigned num_threads() const { return gfxforge::Lanes{mask_}.size(); }
    GFXFORGE_INLINE unsigned size() const { return num_threads(); }
    GFXFORGE_INLINE unsigned thread_rank() const { return gfxforge::Lanes{mask_}.rank(); }
    GFXFORGE_INLINE unsigned meta_group_rank() const { return meta_rank_; }
    GFXFORGE_INLINE unsigned meta_group_size() const { return meta_size_; }

    template <class T> GFXFORGE_INLINE T shfl(GFXFORGE_MAYBE_UNSET T value, int rank) const {
        return gfxforge::shuffle(mask_, value, lane_of(rank & 31));
    }
    template <class T> GFXFORGE_INLINE T shfl_down(GFXFORGE_MAYBE_UNSET T value, unsigned by) const {
        return shfl(value, thread_rank() + (by < size() - thread_rank() ? by : 0));
    }
    template <class T> GFXFORGE_INLINE T shfl_up(GFXFORGE_MAYBE_UNSET T value, int by) const {
        return shfl(value, thread_rank() - (unsigned(by) <= thread_rank() ? by : 0));
    }
};

// Wide tiles have shared memory of their own.
template <unsigned LargestBlock = 1024> struct block_tile_memory {};

GFXFORGE_INLINE grid_group this_grid() { return {}; }
GFXFORGE_INLINE thread_block this_thread_block() { return {}; }
template <unsigned Largest> GFXFORGE_INLINE thread_block this_thread_block(block_tile_memory<Largest> &) { return {}; }
GFXFORGE_INLINE coalesced_group coalesced_threads() { return coalesced_group(gfxforge::active_lanes()); }

template <class Group> GFXFORGE_INLINE void sync(const Group &group) { group.sync(); }
template <class Group> GFXFORGE_INLINE void synchronize(const Group &group) { group.sync(); }
template <class Group> GFXFORGE_INLINE auto thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> GFXFORGE_INLINE auto group_size(const Group &group) { return group.size(); }

} // namespace cooperative_groups
