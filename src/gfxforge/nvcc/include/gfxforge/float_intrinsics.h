// CUDA's intrinsics of single and double precision, and its conversions. Part of intrinsics.h.
#pragma once
#include "rounding.h"

#define GFXFORGE_ARITHMETIC(T, letter, fused, mode)                                                                    \
    GFXFORGE_OPERATION(T, __##letter##add_##mode(T x, T y), add<gfxforge::mode>(x, y))                                 \
    GFXFORGE_OPERATION(T, __##letter##sub_##mode(T x, T y), sub<gfxforge::mode>(x, y))                                 \
    GFXFORGE_OPERATION(T, __##letter##mul_##mode(T x, T y), mul<gfxforge::mode>(x, y))                                 \
    GFXFORGE_OPERATION(T, __##letter##div_##mode(T x, T y), div<gfxforge::mode>(x, y))                                 \
    GFXFORGE_OPERATION(T, __##letter##rcp_##mode(T x), div<gfxforge::mode>(T(1), x))                                   \
    GFXFORGE_OPERATION(T, __##letter##sqrt_##mode(T x), sqrt<gfxforge::mode>(x))                                       \
    GFXFORGE_OPERATION(T, fused##_##mode(T x, T y, T z), fma<gfxforge::mode>(x, y, z))
#define GFXFORGE_OPERATION(T, head, ...)                                                                               \
    GFXFORGE_ON_DEVICE T GFXFORGE_OWN(head) { return gfxforge::rounded::__VA_ARGS__; }
// HIP's conversions from integers, and from double to float, are CUDA's. Those to integers do not saturate.
#define GFXFORGE_TO_INTEGER(name, Integer, mode)                                                                       \
    GFXFORGE_ON_DEVICE Integer GFXFORGE_OWN(__float2##name##_##mode)(float x) {                                        \
        return gfxforge::to_integer<Integer, gfxforge::mode>(x);                                                       \
    }                                                                                                                  \
    GFXFORGE_ON_DEVICE Integer GFXFORGE_OWN(__double2##name##_##mode)(double x) {                                      \
        return gfxforge::to_integer<Integer, gfxforge::mode>(x);                                                       \
    }
#define GFXFORGE_MODE(mode)                                                                                            \
    GFXFORGE_ARITHMETIC(float, f, __fmaf, mode)                                                                        \
    GFXFORGE_ARITHMETIC(double, d, __fma, mode)                                                                        \
    GFXFORGE_OPERATION(float, __fmaf_ieee_##mode(float x, float y, float z), ieee_fma<gfxforge::mode>(x, y, z))        \
    GFXFORGE_TO_INTEGER(int, int, mode)                                                                                \
    GFXFORGE_TO_INTEGER(uint, unsigned, mode)                                                                          \
    GFXFORGE_TO_INTEGER(ll, long long, mode)                                                                           \
    GFXFORGE_TO_INTEGER(ull, unsigned long long, mode)

namespace gfxforge::rounded {

// Through double precision and integers, whose denormals `--ftz=true` leaves alone.
template <Rounding mode> __device__ inline float ieee_fma(float x, float y, float z) {
    auto wide = [](float value) {
        unsigned bits = as<unsigned>(value);
        return bits & 0x7f800000 ? double(value) : (bits & 0x7fffff) * (bits >> 31 ? -0x1p-149 : 0x1p-149);
    };
    double product = wide(x) * wide(y), sum = product, lost = wide(z);
    exact_sum(sum, lost);
    if (!ordinary(sum))
        return canonical(float(add<mode>(product, wide(z))));
    sum = as<double>(as<unsigned long long>(directed<rz>(sum, lost)) | (lost != 0));
    if (size(sum) >= 0x1p-126)
        return to_float<float, mode>(sum);
    return as<float>(unsigned(size(whole<mode>(sum * 0x1p149))) | unsigned(sum < 0) << 31);
}

} // namespace gfxforge::rounded

GFXFORGE_MODE(rn)
GFXFORGE_MODE(rz)
GFXFORGE_MODE(rd)
GFXFORGE_MODE(ru)
GFXFORGE_OPERATION(float, __frsqrt_rn(float x), rsqrt(x))
#undef GFXFORGE_MODE
#undef GFXFORGE_TO_INTEGER
#undef GFXFORGE_OPERATION
#undef GFXFORGE_ARITHMETIC

GFXFORGE_ON_DEVICE float GFXFORGE_OWN(__saturatef)(float x) { return x > 0 ? __builtin_fminf(x, 1) : 0; }

// HIP's lose denormals, and have other special cases.
GFXFORGE_ON_DEVICE float GFXFORGE_OWN(__expf)(float x) { return __builtin_exp2f(x * 0x1.715476p+0f); }
GFXFORGE_ON_DEVICE float GFXFORGE_OWN(__exp10f)(float x) { return __builtin_exp2f(x * 0x1.a934f0p+1f); }
GFXFORGE_ON_DEVICE float GFXFORGE_OWN(__log2f)(float x) { return __builtin_log2f(x); }
GFXFORGE_ON_DEVICE float GFXFORGE_OWN(__powf)(float x, float y) { return __builtin_exp2f(y * __builtin_log2f(x)); }
GFXFORGE_ON_DEVICE float GFXFORGE_OWN(__fdividef)(float x, float y) {
    // The reciprocal takes and gives no denormal, so a divisor above 2^126 gives 0, as CUDA says.
    float scale = __builtin_fabsf(y) < 0x1p-126f ? 0x1p24f : 1;
    return x * scale * __builtin_amdgcn_rcpf(y * scale);
}
GFXFORGE_ON_DEVICE float __tanhf(float x) { return tanhf(x); }
GFXFORGE_ON_DEVICE double fdivide(double x, double y) { return x / y; }
