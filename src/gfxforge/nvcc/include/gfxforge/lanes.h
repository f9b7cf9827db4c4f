// A warp of 32 lanes on any card: a whole wavefront of 32, or either half of a wavefront of 64.
#pragma once
#include "base.h"
#include <hip/hip_runtime.h>

#define GFXFORGE_INLINE __device__ inline __attribute__((always_inline))
// clang takes a lane that passes an unset value to be unreachable, and drops the branch that sets it in the others.
#define GFXFORGE_MAYBE_UNSET __attribute__((maybe_undef))

namespace gfxforge {

constexpr unsigned all_lanes = 0xffffffff;

GFXFORGE_INLINE unsigned lane() { return __lane_id() & 31; }
GFXFORGE_INLINE unsigned lanes_below() { return (1u << lane()) - 1; }
GFXFORGE_INLINE unsigned lanes_up_to() { return (2u << lane()) - 1; }
GFXFORGE_INLINE unsigned first_lanes(unsigned count) { return count < 32 ? (1u << count) - 1 : all_lanes; }

GFXFORGE_INLINE unsigned thread_in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
GFXFORGE_INLINE unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
GFXFORGE_INLINE unsigned warp_in_block() { return thread_in_block() / 32; }

// The running lanes of this warp for which `holds`.
GFXFORGE_INLINE unsigned ballot(bool holds) { return __builtin_amdgcn_ballot_w64(holds) >> (__lane_id() & 32); }
GFXFORGE_INLINE unsigned active_lanes() { return ballot(true); }

// Any value, from a lane of this warp.
template <class T> GFXFORGE_INLINE T from_lane(GFXFORGE_MAYBE_UNSET T value, unsigned source) {
    constexpr unsigned count = (sizeof(T) + 3) / 4;
    int words[count];
    words[count - 1] = 0;
    __builtin_memcpy(words, __builtin_addressof(value), sizeof(T));
#pragma unroll
    for (unsigned word = 0; word < count; ++word)
        words[word] = __builtin_amdgcn_ds_bpermute(((__lane_id() & 32) | source) * 4, words[word]);
    __builtin_memcpy(static_cast<void *>(__builtin_addressof(value)), words, sizeof(T));
    return value;
}

enum class Shuffle { Index, Up, Down, Xor };

struct Source {
    unsigned lane; // this one's own, where the one that was asked for is out of range
    bool in_range;
};

// As PTX's shfl: the control has the bits that number a segment at 8, and the farthest lane that may be read at 0.
GFXFORGE_INLINE Source source_of(Shuffle kind, unsigned operand, unsigned control) {
    const int own = lane(), by = operand & 31, segment = control >> 8 & 31;
    const int bound = (own & segment) | (control & 31 & ~segment);
    const int asked = kind == Shuffle::Up     ? own - by
                      : kind == Shuffle::Down ? own + by
                      : kind == Shuffle::Xor  ? own ^ by
                                              : (own & segment) | (by & ~segment);
    const bool in_range = kind == Shuffle::Up ? asked >= bound : asked <= bound;
    return {unsigned(in_range ? asked : own), in_range};
}

GFXFORGE_INLINE unsigned source_within(int width, Shuffle kind, unsigned operand) {
    return source_of(kind, operand, unsigned(32 - width) << 8 | (kind == Shuffle::Up ? 0 : 31)).lane;
}

// Those of `members`, which are all running, that hold the same bits as this lane.
template <class Bits> GFXFORGE_INLINE unsigned lanes_with(unsigned members, Bits bits) {
    unsigned equals = 0;
    while (members) {
        const bool same = bits == from_lane(bits, __builtin_ctz(members));
        const unsigned found = ballot(same) & members;
        equals = same ? found : equals;
        members &= ~found;
    }
    return equals;
}

} // namespace gfxforge
