// Floating-point arithmetic where the hardware's differs from the host's.
#pragma once

#include "arithmetic.h"

#include <cmath>

namespace gfxisa {

template <class T> struct Format {
    static constexpr int fraction_bits = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
    static constexpr Bits<T> sign = Bits<T>(1) << (width<T> - 1), smallest_normal = Bits<T>(1) << fraction_bits,
                             infinity = sign - smallest_normal, quiet = smallest_normal >> 1;
    static constexpr int bias = (infinity >> fraction_bits) / 2;
};

template <class T> T from_bits(Bits<T> bits) { return std::bit_cast<T>(bits); }
template <class T> Bits<T> magnitude(T x) { return bits_of(x) & (Format<T>::sign - 1); }
template <class T> Bits<T> sign_of(T x) { return bits_of(x) & Format<T>::sign; }
template <class T> i32 biased_exponent(T x) { return magnitude(x) >> Format<T>::fraction_bits; }
template <class T> T power_of_two(int n) {
    return from_bits<T>(Bits<T>(n + Format<T>::bias) << Format<T>::fraction_bits);
}

template <class T> bool is_nan(T x) { return magnitude(x) > Format<T>::infinity; }
template <class T> bool is_finite(T x) { return magnitude(x) < Format<T>::infinity; }
template <class T> bool is_tiny(T x) { return magnitude(x) < Format<T>::smallest_normal; } // denormal or zero
template <class T> bool is_signalling(T x) { return is_nan(x) & !(bits_of(x) & Format<T>::quiet); }
template <class T> T quieted(T x) { return from_bits<T>(bits_of(x) | Format<T>::quiet); }
template <class T> T flushed(T x) { return from_bits<T>(is_tiny(x) ? sign_of(x) : bits_of(x)); }

// An integer that sorts as x does, with -0 below +0.
template <class T> auto rank(T x) {
    using Signed = std::make_signed_t<Bits<T>>;
    return Signed(Signed(bits_of(x)) < 0 ? ~magnitude(x) : magnitude(x));
}

// IEEE 754-2008's minNum and maxNum: a quiet NaN loses to a number, and a signalling one wins.
template <class T> T prefer_number(T a, T b, bool first) {
    Bits<T> result = is_nan(b) | (first & !is_nan(a)) ? bits_of(a) : bits_of(b);
    result = is_signalling(b) ? bits_of(quieted(b)) : result;
    return from_bits<T>(is_signalling(a) ? bits_of(quieted(a)) : result);
}
template <class T> T min_number(T a, T b) { return prefer_number(a, b, rank(a) < rank(b)); }
template <class T> T max_number(T a, T b) { return prefer_number(a, b, rank(a) > rank(b)); }

// IEEE 754-2019's: any NaN wins.
template <class T> T minimum(T a, T b) { return is_nan(a) ? quieted(a) : is_nan(b) ? quieted(b) : min_number(a, b); }
template <class T> T maximum(T a, T b) { return is_nan(a) ? quieted(a) : is_nan(b) ? quieted(b) : max_number(a, b); }

// Rounds toward zero and saturates. NaN gives 0.
template <class Integer, class T> Integer to_integer(T x) {
    constexpr Integer lowest = std::numeric_limits<Integer>::min(), highest = std::numeric_limits<Integer>::max();
    Integer within = Integer((x > T(lowest)) & (x < T(highest)) ? x : T(0));
    return x >= T(highest) ? highest : x <= T(lowest) ? lowest : within;
}

} // namespace gfxisa
