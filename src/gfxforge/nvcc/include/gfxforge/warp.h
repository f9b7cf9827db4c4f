// CUDA's warp functions and block barriers, for warps of 32 lanes.
#pragma once
#ifdef __HIP__
#include "meeting.h"

struct __half;
struct __half2;
struct __hip_bfloat16;
struct __hip_bfloat162;
namespace c10 {
struct Half;
}

namespace gfxforge {

template <class T> GFXFORGE_INLINE T shuffle(unsigned mask, GFXFORGE_MAYBE_UNSET T value, unsigned source) {
    meet(mask, 1u << source);
    return from_lane(value, source);
}

// The classes that are shuffled as they are. Any other is converted to a number first, as in CUDA.
template <class T> struct NarrowFloat {};
#define GFXFORGE_NARROW_FLOAT(T)                                                                                       \
    template <> struct NarrowFloat<T> {                                                                                \
        using type = T;                                                                                                \
    };
GFXFORGE_NARROW_FLOAT(__half)
GFXFORGE_NARROW_FLOAT(__half2)
GFXFORGE_NARROW_FLOAT(__hip_bfloat16)
GFXFORGE_NARROW_FLOAT(__hip_bfloat162)
GFXFORGE_NARROW_FLOAT(c10::Half)
#undef GFXFORGE_NARROW_FLOAT

// For an operation whose order does not matter. Lanes that have returned are left out. An aligned run of `Lanes` is
// quick.
template <unsigned Lanes = 32, class T, class Operation>
GFXFORGE_INLINE T reduce_lanes(unsigned mask, T value, Operation apply) {
    meet(mask);
    unsigned left = mask & active_lanes();
    if (left == first_lanes(Lanes) << (lane() & -Lanes)) {
#pragma unroll
        for (unsigned distance = Lanes / 2; distance; distance /= 2)
            value = apply(value, from_lane(value, lane() ^ distance));
        return value;
    }
    T result = from_lane(value, __builtin_ctz(left));
    while (left &= left - 1)
        result = apply(result, from_lane(value, __builtin_ctz(left)));
    return result;
}

// The memory order of __syncwarp. Lanes run in step, so it binds only the compiler.
GFXFORGE_INLINE void order_lanes() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// HIP's counts stale values for wavefronts that have returned.
GFXFORGE_INLINE int count_in_block(bool holds) {
    __shared__ unsigned total;
    meet_block();
    const unsigned here = __builtin_popcountll(__builtin_amdgcn_ballot_w64(holds));
    const bool leads = __lane_id() == unsigned(__builtin_ctzll(__builtin_amdgcn_ballot_w64(true)));
    // Any wavefront may be the only one left, so each of them clears the total.
    if (leads)
        __hip_atomic_exchange(&total, 0, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_WORKGROUP);
    __syncthreads();
    if (leads)
        __hip_atomic_fetch_add(&total, here, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    __syncthreads();
    const unsigned result = total;
    __syncthreads();
    return result;
}

} // namespace gfxforge

GFXFORGE_INLINE unsigned GFXFORGE_OWN(__activemask)() { return gfxforge::active_lanes(); }

GFXFORGE_INLINE void GFXFORGE_OWN(__syncwarp)(unsigned mask = gfxforge::all_lanes) {
    gfxforge::meet(mask);
    gfxforge::order_lanes();
}

GFXFORGE_INLINE void GFXFORGE_OWN(__syncthreads)() {
    gfxforge::meet_block();
    __syncthreads();
}
// The whole block comes to it, so its number does not matter.
GFXFORGE_INLINE void __barrier_sync(unsigned) { GFXFORGE_OWN(__syncthreads)(); }
GFXFORGE_INLINE int GFXFORGE_OWN(__syncthreads_count)(int holds) { return gfxforge::count_in_block(holds); }
GFXFORGE_INLINE int GFXFORGE_OWN(__syncthreads_and)(int holds) { return gfxforge::count_in_block(!holds) == 0; }
GFXFORGE_INLINE int GFXFORGE_OWN(__syncthreads_or)(int holds) { return gfxforge::count_in_block(holds) != 0; }

GFXFORGE_INLINE unsigned GFXFORGE_OWN(__ballot_sync)(unsigned mask, int holds) {
    gfxforge::meet(mask);
    return gfxforge::ballot(holds) & mask;
}
GFXFORGE_INLINE int GFXFORGE_OWN(__any_sync)(unsigned mask, int holds) {
    return GFXFORGE_OWN(__ballot_sync)(mask, holds) != 0;
}
GFXFORGE_INLINE int GFXFORGE_OWN(__all_sync)(unsigned mask, int holds) {
    return GFXFORGE_OWN(__ballot_sync)(mask, !holds) == 0;
}
GFXFORGE_INLINE int GFXFORGE_OWN(__uni_sync)(unsigned mask, int holds) {
    const unsigned agreeing = GFXFORGE_OWN(__ballot_sync)(mask, holds);
    return agreeing == 0 || agreeing == (mask & gfxforge::active_lanes());
}

// The forms without a mask are templates, so that a project that still defines them for itself keeps its own.
template <class = void> GFXFORGE_INLINE unsigned GFXFORGE_OWN(__ballot)(int holds) { return gfxforge::ballot(holds); }
template <class = void> GFXFORGE_INLINE int GFXFORGE_OWN(__any)(int holds) { return gfxforge::ballot(holds) != 0; }
template <class = void> GFXFORGE_INLINE int GFXFORGE_OWN(__all)(int holds) { return gfxforge::ballot(!holds) == 0; }

#define GFXFORGE_SHUFFLE_OF(head, Result, T, name, kind, Operand)                                                      \
    head GFXFORGE_INLINE Result GFXFORGE_OWN(name##_sync)(unsigned mask, GFXFORGE_MAYBE_UNSET T value,                 \
                                                          Operand operand, int width = 32) {                           \
        return gfxforge::shuffle(mask, value, gfxforge::source_within(width, gfxforge::Shuffle::kind, operand));       \
    }
#define GFXFORGE_SHUFFLE(name, kind, Operand)                                                                          \
    GFXFORGE_SHUFFLE_OF(, int, int, name, kind, Operand)                                                               \
    GFXFORGE_SHUFFLE_OF(, unsigned, unsigned, name, kind, Operand)                                                     \
    GFXFORGE_SHUFFLE_OF(, long, long, name, kind, Operand)                                                             \
    GFXFORGE_SHUFFLE_OF(, unsigned long, unsigned long, name, kind, Operand)                                           \
    GFXFORGE_SHUFFLE_OF(, long long, long long, name, kind, Operand)                                                   \
    GFXFORGE_SHUFFLE_OF(, unsigned long long, unsigned long long, name, kind, Operand)                                 \
    GFXFORGE_SHUFFLE_OF(, float, float, name, kind, Operand)                                                           \
    GFXFORGE_SHUFFLE_OF(, double, double, name, kind, Operand)                                                         \
    GFXFORGE_SHUFFLE_OF(template <class T>, typename gfxforge::NarrowFloat<T>::type, T, name, kind, Operand)           \
    template <class T, class... Width>                                                                                 \
    GFXFORGE_INLINE auto GFXFORGE_OWN(name)(GFXFORGE_MAYBE_UNSET T value, Operand operand, Width... width)             \
        -> decltype(GFXFORGE_OWN(name##_sync)(0, value, operand, width...)) {                                          \
        return GFXFORGE_OWN(name##_sync)(0, value, operand, width...);                                                 \
    }
GFXFORGE_SHUFFLE(__shfl, Index, int)
GFXFORGE_SHUFFLE(__shfl_up, Up, unsigned)
GFXFORGE_SHUFFLE(__shfl_down, Down, unsigned)
GFXFORGE_SHUFFLE(__shfl_xor, Xor, int)
#undef GFXFORGE_SHUFFLE
#undef GFXFORGE_SHUFFLE_OF

#define GFXFORGE_MATCH(T, Bits)                                                                                        \
    GFXFORGE_INLINE unsigned GFXFORGE_OWN(__match_any_sync)(unsigned mask, T value) {                                  \
        gfxforge::meet(mask);                                                                                          \
        return gfxforge::lanes_with(mask & gfxforge::active_lanes(), __builtin_bit_cast(Bits, value));                 \
    }                                                                                                                  \
    GFXFORGE_INLINE unsigned GFXFORGE_OWN(__match_all_sync)(unsigned mask, T value, int *all_equal) {                  \
        const unsigned members = mask & gfxforge::active_lanes();                                                      \
        const Bits bits = __builtin_bit_cast(Bits, value);                                                             \
        *all_equal = GFXFORGE_OWN(__all_sync)(mask, bits == gfxforge::from_lane(bits, __builtin_ctz(members)));        \
        return *all_equal ? members : 0;                                                                               \
    }
GFXFORGE_MATCH(int, int)
GFXFORGE_MATCH(unsigned, int)
GFXFORGE_MATCH(float, int)
GFXFORGE_MATCH(long, long)
GFXFORGE_MATCH(unsigned long, long)
GFXFORGE_MATCH(long long, long)
GFXFORGE_MATCH(unsigned long long, long)
GFXFORGE_MATCH(double, long)
#undef GFXFORGE_MATCH

#define GFXFORGE_REDUCE(name, T, result)                                                                               \
    GFXFORGE_INLINE T GFXFORGE_OWN(__reduce_##name##_sync)(unsigned mask, T value) {                                   \
        return gfxforge::reduce_lanes(mask, value, [](T a, T b) -> T { return result; });                              \
    }
GFXFORGE_REDUCE(add, unsigned, a + b)
GFXFORGE_REDUCE(add, int, unsigned(a) + unsigned(b))
GFXFORGE_REDUCE(min, unsigned, a < b ? a : b)
GFXFORGE_REDUCE(min, int, a < b ? a : b)
GFXFORGE_REDUCE(max, unsigned, a < b ? b : a)
GFXFORGE_REDUCE(max, int, a < b ? b : a)
GFXFORGE_REDUCE(and, unsigned, (a & b))
GFXFORGE_REDUCE(or, unsigned, a | b)
GFXFORGE_REDUCE(xor, unsigned, a ^ b)
#undef GFXFORGE_REDUCE
#endif
