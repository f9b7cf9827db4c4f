// Arithmetic in each rounding mode. It rounds to nearest, finds the exact sign of what that lost, and steps if need be.
#pragma once
#include "conversions.h"

namespace gfxforge::rounded {

#define GFXFORGE_LIBM(T, f)                                                                                            \
    GFXFORGE_BOTH inline T fused(T x, T y, T z) { return __builtin_fma##f(x, y, z); }                                  \
    GFXFORGE_BOTH inline T root(T x) { return __builtin_sqrt##f(x); }                                                  \
    GFXFORGE_BOTH inline T size(T x) { return __builtin_fabs##f(x); }                                                  \
    GFXFORGE_BOTH inline T scaled(T x, int exponent) { return __builtin_ldexp##f(x, exponent); }                       \
    GFXFORGE_BOTH inline T fraction(T x, int &exponent) { return __builtin_frexp##f(x, &exponent); }
GFXFORGE_LIBM(float, f)
GFXFORGE_LIBM(double, )
#undef GFXFORGE_LIBM

template <class T> GFXFORGE_BOTH inline bool ordinary(T x) { return __builtin_isfinite(x) && x != 0; }

// Zero for a denormal under `--ftz=true`, where only arithmetic flushes and a step in the bits does not.
template <class T> GFXFORGE_BOTH inline T flushed(T x) {
#ifdef __HIP_DEVICE_COMPILE__
    return __builtin_elementwise_canonicalize(x);
#else
    return x;
#endif
}

// Replaces `x` by the rounded sum, and `y` by what that lost.
template <class T> GFXFORGE_BOTH inline void exact_sum(T &x, T &y) {
    GFXFORGE_UNFUSED
    T sum = x + y;
    y = size(x) > size(y) ? y - (sum - x) : x - (sum - y);
    x = sum;
}

template <Rounding mode, class T> GFXFORGE_BOTH inline T add(T x, T y) {
    GFXFORGE_UNFUSED
    if (mode == rn || !__builtin_isfinite(x) || !__builtin_isfinite(y))
        return canonical(x + y);
    // An exact zero is negative when rounding down, unless both terms are positive zeros.
    if (mode == rd && x == -y)
        return as<T>(BitsOf<T>((as<BitsOf<T>>(flushed(x)) | as<BitsOf<T>>(flushed(y))) != 0) << (8 * sizeof(T) - 1));
    exact_sum(x, y);
    return directed<mode>(x, y);
}

template <Rounding mode, class T> GFXFORGE_BOTH inline T sub(T x, T y) { return add<mode>(x, -y); }

// From here on the loss is found with operands scaled to about 1, where it cannot underflow.
template <Rounding mode, class T> GFXFORGE_BOTH inline T mul(T x, T y) {
    GFXFORGE_UNFUSED
    T nearest = x * y;
    if (mode == rn || !ordinary(x) || !ordinary(y))
        return canonical(nearest);
    int ex, ey;
    x = fraction(x, ex), y = fraction(y, ey);
    return flushed(directed<mode>(nearest, fused(x, y, -scaled(nearest, -ex - ey))));
}

template <Rounding mode, class T> GFXFORGE_BOTH inline T div(T x, T y) {
    GFXFORGE_UNFUSED
    T nearest = x / y;
    if (mode == rn || !ordinary(x) || !ordinary(y))
        return canonical(nearest);
    int ex, ey;
    x = fraction(x, ex), y = fraction(y, ey);
    T rest = fused(-scaled(nearest, ey - ex), y, x);
    return flushed(directed<mode>(nearest, y < 0 ? -rest : rest));
}

template <Rounding mode, class T> GFXFORGE_BOTH inline T sqrt(T x) {
    T nearest = root(x);
#ifdef __HIP_DEVICE_COMPILE__
    // Or clang takes the root's own NaN for the canonical one, and makes an approximation of `1 / root`.
    asm("" : "+v"(nearest));
#endif
    if (mode == rn || !ordinary(x) || x < 0)
        return canonical(nearest);
    int exponent;
    T part = fraction(nearest, exponent);
    return directed<mode>(nearest, fused(-part, part, scaled(x, -2 * exponent)));
}

template <Rounding mode, class T> GFXFORGE_BOTH inline T fma(T x, T y, T z) {
    GFXFORGE_UNFUSED
    T nearest = fused(x, y, z);
    if (mode == rn || !__builtin_isfinite(x) || !__builtin_isfinite(y) || !__builtin_isfinite(z))
        return canonical(nearest);
    if (x == 0 || y == 0)
        return add<mode>(x * y, z);
    // Further apart than this, the smaller term matters by its sign alone.
    constexpr int far = sizeof(T) == 4 ? 60 : 120;
    int ex, ey, ez;
    x = fraction(x, ex), y = fraction(y, ey), z = fraction(z, ez);
    int apart = z == 0 ? 0 : ez - ex - ey;
    if (apart > far || __builtin_isinf(nearest))
        return directed<mode>(nearest, apart > far ? x * y : -nearest);
    // These sum to the loss. Made not to overlap, the last that is not zero has its sign.
    T terms[] = {fused(x, y, -(x * y)), x * y, scaled(z, apart < -far ? -far : apart), -scaled(nearest, -ex - ey)};
    for (int next = 2; next < 4; ++next)
        for (int index = 0; index < next; ++index)
            exact_sum(terms[next], terms[index]);
    T lost = terms[3] != 0 ? terms[3] : terms[2] != 0 ? terms[2] : terms[1] != 0 ? terms[1] : terms[0];
    return mode == rd && nearest == 0 && lost == 0 ? T(-0.0) : flushed(directed<mode>(nearest, lost));
}

// In double precision the root is far enough from every tie of single precision.
GFXFORGE_ANYWHERE float rsqrt(float x) {
    GFXFORGE_UNFUSED
    return canonical(float(1 / root(double(x))));
}

} // namespace gfxforge::rounded
