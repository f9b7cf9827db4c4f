// Stops a kernel whose lanes would have to wait for each other.
//
// CUDA lets the lanes of a mask reach a warp function by different branches, and makes one call of it. A wavefront runs
// one branch after the other, so each part would go on alone. One part cannot tell whether the absent lanes have
// returned, which is allowed. So it leaves a note, and a second part that finds the note stops the kernel.
#pragma once
#include "lanes.h"

namespace gfxforge {
namespace meeting {

using Word = unsigned long long;

// Each has 31 bits of a key, whether absent lanes were needed, and who came. A clash of two keys only loses a note.
constexpr unsigned note_count = 1024;
inline __device__ Word notes[note_count];

extern "C" __device__ Word dispatch_id() __asm__("llvm.amdgcn.dispatch.id");

// From the launch's packet: blockDim, in a function that is not inlined, makes a kernel ask for the host's services.
struct InBlock {
    unsigned thread, threads;
    GFXFORGE_INLINE InBlock() {
        const auto *size = (const unsigned short *)__builtin_amdgcn_dispatch_ptr() + 2;
        thread = threadIdx.x + size[0] * (threadIdx.y + size[1] * threadIdx.z);
        threads = size[0] * size[1] * size[2];
    }
};

GFXFORGE_INLINE Word mixed(Word key, Word more) {
    key = (key ^ more) * 0x9e3779b97f4a7c15;
    return key ^ key >> 32;
}

// Whether others came alone to the same place of this block, in this launch, and one part needed the other.
GFXFORGE_INLINE bool others_came(Word place, unsigned present, bool needs_absent) {
    Word key = mixed(reinterpret_cast<Word>(__builtin_amdgcn_dispatch_ptr()), 0);
    key = mixed(mixed(key, dispatch_id()), Word(blockIdx.x) << 32 | blockIdx.y << 16 | blockIdx.z);
    key = mixed(mixed(key, place), 0);
    Word *note = notes + key % note_count;
    const Word last = __hip_atomic_load(note, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    const bool is_ours = last >> 33 == key >> 33;
    const bool needed = needs_absent || (is_ours && last >> 32 & 1);
    __hip_atomic_exchange(note, key >> 33 << 33 | Word(needed) << 32 | present, __ATOMIC_RELAXED,
                          __HIP_MEMORY_SCOPE_AGENT);
    return is_ours && needed && unsigned(last) && !(last & present);
}

GFXFORGE_INLINE bool lanes_are_apart(unsigned mask, unsigned needed, bool at_barrier) {
    const InBlock in;
    const unsigned absent = mask & ~active_lanes() & first_lanes(in.threads - in.thread / 32 * 32);
    const bool needs_absent = ballot(needed & absent) & mask;
    return absent &&
           others_came(Word(mask) << 32 | in.thread / 32 << 2 | at_barrier, mask & active_lanes(), needs_absent);
}

// Printing would make every kernel need scratch and PCIe atomics. So the message is the name of the function that
// traps.
#define GFXFORGE_STOPS(function, why)                                                                                  \
    static __device__ __attribute__((noinline, cold, unused)) void function __asm__("gfxforge: unsupported: " why);    \
    static __device__ void function

GFXFORGE_STOPS(check_warp(unsigned mask, unsigned needed),
               "lanes of one mask reach a warp function by different branches") {
    if (lanes_are_apart(mask, needed, false))
        __builtin_trap();
}

GFXFORGE_STOPS(check_block(), "threads of one wavefront reach __syncthreads by different branches") {
    const Word running = __builtin_amdgcn_ballot_w64(true);
    const unsigned warps = (unsigned(running) != 0) | (running >> 32 != 0) << 1;
    const InBlock in;
    const bool has_two = __builtin_amdgcn_wavefrontsize() == 64 && (in.thread & ~63) + 32 < in.threads;
    if (lanes_are_apart(all_lanes, all_lanes, true) ||
        (has_two && warps != 3 && others_came(in.thread / 64 << 2 | 2, warps, true)))
        __builtin_trap();
}

#undef GFXFORGE_STOPS

} // namespace meeting

// Begins a warp function. `needed` are the lanes on which this lane's result depends.
GFXFORGE_INLINE void meet(unsigned mask, unsigned needed = all_lanes) {
    const meeting::Word running = __builtin_amdgcn_ballot_w64(true);
    // For the usual mask the scalar unit can tell that each warp is whole or absent.
    const bool some_absent = __builtin_constant_p(mask) && mask == all_lanes
                                 ? (running ^ running >> 1) & 0x7fffffff7fffffff
                                 : __builtin_amdgcn_ballot_w64(mask & ~active_lanes());
    if (__builtin_expect(some_absent, false))
        meeting::check_warp(mask, needed);
}

// Begins a barrier of the block.
GFXFORGE_INLINE void meet_block() {
    if (__builtin_expect(__builtin_amdgcn_ballot_w64(true) != ~0ull >> (64 - __builtin_amdgcn_wavefrontsize()), false))
        meeting::check_block();
}

} // namespace gfxforge
