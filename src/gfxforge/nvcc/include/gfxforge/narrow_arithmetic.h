// Arithmetic on half, bfloat16 and pairs of them. The functions of CUDA's headers are each a call of one of these.
#pragma once
#include "conversions.h"

struct __half;
struct __hip_bfloat16;

namespace gfxforge::narrowed {

template <class T> constexpr bool is_pair = sizeof(T) == 4;
template <class T> using FormatOf = std::conditional_t<std::is_same_v<T, __half>, F16, BF16>;

template <class T> GFXFORGE_BOTH constexpr unsigned short bits(T x) { return as<unsigned short>(x); }
template <class T> GFXFORGE_BOTH constexpr T of_bits(unsigned short bits) { return as<T>(bits); }
template <class T> GFXFORGE_BOTH inline float value(T x) { return widen<FormatOf<T>>(bits(x)); }
template <class T, Rounding mode = rn, class From> GFXFORGE_BOTH inline T of(From x) {
    return of_bits<T>(narrow<FormatOf<T>, mode>(x));
}

// The type in which the card computes with a T, or void if it computes in single precision.
template <class T, class = void> struct Native {
    using type = void;
};
#ifdef __HIP_DEVICE_COMPILE__
template <> struct Native<__half> {
    using type = _Float16;
};
template <class T> struct Native<T, std::enable_if_t<std::is_same_v<decltype(T::x), __half>>> {
    using type = _Float16 __attribute__((ext_vector_type(2)));
};
#endif

// Single precision has over twice the digits, so for these rounding twice is as good as rounding once.
#define GFXFORGE_OPERATION(name, op, pragma)                                                                           \
    template <class T> GFXFORGE_BOTH inline T name(T x, T y) {                                                         \
        pragma using Type = typename Native<T>::type;                                                                  \
        if constexpr (!std::is_void_v<Type>)                                                                           \
            return as<T>(Type(as<Type>(x) op as<Type>(y)));                                                            \
        else if constexpr (is_pair<T>)                                                                                 \
            return {name(x.x, y.x), name(x.y, y.y)};                                                                   \
        else                                                                                                           \
            return of<T>(value(x) op value(y));                                                                        \
    }
GFXFORGE_OPERATION(add, +, )
GFXFORGE_OPERATION(sub, -, )
GFXFORGE_OPERATION(mul, *, )
GFXFORGE_OPERATION(add_rn, +, GFXFORGE_UNFUSED)
GFXFORGE_OPERATION(sub_rn, -, GFXFORGE_UNFUSED)
GFXFORGE_OPERATION(mul_rn, *, GFXFORGE_UNFUSED)
GFXFORGE_OPERATION(div, /, GFXFORGE_UNFUSED)
#undef GFXFORGE_OPERATION

template <class T> GFXFORGE_BOTH inline T fma(T x, T y, T z) {
    GFXFORGE_UNFUSED
    using Type = typename Native<T>::type;
    if constexpr (!std::is_void_v<Type>) {
#ifdef __HIP_DEVICE_COMPILE__
        return as<T>(__builtin_elementwise_fma(as<Type>(x), as<Type>(y), as<Type>(z)));
#endif
    } else if constexpr (is_pair<T>) {
        return {narrowed::fma(x.x, y.x, z.x), narrowed::fma(x.y, y.y, z.y)};
    } else {
        // Here it is not. The larger term less the sum is exact, and the smaller added to that is the loss.
        float a = value(x), b = value(y), c = value(z), sum = __builtin_fmaf(a, b, c);
        float lost = __builtin_fabsf(a * b) > __builtin_fabsf(c) ? __builtin_fmaf(a, b, -sum) + c
                                                                 : __builtin_fmaf(a, b, c - sum);
        return of<T>(to_odd(sum, (lost > 0) - (lost < 0)));
    }
}

template <class T> GFXFORGE_BOTH constexpr bool is_nan(T x) { return (bits(x) & 0x7fff) > FormatOf<T>::largest + 1; }
template <class T> GFXFORGE_BOTH inline T truth(bool x) { return of_bits<T>(x ? FormatOf<T>::one : 0); }

template <class T> GFXFORGE_BOTH inline T saturated(T x) {
    return value(x) >= 1 ? truth<T>(true) : value(x) > 0 ? x : truth<T>(false);
}
template <class T> GFXFORGE_BOTH inline T relu(T x) {
    return of_bits<T>(is_nan(x) ? 0x7fff : bits(x) >> 15 ? 0 : bits(x));
}

// By their bits, in which order -0 is less than +0.
template <bool greatest, bool nan_wins, class T> GFXFORGE_BOTH inline T extreme(T x, T y) {
    if (nan_wins ? is_nan(x) || is_nan(y) : is_nan(x) && is_nan(y))
        return of_bits<T>(0x7fff);
    short a = bits(x), b = bits(y);
    bool greater = (a & b) < 0 ? a < b : a > b;
    return is_nan(y) || (!is_nan(x) && greater == greatest) ? x : y;
}

#ifdef __HIP__
template <class T> __attribute__((device)) inline T atomic_add(T *address, T term) {
    using Word = std::conditional_t<is_pair<T>, unsigned, unsigned short>;
    typedef Word __attribute__((may_alias)) Aliasing;
    auto *word = reinterpret_cast<Aliasing *>(address);
    Word seen = __hip_atomic_load(word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    while (!__hip_atomic_compare_exchange_weak(word, &seen, as<Word>(add_rn(as<T>(seen), term)), __ATOMIC_RELAXED,
                                               __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {
    }
    return as<T>(seen);
}
#endif

} // namespace gfxforge::narrowed
