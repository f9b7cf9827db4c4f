// Floating-point arithmetic, conversions and the device's math library.
#include "differential.h"

#define SHARED __host__ __device__ inline

using f16x2 = Vector<f16, 2>;
using bf16x2 = Vector<bf16, 2>;
using f32x2 = Vector<f32, 2>;

template <class T> SHARED T fused(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }
template <class T> SHARED T absolute(T a) { return __builtin_elementwise_abs(a); }

// C leaves the sign of min(0, -0) open, and adding zero removes it.
template <class T> SHARED T least(T a, T b) { return __builtin_elementwise_minnum(a, b) + T(0); }
template <class T> SHARED T greatest(T a, T b) { return __builtin_elementwise_maxnum(a, b) + T(0); }

template <class T> SHARED u32 comparisons(T a, T b) {
    return (a < b) | (a <= b) << 1 | (a > b) << 2 | (a >= b) << 3 | (a == b) << 4 | (a != b) << 5 | !(a < -b) << 6 |
           !(absolute(a) >= b) << 7 | __builtin_isunordered(a, b) << 8 | __builtin_islessgreater(a, b) << 9 |
           (a > T(0.5)) << 10 | __builtin_isnan(a) << 11 | __builtin_isinf(b) << 12 | __builtin_isnormal(a) << 13 |
           __builtin_isfpclass(b, 0x50) << 14;
}

template <class T> SHARED Vector<T, 4> roundings(T a) {
    return {__builtin_elementwise_floor(a), __builtin_elementwise_ceil(a), __builtin_elementwise_trunc(a),
            __builtin_elementwise_rint(a)};
}

template <class T> SHARED Vector<T, 8> arithmetic(T a, T b, T c) {
    return {T(a + b),
            T(b - c),
            T(a * b),
            T(-absolute(a) * c),
            T(T(4) - a),
            T(c * T(0.3)),
            a < b ? -c : absolute(c),
            __builtin_elementwise_copysign(a, b)};
}

template <class T> SHARED Vector<T, 4> extremes(T a, T b, T c) {
    return {least(a, b), greatest(b, c), T(__builtin_elementwise_maxnum(__builtin_elementwise_maxnum(a, b), c) + T(0)),
            T(__builtin_elementwise_minnum(__builtin_elementwise_maxnum(a, T(0)), T(1)) + T(0))};
}

// Converting a value that does not fit is undefined.
template <class Integer, class T> SHARED i64 whole(T a, f64 above, f64 below) {
    return a > above && a < below ? Integer(a) : 7;
}
template <class T> SHARED Vector<i64, 4> to_integers(T a) {
    return {whole<i32>(a, -0x1p31, 0x1p31), whole<u32>(a, -1, 0x1p32), whole<i64>(a, -0x1p63, 0x1p63),
            whole<u64>(a, -1, 0x1p64)};
}
template <class T> SHARED Vector<T, 8> from_integers(u64 a) {
    return {T(a), T(i64(a)), T(u32(a)), T(i32(a)), T(u16(a)), T(i16(a)), T(u8(a >> 8)), T(u8(a >> 24))};
}

template <class T> SHARED Vector<T, 2> split(T a) {
    int exponent = 0;
    T mantissa = std::frexp(a, &exponent);
    return {mantissa, T(__builtin_isfinite(a) ? exponent : 0)};
}

// The host has no f16 fma. In long double the result is exact.
f16 fused_f16(f16 a, f16 b, f16 c) { return f16((long double)a * (long double)b + (long double)c); }

#define CHECK_BASICS(T)                                                                                                \
    CHECK(T, arithmetic(a, b, c));                                                                                     \
    CHECK(T, T(a / b));                                                                                                \
    CHECK(T, comparisons(a, b));                                                                                       \
    CHECK(T, extremes(a, b, c));                                                                                       \
    CHECK(T, roundings(a));                                                                                            \
    CHECK(T, to_integers(a));                                                                                          \
    CHECK(T, __builtin_elementwise_sqrt(a))

