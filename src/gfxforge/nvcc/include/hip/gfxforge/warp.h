// CUDA's warp functions, for code that knows only CUDA. The translation gives them these names.
//
// The includer says how many lanes the code takes a warp to have (GFXFORGE_WARP_LANES), and whether that is certain.
// The lanes of a wavefront run in step, so a mask has nothing to wait for.
#pragma once
#include "lanes.h"

namespace gfxforge {

template <class> constexpr bool warp_is_certain = GFXFORGE_WARP_IS_CERTAIN;
template <class> constexpr bool warp_is_half = GFXFORGE_WARP_IS_HALF;

#define GFXFORGE_NEEDS(condition)                                                                                      \
    static_assert(condition, "this code uses warpSize, which is 64 on Instinct GPUs, and also takes a warp to have "   \
                             "32 lanes. Use 32 throughout, or 64-bit masks under #ifdef USE_ROCM.")

// This lane's warp's share of a mask over the wavefront.
__device__ inline unsigned own_half(unsigned long long lanes) { return lanes >> (__lane_id() & 32); }

template <class Mask, class T, class Operation> __device__ inline T reduce_lanes(Mask mask, T value, Operation apply) {
    GFXFORGE_NEEDS(warp_is_half<Mask>);
    unsigned left = mask & own_half(__ballot(1));
    T result = from_lane(value, __ffs(left) - 1, 32);
    while (left &= left - 1)
        result = apply(result, from_lane(value, __ffs(left) - 1, 32));
    return result;
}

} // namespace gfxforge

template <class Mask, class T> __device__ inline T __cuda_shfl_sync(Mask, T value, int lane, int width) {
    return gfxforge::from_lane(value, lane, width);
}
template <class Mask, class T> __device__ inline T __cuda_shfl_sync(Mask, T value, int lane) {
    GFXFORGE_NEEDS(gfxforge::warp_is_certain<Mask> || sizeof(Mask) == 8);
    return gfxforge::from_lane(value, lane, GFXFORGE_WARP_LANES);
}

#define GFXFORGE_SHUFFLE(direction, Distance)                                                                          \
    template <class Mask, class T>                                                                                     \
    __device__ inline T __cuda_shfl_##direction##_sync(Mask, T value, Distance by, int width = GFXFORGE_WARP_LANES) {  \
        return gfxforge::by_words(value, [=](unsigned word) { return __shfl_##direction(word, by, width); });          \
    }
GFXFORGE_SHUFFLE(up, unsigned)
GFXFORGE_SHUFFLE(down, unsigned)
GFXFORGE_SHUFFLE(xor, int)
#undef GFXFORGE_SHUFFLE

__device__ inline void __cuda_syncwarp(unsigned long long = 0) { __syncwarp(); }

#if GFXFORGE_WARP_IS_HALF
__device__ inline unsigned __cuda_activemask() { return gfxforge::own_half(__ballot(1)); }
__device__ inline unsigned __cuda_ballot_sync(unsigned mask, int holds) {
    return gfxforge::own_half(__ballot(holds)) & mask;
}
__device__ inline int __cuda_any_sync(unsigned mask, int holds) { return __cuda_ballot_sync(mask, holds) != 0; }
#else
__device__ inline unsigned long long __cuda_activemask() { return __ballot(1); }
template <class Mask> __device__ inline unsigned long long __cuda_ballot_sync(Mask mask, int holds) {
    GFXFORGE_NEEDS(gfxforge::warp_is_half<Mask>);
    return __ballot(holds) & mask;
}
template <class Mask> __device__ inline int __cuda_any_sync(Mask mask, int holds) {
    GFXFORGE_NEEDS(gfxforge::warp_is_certain<Mask> || sizeof(Mask) == 8);
    return sizeof(Mask) == 8 ? (__ballot(holds) & mask) != 0 : __any(holds);
}
#endif

template <class Mask> __device__ inline int __cuda_all_sync(Mask mask, int holds) {
    return !__cuda_any_sync(mask, !holds);
}
template <class Mask> __device__ inline int __cuda_uni_sync(Mask mask, int holds) {
    return __cuda_all_sync(mask, holds) | __cuda_all_sync(mask, !holds);
}

template <class Mask, class T> __device__ inline unsigned __cuda_match_any_sync(Mask mask, T value) {
    GFXFORGE_NEEDS(gfxforge::warp_is_half<Mask>);
    return gfxforge::own_half(gfxforge::lanes_with(value)) & mask;
}
template <class Mask, class T> __device__ inline unsigned __cuda_match_all_sync(Mask mask, T value, int *all) {
    unsigned present = mask & __cuda_activemask();
    *all = __cuda_match_any_sync(mask, value) == present;
    return *all ? mask : 0;
}

#define GFXFORGE_REDUCE(name, result)                                                                                  \
    template <class Mask, class T> __device__ inline T __cuda_reduce_##name##_sync(Mask mask, T value) {               \
        return gfxforge::reduce_lanes(mask, value, [](T left, T right) -> T { return result; });                       \
    }
GFXFORGE_REDUCE(add, left + right)
GFXFORGE_REDUCE(min, left < right ? left : right)
GFXFORGE_REDUCE(max, left < right ? right : left)
GFXFORGE_REDUCE(and, left &right)
GFXFORGE_REDUCE(or, left | right)
GFXFORGE_REDUCE(xor, left ^ right)
#undef GFXFORGE_REDUCE
#undef GFXFORGE_NEEDS
