// Arithmetic that rounds down, up or towards zero. Part of intrinsics.h.
//
// Each rounds to nearest, finds the sign of what that lost, and steps once if it went the wrong way. The sign is exact
// unless the loss itself is too small for a denormal.
#pragma once

#ifndef OCML_BASIC_ROUNDED_OPERATIONS
namespace gfxforge {

enum Rounding { rd, ru, rz };

// `lost` has the sign of the true result less `nearest`.
template <Rounding mode, class T> __device__ inline T directed(T nearest, T lost, bool finite_operands) {
    if (!finite_operands)
        return nearest;
    lost = __builtin_isinf(nearest) ? -nearest : lost;
    bool down = lost < 0 && (mode == rd || (mode == rz && nearest > 0));
    bool up = lost > 0 && (mode == ru || (mode == rz && nearest < 0));
    return down || up ? nextafter(nearest, T(up ? __builtin_inf() : -__builtin_inf())) : nearest;
}

template <Rounding mode, class T> __device__ inline T add(T x, T y) {
#pragma clang fp contract(off)
    T sum = x + y, part = sum - x;
    if (mode == rd && sum == 0)
        return -(-x - y);
    return directed<mode>(sum, (x - (sum - part)) + (y - part), __builtin_isfinite(x) && __builtin_isfinite(y));
}
template <Rounding mode, class T> __device__ inline T mul(T x, T y) {
#pragma clang fp contract(off)
    T product = x * y;
    return directed<mode>(product, fma(x, y, -product), __builtin_isfinite(x) && __builtin_isfinite(y));
}
template <Rounding mode, class T> __device__ inline T div(T x, T y) {
    T quotient = x / y, rest = fma(-quotient, y, x);
    return directed<mode>(quotient, y < 0 ? -rest : rest, __builtin_isfinite(x) && __builtin_isfinite(y) && y != 0);
}
template <Rounding mode, class T> __device__ inline T root(T x) {
    T nearest = sqrt(x);
    return directed<mode>(nearest, fma(-nearest, nearest, x), __builtin_isfinite(x));
}

} // namespace gfxforge

#define GFXFORGE_ARITHMETIC(letter, T, mode)                                                                           \
    GFXFORGE_FALLBACK T __##letter##add_##mode(T x, T y) { return gfxforge::add<gfxforge::mode>(x, y); }               \
    GFXFORGE_FALLBACK T __##letter##sub_##mode(T x, T y) { return gfxforge::add<gfxforge::mode>(x, -y); }              \
    GFXFORGE_FALLBACK T __##letter##mul_##mode(T x, T y) { return gfxforge::mul<gfxforge::mode>(x, y); }               \
    GFXFORGE_FALLBACK T __##letter##div_##mode(T x, T y) { return gfxforge::div<gfxforge::mode>(x, y); }               \
    GFXFORGE_FALLBACK T __##letter##rcp_##mode(T x) { return gfxforge::div<gfxforge::mode>(T(1), x); }                 \
    GFXFORGE_FALLBACK T __##letter##sqrt_##mode(T x) { return gfxforge::root<gfxforge::mode>(x); }
// The device library has the fused forms.
#define GFXFORGE_ROUNDING(mode, ocml)                                                                                  \
    GFXFORGE_ARITHMETIC(f, float, mode)                                                                                \
    GFXFORGE_ARITHMETIC(d, double, mode)                                                                               \
    GFXFORGE_FALLBACK float __fmaf_##mode(float x, float y, float z) { return __ocml_fma_##ocml##_f32(x, y, z); }      \
    GFXFORGE_FALLBACK float __fmaf_ieee_##mode(float x, float y, float z) { return __fmaf_##mode(x, y, z); }           \
    GFXFORGE_FALLBACK double __fma_##mode(double x, double y, double z) { return __ocml_fma_##ocml##_f64(x, y, z); }
GFXFORGE_ROUNDING(rd, rtn)
GFXFORGE_ROUNDING(ru, rtp)
GFXFORGE_ROUNDING(rz, rtz)
#undef GFXFORGE_ROUNDING
#undef GFXFORGE_ARITHMETIC
#endif

GFXFORGE_FALLBACK float __fmaf_ieee_rn(float x, float y, float z) { return fmaf(x, y, z); }
