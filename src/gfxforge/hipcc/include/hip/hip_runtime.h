// HIP, with the shuffles that extensions written for CUDA call and ROCm 7 rejects.
//
// A 32-bit mask is accepted only where the result is the same whether the code takes a warp to have 32 lanes or
// warpSize. Votes, and a broadcast with no width, could silently mix two "warps", so they stay compile errors.
#pragma once
#include_next <hip/hip_runtime.h>

#if defined(__HIP__) && defined(__cplusplus)
#include <type_traits>

namespace c10 {
struct Half;
}

// c10::Half converts to both float and __half, which makes HIP's overloads ambiguous.
#define GFXFORGE_SHUFFLE_HALF(name, Lane)                                                                              \
    template <class T, std::enable_if_t<std::is_same<T, c10::Half>::value, int> = 0>                                   \
    __device__ inline T name(T value, Lane lane, int width = warpSize) {                                               \
        value.x = name(static_cast<unsigned>(value.x), lane, width);                                                   \
        return value;                                                                                                  \
    }
GFXFORGE_SHUFFLE_HALF(__shfl, int)
GFXFORGE_SHUFFLE_HALF(__shfl_up, unsigned)
GFXFORGE_SHUFFLE_HALF(__shfl_down, unsigned)
GFXFORGE_SHUFFLE_HALF(__shfl_xor, int)
#undef GFXFORGE_SHUFFLE_HALF

// The lanes of a wavefront run in step, so the mask has nothing to wait for.
#define GFXFORGE_NARROW_MASK(Mask)                                                                                     \
    template <class T> __device__ inline T __shfl_sync(Mask, T value, int lane, int width) {                           \
        return __shfl(value, lane, width);                                                                             \
    }                                                                                                                  \
    template <class T> __device__ inline T __shfl_up_sync(Mask, T value, unsigned delta, int width = warpSize) {       \
        return __shfl_up(value, delta, width);                                                                         \
    }                                                                                                                  \
    template <class T> __device__ inline T __shfl_down_sync(Mask, T value, unsigned delta, int width = warpSize) {     \
        return __shfl_down(value, delta, width);                                                                       \
    }                                                                                                                  \
    template <class T> __device__ inline T __shfl_xor_sync(Mask, T value, int bits, int width = warpSize) {            \
        return __shfl_xor(value, bits, width);                                                                         \
    }
#ifndef HIP_DISABLE_WARP_SYNC_BUILTINS
GFXFORGE_NARROW_MASK(unsigned)
GFXFORGE_NARROW_MASK(int)
#endif
#undef GFXFORGE_NARROW_MASK
#endif
