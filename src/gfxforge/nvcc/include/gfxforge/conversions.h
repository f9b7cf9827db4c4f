// Conversions among integers, floats and the narrow formats, in each rounding mode, as NVIDIA's cards make them.
#pragma once
#include "numbers.h"

namespace gfxforge {

template <Rounding mode> GFXFORGE_BOTH inline float whole(float x) {
    return mode == rn   ? __builtin_rintf(x)
           : mode == rz ? __builtin_truncf(x)
           : mode == rd ? __builtin_floorf(x)
                        : __builtin_ceilf(x);
}
template <Rounding mode> GFXFORGE_BOTH inline double whole(double x) {
    return mode == rn   ? __builtin_rint(x)
           : mode == rz ? __builtin_trunc(x)
           : mode == rd ? __builtin_floor(x)
                        : __builtin_ceil(x);
}

template <class Integer> struct Range {
    static constexpr Integer top_bit = Integer(1ull << (8 * sizeof(Integer) - 1));
    static constexpr Integer least = std::is_signed_v<Integer> ? top_bit : 0, most = Integer(~least);
    // One more than `most`, which a float can hold.
    static constexpr float beyond = 2 * float(most / 2 + 1);
};

// It saturates. NaN gives 0, or the top bit alone if either side has 64 bits.
template <class Integer, Rounding mode, class T> GFXFORGE_BOTH inline Integer to_integer(T x) {
    using Limits = Range<Integer>;
    x = whole<mode>(x);
    if (x != x)
        return sizeof(T) == 8 || sizeof(Integer) == 8 ? Limits::top_bit : 0;
    return x <= T(Limits::least) ? Limits::least : x >= T(Limits::beyond) ? Limits::most : Integer(x);
}

// The sign of `x` less `nearest`, or 0 for NaN.
template <class From, class T> GFXFORGE_BOTH inline int loss(From x, T nearest) {
    if constexpr (std::is_integral_v<From>)
        if (nearest >= T(Range<From>::beyond))
            return -1;
    return (x > From(nearest)) - (x < From(nearest));
}

template <class T, Rounding mode, class From> GFXFORGE_BOTH inline T to_float(From x) {
    return mode == rn ? T(x) : directed<mode>(T(x), loss(x, T(x)));
}

// A float whose last bit notes any loss, so that rounding it again to fewer bits is as good as rounding once.
GFXFORGE_BOTH inline float to_odd(float nearest, int lost) {
    return as<float>(as<unsigned>(directed<rz>(nearest, lost)) | (lost != 0));
}

template <class Storage, int e, int m, bool infinite = true> struct Format {
    using Bits = Storage;
    static constexpr int mantissa = m, bias = (1 << (e - 1)) - 1;
    static constexpr unsigned sign = 1u << (e + m), nan = sign - 1, one = bias << m;
    static constexpr unsigned largest = infinite ? nan - (1u << m) : nan - 1;
    static constexpr bool has_infinity = infinite;
};
using F16 = Format<unsigned short, 5, 10>;
using BF16 = Format<unsigned short, 8, 7>;
using E4M3 = Format<unsigned char, 4, 3, false>;
using E5M2 = Format<unsigned char, 5, 2>;

template <class F, Rounding mode = rn, bool satfinite = false, class From>
GFXFORGE_BOTH inline typename F::Bits narrow(From x) {
    if constexpr (!std::is_same_v<From, float>) {
        return narrow<F, mode, satfinite>(to_odd(float(x), loss(x, float(x))));
    } else {
        unsigned bits = as<unsigned>(x), size = bits & 0x7fffffff;
        if constexpr (mode == rn && !satfinite && std::is_same_v<F, BF16>)
            return x != x ? F::nan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#ifdef __HIP_DEVICE_COMPILE__
        if constexpr (mode == rn && !satfinite && std::is_same_v<F, F16>)
            return x != x ? F::nan : as<unsigned short>(_Float16(x));
#endif
        if (x != x)
            return F::nan;
        bool negative = bits >> 31, away = mode == (negative ? rd : ru);
        int stored = size >> 23, exponent = (stored ? stored : 1) - 127 + F::bias;
        int below = exponent < 1 ? 1 - exponent : 0, cut = 23 - F::mantissa + below;
        cut = cut < 25 ? cut : 25;
        unsigned digits = (size & 0x7fffff) | (stored ? 0x800000 : 0), rest = digits & ((1u << cut) - 1);
        unsigned result = ((exponent + below - 1) << F::mantissa) + (digits >> cut);
        result += mode == rn ? rest + (result & 1) > 1u << (cut - 1) : away && rest;
        if (result > F::largest)
            result = F::largest + (!satfinite && (mode == rn || away || stored == 255));
        return result | (negative ? F::sign : 0);
    }
}

template <class F> GFXFORGE_BOTH inline float widen(typename F::Bits bits) {
    if constexpr (std::is_same_v<F, BF16>)
        return as<float>(unsigned(bits) << 16);
#ifdef __HIP_DEVICE_COMPILE__
    if constexpr (std::is_same_v<F, F16>)
        return as<_Float16>(bits);
#endif
    unsigned size = bits & F::nan, sign = bits & F::sign ? 0x80000000 : 0;
    if (size > F::largest)
        return as<float>(F::has_infinity && size == F::largest + 1 ? sign | 0x7f800000 : 0x7fffffff);
    if (size >> F::mantissa)
        return as<float>(sign | ((size << (23 - F::mantissa)) + ((127 - F::bias) << 23)));
    return as<float>(sign | as<unsigned>(__builtin_ldexpf(size, 1 - F::bias - F::mantissa)));
}

} // namespace gfxforge
