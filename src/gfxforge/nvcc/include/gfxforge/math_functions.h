// CUDA's mathematical functions that clang lacks for HIP, or has otherwise. Part of __clang_hip_math.h.
#pragma once
#include "conversions.h"

// Those that CUDA has are not templates, so that they are preferred to std::min after `using namespace std`.
#define GFXFORGE_EXTREMES(head, X, Y, prefix)                                                                          \
    head decltype(X() + Y()) prefix##min(X x, Y y) { return gfxforge::least<decltype(x + y)>(x, y); }                  \
    head decltype(X() + Y()) prefix##max(X x, Y y) { return gfxforge::greatest<decltype(x + y)>(x, y); }
#define GFXFORGE_MIXED(X, Y)                                                                                           \
    GFXFORGE_EXTREMES(GFXFORGE_BOTH inline, X, X, )                                                                    \
    GFXFORGE_EXTREMES(GFXFORGE_BOTH inline, X, Y, )                                                                    \
    GFXFORGE_EXTREMES(GFXFORGE_BOTH inline, Y, X, )                                                                    \
    GFXFORGE_EXTREMES(GFXFORGE_BOTH inline, Y, Y, )

namespace gfxforge {

using ulong = unsigned long;
using llong = long long;
using ullong = unsigned long long;

template <class T> GFXFORGE_BOTH inline T least(T x, T y) {
    if constexpr (std::is_floating_point_v<T>)
        return __builtin_elementwise_minimumnum(x, y);
    return y < x ? y : x;
}
template <class T> GFXFORGE_BOTH inline T greatest(T x, T y) {
    if constexpr (std::is_floating_point_v<T>)
        return __builtin_elementwise_maximumnum(x, y);
    return x < y ? y : x;
}

template <class X, class Y>
using OfTwoTypes =
    std::enable_if_t<std::is_arithmetic_v<X> && std::is_arithmetic_v<Y> && !std::is_same_v<X, Y>, decltype(X() + Y())>;

} // namespace gfxforge

GFXFORGE_MIXED(int, unsigned)
GFXFORGE_MIXED(long, gfxforge::ulong)
GFXFORGE_MIXED(gfxforge::llong, gfxforge::ullong)
GFXFORGE_MIXED(float, double)
GFXFORGE_EXTREMES(GFXFORGE_ANYWHERE, unsigned, unsigned, u)
GFXFORGE_EXTREMES(GFXFORGE_ANYWHERE, gfxforge::llong, gfxforge::llong, ll)
GFXFORGE_EXTREMES(GFXFORGE_ANYWHERE, gfxforge::ullong, gfxforge::ullong, ull)
#undef GFXFORGE_MIXED
#undef GFXFORGE_EXTREMES

// AMD's libraries mix other types too.
template <class X, class Y, class T = gfxforge::OfTwoTypes<X, Y>> GFXFORGE_BOTH inline T min(X x, Y y) {
    return gfxforge::least<T>(x, y);
}
template <class X, class Y, class T = gfxforge::OfTwoTypes<X, Y>> GFXFORGE_BOTH inline T max(X x, Y y) {
    return gfxforge::greatest<T>(x, y);
}

namespace gfxforge {

template <class T> __device__ inline T length(int count, const T *parts, bool reciprocal) {
    double largest = 0, sum = 0;
    for (int index = 0; index < count; ++index)
        largest = __builtin_fmax(largest, __builtin_fabs(parts[index]));
    if (__builtin_isinf(largest))
        return reciprocal ? 0 : largest;
    int exponent;
    __builtin_frexp(largest, &exponent);
    for (int index = 0; index < count; ++index) {
        double part = __builtin_ldexp(parts[index], -exponent);
        sum += part * part;
    }
    sum = __builtin_sqrt(sum);
    return reciprocal ? __builtin_ldexp(1 / sum, -exponent) : __builtin_ldexp(sum, exponent);
}

// Bessel's recurrence, from orders 0 and 1 up to `order`.
__device__ inline double bessel_upward(int order, double x, double before, double value) {
    for (int step = 1; step < order && !__builtin_isinf(value); ++step) {
        double next = 2 * step / x * value - before;
        before = value, value = next;
    }
    return order < 0 ? __builtin_nan("") : order ? value : before;
}

// Above order x the recurrence is stable only downwards. It runs there on ratios, from well above the order.
__device__ inline double bessel_j(int order, double x) {
    if (order < 2 || !(__builtin_fabs(x) < order))
        return bessel_upward(order, x, j0(x), j1(x));
    int anchor = __builtin_fabs(x);
    double ratio = 0, product = 1;
    for (long step = order + 20l + long(8 * cbrt(double(order))); step > anchor; --step) {
        ratio = x / (2 * step - x * ratio);
        product *= step <= order ? ratio : 1;
    }
    return product * bessel_upward(anchor, x, j0(x), j1(x));
}

} // namespace gfxforge

#define GFXFORGE_LIBM(T, f)                                                                                            \
    GFXFORGE_TO_INTEGER(long, l, T, f)                                                                                 \
    GFXFORGE_TO_INTEGER(long long, ll, T, f)                                                                           \
    GFXFORGE_STATIC T norm##f(int count, const T *parts) { return gfxforge::length(count, parts, false); }             \
    GFXFORGE_STATIC T rnorm##f(int count, const T *parts) { return gfxforge::length(count, parts, true); }             \
    GFXFORGE_STATIC T jn##f(int order, T x) { return gfxforge::bessel_j(order, x); }                                   \
    GFXFORGE_STATIC T yn##f(int order, T x) { return gfxforge::bessel_upward(order, x, y0(double(x)), y1(double(x))); }
