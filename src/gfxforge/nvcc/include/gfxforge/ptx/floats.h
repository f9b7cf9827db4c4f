// PTX's floating-point instructions, comparisons and conversions.
#pragma once
#include "../narrow_arithmetic.h"
#include "../rounding.h"
#include "types.h"

namespace gfxforge::ptx {

template <Modifier mode>
constexpr Rounding rounding = mode == dot_rz || mode == dot_rzi   ? rz
                              : mode == dot_rm || mode == dot_rmi ? rd
                              : mode == dot_rp || mode == dot_rpi ? ru
                                                                  : rn;

// As a type that C++ computes with.
template <class T> GFXFORGE_INLINE T number(T a) { return a; }
template <class F> GFXFORGE_INLINE f32 number(Narrow<F> a) { return widen<F>(a.bits); }

template <class To, Modifier mode = dot_rn, bool satfinite = false, class From> GFXFORGE_INLINE To convert(From a) {
    if constexpr (std::is_integral_v<To>)
        return to_integer<To, rounding<mode>>(number(a));
    else if constexpr (std::is_same_v<To, From>)
        return a;
    else if constexpr (std::is_floating_point_v<To>)
        return to_float<To, rounding<mode>>(number(a));
    else
        return {narrow<typename To::Format, rounding<mode>, satfinite>(number(a))};
}
template <class To, Modifier mode, bool satfinite, class From> GFXFORGE_INLINE To convert_two(From low, From high) {
    return {convert<typename To::Half, mode, satfinite>(low), convert<typename To::Half, mode, satfinite>(high)};
}
template <Modifier mode, class T> GFXFORGE_INLINE T whole(T a) { return canonical(gfxforge::whole<rounding<mode>>(a)); }

template <Modifier mode> GFXFORGE_INLINE tf32 to_tf32(f32 a) {
    const u32 bits = as<u32>(a), half = mode == dot_rna ? 0x1000 : mode == dot_rn ? 0xfff + (bits >> 13 & 1) : 0;
    return {(a == a ? bits + half : mode == dot_rna ? bits : 0x7fffffff) & ~0x1fffu};
}

template <class T> constexpr Unsigned<sizeof(T)> sign_of = Unsigned<sizeof(T)>(1) << (width<T> - 1);
template <class T> GFXFORGE_INLINE Unsigned<sizeof(T)> bits_of(T a) { return as<Unsigned<sizeof(T)>>(a); }
template <class T> GFXFORGE_INLINE T with_bits(u64 bits) { return from_register<T>(bits); }
template <class T> GFXFORGE_INLINE bool is_nan(T a) { return number(a) != number(a); }
template <class T> GFXFORGE_INLINE T not_a_number() { return with_bits<T>(sign_of<T> - 1); }

template <class T> GFXFORGE_INLINE T magnitude(T a) { return with_bits<T>(bits_of(a) & (sign_of<T> - 1)); }

template <class T>
constexpr u64 least_normal = 1ull << (sizeof(T) == 8           ? 52
                                      : sizeof(T) == 4         ? 23
                                      : std::is_same_v<T, f16> ? 10
                                                               : 7);
template <class T> GFXFORGE_INLINE T flushed(T a) {
    return bits_of(magnitude(a)) < least_normal<T> ? with_bits<T>(bits_of(a) & sign_of<T>) : a;
}
// With .ftz a result is rounded as if exponents had no limit, and then flushed. So what reaches the least normal number
// only by a denormal's coarser rounding is zero. `scaled` gives the result times its argument.
template <bool ftz, class Scaled> GFXFORGE_INLINE auto unless_tiny(Scaled scaled) {
    const auto result = scaled(1);
    using T = decltype(scaled(1));
    if constexpr (ftz)
        if (__builtin_expect(bits_of(magnitude(result)) == least_normal<T>, false))
            if (bits_of(magnitude(scaled(2))) < 2 * least_normal<T>)
                return with_bits<T>(bits_of(result) & sign_of<T>);
    return result;
}
template <class T> GFXFORGE_INLINE T times(int scale, T a) { return scale == 1 ? a : convert<T>(number(a) * scale); }
template <class T> GFXFORGE_INLINE T saturated(T a) {
    return number(a) > 1 ? convert<T>(1.f) : number(a) > 0 ? a : T{};
}
template <class T> GFXFORGE_INLINE T rectified(T a) { return bits_of(a) & sign_of<T> && !is_nan(a) ? T{} : a; }
template <class T> GFXFORGE_INLINE Pair<T> flushed(Pair<T> a) { return {flushed(a.low), flushed(a.high)}; }
template <class T> GFXFORGE_INLINE Pair<T> saturated(Pair<T> a) { return {saturated(a.low), saturated(a.high)}; }
template <class T> GFXFORGE_INLINE Pair<T> rectified(Pair<T> a) { return {rectified(a.low), rectified(a.high)}; }

// Single precision has more than twice a narrow format's digits, so rounding twice does no harm to these.
template <Modifier mode, class T> GFXFORGE_INLINE T float_add(T a, T b) {
    return convert<T>(rounded::add<rounding<mode>>(number(a), number(b)));
}
template <Modifier mode, class T> GFXFORGE_INLINE T float_sub(T a, T b) {
    return convert<T>(rounded::sub<rounding<mode>>(number(a), number(b)));
}
template <Modifier mode, bool ftz = false, class T> GFXFORGE_INLINE T float_mul(T a, T b) {
    return unless_tiny<ftz>(
        [&](int scale) { return convert<T>(rounded::mul<rounding<mode>>(number(times(scale, a)), number(b))); });
}
template <Modifier mode, bool ftz = false, class T> GFXFORGE_INLINE T float_div(T a, T b) {
    return unless_tiny<ftz>([&](int scale) { return rounded::div<rounding<mode>>(times(scale, a), b); });
}
template <Modifier mode, class T> GFXFORGE_INLINE T float_sqrt(T a) {
    T root = rounded::sqrt<rounding<mode>>(a);
    // LLVM takes any NaN for the root of a negative number, and would drop the choice of NVIDIA's.
    __asm__("" : "+v"(root));
    return canonical(root);
}
template <Modifier mode, class T> GFXFORGE_INLINE T fused(T a, T b, T c) {
    if constexpr (std::is_same_v<T, f16>) {
        const _Float16 result = __builtin_fmaf16(as<_Float16>(a), as<_Float16>(b), as<_Float16>(c));
        return result == result ? as<f16>(result) : not_a_number<f16>();
    } else if constexpr (std::is_same_v<T, bf16>) {
        return narrowed::fma(a, b, c);
    } else {
        return rounded::fma<rounding<mode>>(a, b, c);
    }
}
template <Modifier mode, bool ftz = false, class T> GFXFORGE_INLINE T float_fma(T a, T b, T c) {
    return unless_tiny<ftz>([&](int scale) { return fused<mode>(times(scale, a), b, times(scale, c)); });
}
template <Modifier mode, bool ftz, class T> GFXFORGE_INLINE f32 to_single(T a) {
    return unless_tiny<(ftz && std::is_same_v<T, f64>)>(
        [&](int scale) { return convert<f32, mode>(scale == 1 ? a : T(a * scale)); });
}
// From double precision a NaN keeps its sign and the top of its payload.
template <class To, Modifier mode, class T> GFXFORGE_INLINE To to_narrow(T a) {
    if constexpr (std::is_same_v<T, f64>)
        if (a != a)
            return with_bits<To>((bits_of(a) >> 48 & sign_of<To>) | (sign_of<To> - least_normal<To> / 2) |
                                 bits_of(a) / (least_normal<T> / least_normal<To>) % least_normal<To>);
    return convert<To, mode>(a);
}
// NVIDIA's cards do this with an addition, which keeps no NaN's bits, unless there is nothing to do.
template <bool ftz, class T> GFXFORGE_INLINE f32 as_single(T a) {
    return ftz || sizeof(T) == 2 ? canonical(number(a)) : number(a);
}

template <class T> GFXFORGE_INLINE T instead_of_nan(T a) { return sizeof(T) == 8 ? a : not_a_number<T>(); }
template <class T> GFXFORGE_INLINE T float_abs(T a) { return is_nan(a) ? instead_of_nan(a) : magnitude(a); }
template <class T> GFXFORGE_INLINE T float_neg(T a) {
    return is_nan(a) ? instead_of_nan(a) : with_bits<T>(bits_of(a) ^ sign_of<T>);
}

// -0 is less than +0.
template <Modifier which, bool keeps_nan, class T> GFXFORGE_INLINE T extreme(T a, T b) {
    if (keeps_nan ? is_nan(a) || is_nan(b) : is_nan(a) && is_nan(b))
        return instead_of_nan(b);
    const bool is_less = number(a) == number(b) ? bits_of(a) > bits_of(b) : number(a) < number(b);
    return is_nan(a) ? b : is_nan(b) || is_less == (which == dot_min) ? a : b;
}
template <Modifier which, bool keeps_nan, class T> GFXFORGE_INLINE T extreme_magnitude(T a, T b) {
    const T size = extreme<which, keeps_nan>(magnitude(a), magnitude(b));
    return is_nan(size) ? size : with_bits<T>(bits_of(size) | ((bits_of(a) ^ bits_of(b)) & sign_of<T>));
}

template <Modifier kind, class T> GFXFORGE_INLINE bool is_a(T a) {
    // clang-format off
    switch (kind) {
    case dot_finite: return __builtin_isfinite(a);
    case dot_infinite: return __builtin_isinf(a);
    case dot_number: return a == a;
    case dot_notanumber: return a != a;
    case dot_normal: return __builtin_isnormal(a) || a == 0;
    default: return __builtin_issubnormal(a);
    }
    // clang-format on
}

template <Modifier join> GFXFORGE_INLINE bool joined(bool a, bool b) {
    return join == dot_and ? a && b : join == dot_or ? a || b : a != b;
}
template <Modifier test, Modifier join = dot_and, class T>
GFXFORGE_INLINE WithPredicate<bool> compared(T a, T b, bool c = true) {
    const bool holds = is_true<test>(number(a), number(b));
    return {joined<join>(holds, c), joined<join>(!holds, c)};
}
template <Modifier test, Modifier join = dot_and, class T>
GFXFORGE_INLINE WithPredicate<bool> compared(Pair<T> a, Pair<T> b, bool c = true) {
    return {compared<test, join>(a.low, b.low, c).value, compared<test, join>(a.high, b.high, c).value};
}
template <class T> GFXFORGE_INLINE T truth(WithPredicate<bool> test) {
    if constexpr (std::is_integral_v<T>)
        return test.value ? T(-1) : T(0);
    else
        return test.value ? convert<T>(1.f) : T{};
}
template <class T> GFXFORGE_INLINE T truths(WithPredicate<bool> tests) {
    using Half = typename std::conditional_t<std::is_integral_v<T>, u16x2, T>::Half;
    return as<T>(Pair<Half>{truth<Half>(tests), truth<Half>({tests.holds, false})});
}

// The card's own approximations take and give no denormals, as those with .ftz do.
GFXFORGE_INLINE f32 quick_quotient(f32 a, f32 b) {
    const f32 scale = __builtin_fabsf(b) < 0x1p-126f ? 0x1p24f : 1;
    return a * scale * __builtin_amdgcn_rcpf(b * scale);
}
template <bool ftz> GFXFORGE_INLINE f32 quick_reciprocal(f32 a) { return ftz ? __builtin_amdgcn_rcpf(a) : 1 / a; }
template <bool ftz> GFXFORGE_INLINE f32 quick_root(f32 a) {
    return ftz ? __builtin_amdgcn_sqrtf(a) : __builtin_sqrtf(a);
}
template <bool ftz> GFXFORGE_INLINE f32 quick_reciprocal_root(f32 a) {
    return !ftz && __builtin_fabsf(a) < 0x1p-126f ? __builtin_amdgcn_rsqf(a * 0x1p24f) * 0x1p12f
                                                  : __builtin_amdgcn_rsqf(a);
}
template <bool ftz> GFXFORGE_INLINE f32 quick_logarithm(f32 a) {
    return ftz ? __builtin_amdgcn_logf(a) : __builtin_log2f(a);
}
template <bool ftz> GFXFORGE_INLINE f32 quick_power(f32 a) {
    return ftz ? __builtin_amdgcn_exp2f(a) : __builtin_exp2f(a);
}
GFXFORGE_INLINE f32 quick_sine(f32 a) { return ::__sinf(a); }
GFXFORGE_INLINE f32 quick_cosine(f32 a) { return ::__cosf(a); }
GFXFORGE_INLINE f32 quick_tanh(f32 a) { return ::tanhf(a); }
GFXFORGE_INLINE f64 high_word(f64 a) { return as<f64>(as<u64>(a) >> 32 << 32); }

} // namespace gfxforge::ptx
