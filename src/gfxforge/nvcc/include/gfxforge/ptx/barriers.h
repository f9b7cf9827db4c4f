// PTX's barriers. The card has one for a whole block, so those that count threads are words in the LDS.
#pragma once
#include "memory.h"
#include "threads.h"

namespace gfxforge::ptx {

using gfxforge::count_in_block;

GFXFORGE_INLINE void sync_block() { GFXFORGE_OWN(__syncthreads)(); }

// Each of the 16 has the threads that have arrived in its low half, and the rounds that are over in its high half.
static GFXFORGE_INLINE u64 barrier_address(u32 id) {
    // Twice the size, so that dynamic shared memory, which comes next, stays aligned to 128 bytes.
    __shared__ u32 barriers[32];
    return address_in<shared_space>(barriers + id % 16);
}

// The rewrite puts this at the top of each kernel.
static GFXFORGE_INLINE void clear_barriers() {
    for (u32 id = thread_in_block(); id < 16; id += threads_in_block())
        store<dot_shared, dot_relaxed, dot_cta>(barrier_address(id), 0u);
    __syncthreads();
}

// The round that this warp has joined.
static GFXFORGE_INLINE u32 join_barrier(u32 id, u32 count) {
    meet(all_lanes);
    fence<dot_release, dot_cta>();
    const u32 leader = __builtin_ctz(active_lanes());
    u32 old = 0;
    if (lane() == leader)
        old = change_atomically<u32, dot_shared, dot_acq_rel, dot_cta>(barrier_address(id), [=](u32 state) {
            return (state & 0xffff) + 32 >= count ? (state | 0xffff) + 1 : state + 32;
        });
    return from_lane(old, leader) >> 16;
}

// As in meeting.h, the message is the name of the function that traps.
static __device__ __attribute__((noinline, cold, unused)) void stop_at_barrier() __asm__(
    "gfxforge: unsupported: a named barrier waits for a warp that shares a wavefront with a waiting one");
static __device__ void stop_at_barrier() { __builtin_trap(); }

// With the whole block, barrier 0 is the one that __syncthreads uses.
GFXFORGE_INLINE bool is_block_barrier(u32 id, u32 count) { return id == 0 && count >= threads_in_block(); }

static __device__ __attribute__((noinline, cold, unused)) void
stop_at_arrival() __asm__("gfxforge: unsupported: bar.arrive at barrier 0 for the whole block");
static __device__ void stop_at_arrival() { __builtin_trap(); }

static GFXFORGE_INLINE void barrier_arrive(u32 id, u32 count) {
    if (is_block_barrier(id, count))
        stop_at_arrival();
    join_barrier(id, count);
}

static GFXFORGE_INLINE void barrier_sync(u32 id, u32 count) {
    if (is_block_barrier(id, count))
        return sync_block();
    const u32 round = join_barrier(id, count);
    const bool has_two = __builtin_amdgcn_wavefrontsize() == 64 && (thread_in_block() & ~63) + 32 < threads_in_block();
    const u64 deadline = nanoseconds() + 5'000'000'000;
    while (load<u32, 1, dot_shared, dot_relaxed, dot_cta>(barrier_address(id)).at[0] >> 16 == round) {
        // A warp that waits alone holds up the other one of its wavefront, which may be the one that it waits for.
        const u64 waiting = __builtin_amdgcn_ballot_w64(true);
        if (has_two && (!u32(waiting) || !(waiting >> 32)) && nanoseconds() > deadline)
            stop_at_barrier();
        pause(0);
    }
    fence<dot_acquire, dot_cta>();
}

// An mbarrier has its phase in the top bit, the arrivals of each phase at bit 32, and those still to come at bit 0.
// The low half of a generic address in the LDS is its shared address, so both kinds are read alike.
GFXFORGE_INLINE void mbarrier_init(u64 address, u32 count) {
    store<dot_shared, dot_relaxed, dot_cta>(address, u64(count) << 32 | count);
}
template <bool drops> GFXFORGE_INLINE u64 mbarrier_arrive(u64 address, u32 count) {
    const u64 old = change_atomically<u64, dot_shared, dot_acq_rel, dot_cta>(address, [=](u64 state) {
        state -= (drops ? u64(count) << 32 : 0) | count;
        return u32(state) ? state : (state ^ 1ull << 63) | (state >> 32 & 0x7fffffff);
    });
    // So that no lane goes on to wait before all have arrived.
    order_lanes();
    return old;
}
GFXFORGE_INLINE bool mbarrier_has_passed(u64 address, u32 phase) {
    const bool has_passed = load<u64, 1, dot_shared, dot_acquire, dot_cta>(address).at[0] >> 63 != (phase & 1);
    if (!has_passed)
        pause(0);
    return has_passed;
}
GFXFORGE_INLINE u32 mbarrier_pending(u64 state) { return u32(state); }

} // namespace gfxforge::ptx