#define GFXFORGE_TO_INTEGER(Integer, prefix, T, f)                                                                     \
    GFXFORGE_STATIC Integer prefix##rint##f(T x) { return gfxforge::to_integer<Integer, gfxforge::rn>(x); }            \
    GFXFORGE_STATIC Integer prefix##round##f(T x) { return prefix##rint##f(__builtin_round##f(x)); }
// AMD's give zeros of the other sign, NaN for a large negative double in I1, and INT_MAX for the exponent of NaN.
#define GFXFORGE_SPECIAL_CASES(T, f)                                                                                   \
    GFXFORGE_STATIC T sinpi##f(T x) { return x == __builtin_trunc##f(x) ? x * 0 : __hip_sinpi##f(x); }                 \
    GFXFORGE_STATIC T cospi##f(T x) { return __hip_cospi##f(x) + 0; }                                                  \
    GFXFORGE_STATIC void sincospi##f(T x, T *sine, T *cosine) { *sine = sinpi##f(x), *cosine = cospi##f(x); }          \
    GFXFORGE_STATIC T expm1##f(T x) { return x == 0 ? x : __hip_expm1##f(x); }                                         \
    GFXFORGE_STATIC T log1p##f(T x) { return x == 0 ? x : __hip_log1p##f(x); }                                         \
    GFXFORGE_STATIC T normcdfinv##f(T x) { return x == 0.5f ? 0 : __hip_normcdfinv##f(x); }                            \
    GFXFORGE_STATIC T cyl_bessel_i1##f(T x) {                                                                          \
        return __builtin_copysign##f(__hip_cyl_bessel_i1##f(__builtin_fabs##f(x)), x);                                 \
    }                                                                                                                  \
    GFXFORGE_STATIC int ilogb##f(T x) { return x != x ? INT_MIN : __hip_ilogb##f(x); }
#define GFXFORGE_STATIC static __device__ inline
GFXFORGE_LIBM(float, f)
GFXFORGE_LIBM(double, )
GFXFORGE_SPECIAL_CASES(float, f)
GFXFORGE_SPECIAL_CASES(double, )
#undef GFXFORGE_SPECIAL_CASES
#undef GFXFORGE_STATIC
#undef GFXFORGE_TO_INTEGER
#undef GFXFORGE_LIBM

// In a CUDA file the host has these too.
namespace gfxforge {

template <class = void> inline double sin_of_half_turns(double x) {
    double rest = __builtin_remainder(x, 2), size = __builtin_fabs(rest);
    double sine = __builtin_sinl(3.14159265358979323846L * __builtin_fmin(size, 1 - size));
    return __builtin_copysign(sine, sine == 0 ? x : rest);
}

} // namespace gfxforge

#define GFXFORGE_ON_HOST(name, ...)                                                                                    \
    template <class = void> inline double name(double x) { return __VA_ARGS__; }                                       \
    template <class = void> inline float name##f(float x) { return name(double(x)); }
GFXFORGE_ON_HOST(rsqrt, 1 / __builtin_sqrt(x))
GFXFORGE_ON_HOST(rcbrt, 1 / __builtin_cbrt(x))
GFXFORGE_ON_HOST(sinpi, gfxforge::sin_of_half_turns(x))
GFXFORGE_ON_HOST(cospi, gfxforge::sin_of_half_turns(0.5 - __builtin_fabs(__builtin_remainder(x, 2))))
GFXFORGE_ON_HOST(normcdf, __builtin_erfcl(x * -0.70710678118654752440L) / 2)
#undef GFXFORGE_ON_HOST

#ifdef __HIP_DEVICE_COMPILE__
// clang would fuse its own with the division in `1 / sqrt(x)`, and lose the last bit. `enable_if` puts this one first.
__device__ inline double sqrt(double x) __attribute__((enable_if(true, ""))) {
    GFXFORGE_UNFUSED
    return __builtin_sqrt(x);
}
#endif

// Without these a float would be taken as a double.
#define GFXFORGE_OF_A_FLOAT(where, name)                                                                               \
    template <class T, std::enable_if_t<std::is_same_v<T, float>, int> = 0> where inline float name(T x) {             \
        return name##f(x);                                                                                             \
    }
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, rsqrt)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, rcbrt)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, sinpi)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, cospi)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, normcdf)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, exp10)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, j0)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, j1)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, y0)
GFXFORGE_OF_A_FLOAT(GFXFORGE_BOTH, y1)
GFXFORGE_OF_A_FLOAT(__device__, erfinv)
GFXFORGE_OF_A_FLOAT(__device__, erfcinv)
GFXFORGE_OF_A_FLOAT(__device__, erfcx)
GFXFORGE_OF_A_FLOAT(__device__, normcdfinv)
GFXFORGE_OF_A_FLOAT(__device__, cyl_bessel_i0)
GFXFORGE_OF_A_FLOAT(__device__, cyl_bessel_i1)
#undef GFXFORGE_OF_A_FLOAT
GFXFORGE_ANYWHERE void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
GFXFORGE_ON_DEVICE void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }
