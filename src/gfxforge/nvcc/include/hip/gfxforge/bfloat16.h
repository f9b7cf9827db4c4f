// What <cuda_bf16.h> has and HIP lacks.
#pragma once
#include "intrinsics.h"
#include <hip/hip_bf16.h>
#include <limits>

#define GFXFORGE_ANYWHERE template <class = void> __host__ __device__ inline
GFXFORGE_ANYWHERE __hip_bfloat16 __float2bfloat16_rn(float x) { return __float2bfloat16(x); }
GFXFORGE_ANYWHERE __hip_bfloat162 make_bfloat162(__hip_bfloat16 x, __hip_bfloat16 y) { return {x, y}; }
GFXFORGE_ANYWHERE __hip_bfloat162 __floats2bfloat162_rn(float x, float y) {
    return {__float2bfloat16(x), __float2bfloat16(y)};
}
GFXFORGE_ANYWHERE __hip_bfloat162 __float2bfloat162_rn(float x) { return __floats2bfloat162_rn(x, x); }
#undef GFXFORGE_ANYWHERE

namespace gfxforge {

// A bfloat16 is the upper half of a float, so cutting rounds towards zero.
__device__ inline __hip_bfloat16 cut(float x, bool away) {
    unsigned bits = __float_as_uint(x);
    return x != x ? __float2bfloat16(x) : __ushort_as_bfloat16((bits >> 16) + (away && bits << 16));
}

// CUDA's conversions saturate, and give 0 for NaN.
template <class Integer> __device__ inline Integer to_integer(float whole) {
    using Limits = std::numeric_limits<Integer>;
    if (whole != whole)
        return 0;
    return whole <= float(Limits::min()) ? Limits::min() : whole >= float(Limits::max()) ? Limits::max() : Integer(whole);
}

// Rounds to a float whose last bit notes any loss, so that rounding again to fewer bits is exact.
template <class Integer> __device__ inline float to_odd(Integer x) {
    unsigned long long size = x < 0 ? 0 - static_cast<unsigned long long>(x) : x;
    int excess = max(40 - __clzll(size), 0);
    float result = ldexpf(unsigned(size >> excess) | (size >> excess << excess != size), excess);
    return x < 0 ? -result : result;
}

} // namespace gfxforge

GFXFORGE_FALLBACK __hip_bfloat16 __float2bfloat16_rz(float x) { return gfxforge::cut(x, false); }
GFXFORGE_FALLBACK __hip_bfloat16 __float2bfloat16_rd(float x) { return gfxforge::cut(x, x < 0); }
GFXFORGE_FALLBACK __hip_bfloat16 __float2bfloat16_ru(float x) { return gfxforge::cut(x, x > 0); }

#define GFXFORGE_CONVERSION(name, Integer, mode, round)                                                                \
    GFXFORGE_FALLBACK Integer __bfloat162##name##_##mode(__hip_bfloat16 x) {                                           \
        return gfxforge::to_integer<Integer>(round(__bfloat162float(x)));                                              \
    }                                                                                                                  \
    GFXFORGE_FALLBACK __hip_bfloat16 __##name##2bfloat16_##mode(Integer x) {                                           \
        return __float2bfloat16_##mode(gfxforge::to_odd(x));                                                           \
    }
#define GFXFORGE_CONVERSIONS(name, Integer)                                                                            \
    GFXFORGE_CONVERSION(name, Integer, rn, rintf)                                                                      \
    GFXFORGE_CONVERSION(name, Integer, rz, truncf)                                                                     \
    GFXFORGE_CONVERSION(name, Integer, rd, floorf)                                                                     \
    GFXFORGE_CONVERSION(name, Integer, ru, ceilf)
GFXFORGE_CONVERSIONS(char, signed char)
GFXFORGE_CONVERSIONS(uchar, unsigned char)
GFXFORGE_CONVERSIONS(short, short)
GFXFORGE_CONVERSIONS(ushort, unsigned short)
GFXFORGE_CONVERSIONS(int, int)
GFXFORGE_CONVERSIONS(uint, unsigned)
GFXFORGE_CONVERSIONS(ll, long long)
GFXFORGE_CONVERSIONS(ull, unsigned long long)
#undef GFXFORGE_CONVERSIONS
#undef GFXFORGE_CONVERSION

#define GFXFORGE_ONE __hip_bfloat16
#define GFXFORGE_TWO __hip_bfloat162
#define GFXFORGE_WIDEN __bfloat162float
#define GFXFORGE_NARROW __float2bfloat16
#include "narrow.h"