// The bounds are those of the OpenCL specification, which ROCm's math library keeps.
#define CHECK_LIBRARY(T)                                                                                               \
    CHECK(T, Vector<T, 4>{fused(a, b, c), fused(-a, absolute(b), T(2)), fused(a, T(0.3), c), 1 / a});                  \
    CHECK(T, Vector<T, 2>{std::fmod(a, b), std::round(a)});                                                            \
    CHECK(T, std::ldexp(a, int(least(greatest(b * 30, T(-3000)), T(3000)))));                                          \
    CHECK(T, split(a));                                                                                                \
    CHECK(u64, from_integers<T>(a));                                                                                   \
    CHECK_ON(false, T, 3, Vector<T, 4>{std::exp(a), std::exp2(a), std::log(a), std::log2(a)});                         \
    CHECK_ON(false, T, 4, Vector<T, 2>{std::sin(a), std::cos(a)});                                                     \
    CHECK_ON(false, T, 6, Vector<T, 4>{std::tanh(a), std::atan2(a, b), std::cbrt(a), std::hypot(a, b)});               \
    CHECK_ON(false, T, 16, Vector<T, 2>{std::pow(a, b), std::erf(a)});                                                 \
    CHECK_AS(T, 2, T(rsqrt(a)), T(1 / sqrtl(a)))

// From 2^-32 to 2^32. Division has a shorter way for waves that hold nothing else.
__host__ __device__ f32 moderate(f32 x) {
    u32 bits = __builtin_bit_cast(u32, x);
    return __builtin_bit_cast(f32, (bits & 0x807fffff) | (95 + (bits >> 23 & 63)) << 23);
}

int main() {
    CHECK(f32, moderate(a) / moderate(b));
    CHECK_BASICS(f16);
    CHECK_BASICS(f32);
    CHECK_BASICS(f64);
    CHECK_LIBRARY(f32);
    CHECK_LIBRARY(f64);
    CHECK_ON(true, f32, 0, arithmetic(a, b, c));
    CHECK_ON(true, f64, 0, arithmetic(a, b, c));

    CHECK(f64, f32(a));
    CHECK(f64, f16(a));
    CHECK(f32, f64(a));
    CHECK(f32, f16x2{f16(a), f16(-b)});
    CHECK(f32, bf16x2{bf16(a), bf16(b)});
    CHECK(f16, f32(a));
    CHECK(u32, f16x2{f16(i16(a)), f16(u16(b))});
    CHECK(bf16, bf16x2{bf16(a + b), bf16(a * c)});
    CHECK(bf16, f32(a) < f32(b));

    CHECK_AS(f16, 0, fused(a, b, c), fused_f16(a, b, c));
    CHECK_AS(f16x2, 0, fused(a, -b.yx, c), (f16x2{fused_f16(a.x, -b.y, c.x), fused_f16(a.y, -b.x, c.y)}));
    CHECK(f16x2, a.yx * b);
    CHECK(f16x2, a - f16x2{1, 2});
    CHECK(f16x2, least(a, b.yy));
    CHECK(f16x2, f16x2{f16(a.y + b.x), f16(a.x * c.y)});
    CHECK(f16x2, fused(f32(a.y), -f32(b.x), absolute(f32(c.y))));
    CHECK(f16x2, f16x2{f16(fused(f32(a.x), f32(b.y), 1.5f)), f16(fused(f32(a.y), 0.3f, f32(c.x)))});
    CHECK(f32x2, (a.yx + b) * c.xx - 2);
    CHECK(f32x2, fused(a, -b.yx, c));
    CHECK_ON(true, f32x2, 0, a.yx * b + f32x2{1, 0.25});

    // The hardware's own approximations, on arguments where they are defined.
    CHECK_AS(f32, 2, __builtin_amdgcn_sinf(a > 0.01f && a < 0.24f ? a : 0.25f),
             f32(sin(2 * M_PI * (a > 0.01f && a < 0.24f ? a : 0.25f))));
    CHECK_AS(f32, 2, __builtin_amdgcn_cosf(a > -0.2f && a < 0.2f ? a : 0.5f),
             f32(cos(2 * M_PI * (a > -0.2f && a < 0.2f ? a : 0.5f))));
}
