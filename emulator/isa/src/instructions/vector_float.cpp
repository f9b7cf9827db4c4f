// Vector floating-point arithmetic. Transcendentals are within the hardware's error bounds, not equal to its bits.
#include "floating.h"
#include "lanewise.h"
#include "number_formats.h"

#include <numbers>

namespace gfxisa {
namespace {

// A sum that is rounded to odd, so that rounding it again to a narrower type gives what one rounding would.
template <class T> T odd_sum(T a, T b) {
    T sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    Bits<T> bits = bits_of(sum);
    if (std::islessgreater(error, 0) && bits % 2 == 0)
        bits += sign_of(error) == sign_of(sum) ? 1 : -1;
    return from_bits<T>(bits);
}

bf16 to_bf16(f64 value) { return {u16(encode(Number::Bf16, value, false, {}))}; }

// The products are exact.
f16 fused(f16 a, f16 b, f16 c) { return f16(odd_sum<f32>(f32(a) * f32(b), c)); }
bf16 fused(bf16 a, bf16 b, bf16 c) { return to_bf16(odd_sum<f64>(f64(a) * f64(b), c)); }

f32 unfused(f32 a, f32 b, f32 c) { return flushed(flushed(flushed(a) * flushed(b)) + flushed(c)); }
f16 unfused(f16 a, f16 b, f16 c) { return flushed(f16(flushed(f16(flushed(a) * flushed(b))) + flushed(c))); }

template <class T> T fraction(T x) {
    T result = T(f64(x) - std::floor(f64(x)));
    return result == 1 ? from_bits<T>(bits_of(T(1)) - 1) : result;
}

// A denormal is first scaled into the normal range, by this power of two.
template <class T> constexpr int normalising = Format<T>::fraction_bits + 1;
template <class T> T normalised(T x) { return is_tiny(x) ? T(x * power_of_two<T>(normalising<T>)) : x; }

template <class T> T frexp_mantissa(T x) {
    Bits<T> scaled = (bits_of(normalised(x)) & ~Format<T>::infinity) | bits_of(T(0.5));
    return is_finite(x) & (x != 0) ? from_bits<T>(scaled) : x;
}

template <class T> i32 frexp_exponent(T x) {
    i32 exponent = biased_exponent(normalised(x)) - Format<T>::bias + 1 - (is_tiny(x) ? normalising<T> : 0);
    return is_finite(x) & (x != 0) ? exponent : 0;
}

f32 scale(f32 x, i32 power) { return f32(x * power_of_two<f64>(least(greatest(power, -400), 400))); }

// exp2 and log2 are written out as series in f64, which vectorise where calls to libm do not.
f32 exp2_series(f32 x) {
    f32 bounded = x < -160 ? -160 : x < 160 ? x : 160, whole = std::floor(bounded + 0.5f);
    f64 t = f64(bounded - whole) * std::numbers::ln2;
    f64 tail = 1. / 24 + t * (1. / 120 + t * (1. / 720 + t * (1. / 5040 + t * (1. / 40320))));
    f64 value = (1 + t * (1 + t * (1. / 2 + t * (1. / 6 + t * tail)))) * power_of_two<f64>(i32(whole));
    return x != x ? quieted(x) : f32(value);
}

// x is normal or zero.
f32 log2_series(f32 x) {
    i32 exponent = i32(bits_of(x) - bits_of(std::numbers::sqrt2_v<f32> / 2)) >> 23;
    f64 mantissa = from_bits<f32>(bits_of(x) - (u32(exponent) << 23));
    f64 t = (mantissa - 1) / (mantissa + 1), s = t * t;
    f64 atanh = t * (1 + s * (1. / 3 + s * (1. / 5 + s * (1. / 7 + s * (1. / 9 + s * (1. / 11))))));
    f32 value = f32(exponent + 2 * std::numbers::log2e * atanh);
    return x == 0 ? -INFINITY : x < 0 ? NAN : is_finite(x) ? value : x + x;
}

// The angle is in turns. Folding it into a quarter turn makes the zeros exact.
f64 sine(f64 turns) {
    f64 angle = turns - __builtin_roundeven(turns);
    angle = std::abs(angle) > 0.25 ? std::copysign(0.5, angle) - angle : angle;
    return turns == 0 ? turns : std::sin(2 * std::numbers::pi * angle);
}
f64 cosine(f64 turns) { return sine(0.25 - std::abs(turns - __builtin_roundeven(turns))); }

// Division is div_scale, a reciprocal refined by fma, div_fmas and div_fixup. The first scales the operands so that
// no step meets a denormal, and its flag tells div_fmas that only one was scaled, so the quotient must be scaled back.
template <class T> constexpr int division_scale = sizeof(T) == 4 ? 64 : 128;

template <class T> Flagged<T> div_scale(T x, T denominator, T numerator) {
    constexpr int near_overflow = sizeof(T) == 4 ? 96 : 768;
    T up = power_of_two<T>(division_scale<T>), down = power_of_two<T>(-division_scale<T>);
    bool by_zero = (numerator == 0) | (denominator == 0);
    bool huge_quotient = biased_exponent(numerator) - biased_exponent(denominator) >= near_overflow;
    bool tiny_quotient = is_tiny(numerator / denominator);
    bool huge_denominator = std::abs(denominator) > power_of_two<T>(Format<T>::bias - 1);
    bool tiny_operand = is_tiny(denominator) | (biased_exponent(numerator) <= (sizeof(T) == 4 ? 23 : 53));
    T factor = tiny_operand ? up : 1;
    factor = tiny_quotient ? (x == numerator ? up : 1) : factor;
    factor = huge_denominator ? (tiny_quotient & (x != denominator) ? 1 : down) : factor;
    factor = huge_quotient ? (x == denominator ? up : 1) : factor;
    return {by_zero ? T(NAN) : x * factor, bool((!by_zero) & (huge_quotient | tiny_quotient))};
}

// The result is rounded once, after scaling, so the scaled case is computed in a wider type.
f32 div_fmas(f32 a, f32 b, f32 quotient, bool scaled) {
    f32 factor = std::abs(quotient) >= 2 ? 0x1p64f : 0x1p-64f;
    f32 rescaled = f32((f64(a) * b + quotient) * factor), plain = std::fma(a, b, quotient);
    return scaled ? rescaled : plain;
}

f64 div_fmas(f64 a, f64 b, f64 quotient, bool scaled) {
    if (!scaled)
        return std::fma(a, b, quotient);
    return f64((__float128(a) * b + quotient) * (std::abs(quotient) >= 2 ? 0x1p128 : 0x1p-128));
}

template <class T> T div_fixup(T quotient, T denominator, T numerator) {
    using F = Format<T>;
    Bits<T> n = magnitude(numerator), d = magnitude(denominator), result = magnitude(quotient);
    if constexpr (sizeof(T) > 2) {
        result = least(result, F::infinity); // the steps before overflowed
        result = biased_exponent(numerator) - biased_exponent(denominator) < -F::bias - F::fraction_bits ? 0 : result;
    }
    result = (d == F::infinity) | (n == 0) ? 0 : result;
    result = (d == 0) | (n == F::infinity) ? F::infinity : result;
    result |= sign_of(numerator) ^ sign_of(denominator);
    result = (n == d) & ((n == 0) | (n == F::infinity)) ? F::sign | F::infinity | F::quiet : result;
    result = is_nan(denominator) ? bits_of(quieted(denominator)) : result;
    return from_bits<T>(is_nan(numerator) ? bits_of(quieted(numerator)) : result);
}

// From 2^-32 to 2^32, where no step of a division needs scaling or fixing.
bool is_moderate(f32 x) { return magnitude(x) - bits_of(0x1p-32f) < bits_of(0x1p32f) - bits_of(0x1p-32f); }

// 53 bits of 2/pi, from where the range reduction of x needs them.
f64 trig_preop(f64 x, u32 segment) {
    static constexpr u64 two_over_pi[] = {
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
        0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
        0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    };
    int exponent = biased_exponent(x), first = segment % 32 * 53 + greatest(exponent - 1077, 0);
    u64 bits = 0;
    for (int bit = first; bit < first + 53; ++bit)
        bits = bits << 1 | (bit < 1201 ? two_over_pi[bit / 64] >> (63 - bit % 64) & 1 : 0);
    return std::ldexp(f64(bits), -53 - first + (exponent >= 1968 ? 128 : 0));
}

template <class T> f32 dot(Pair<T> a, Pair<T> b, f32 c) {
    return f32(f64(f32(a.low)) * f32(b.low) + f64(f32(a.high)) * f32(b.high) + c);
}

template <Number first, Number second> f32 dot_of_bytes(u32 a, u32 b, f32 c) {
    f64 sum = c;
    for (int shift = 0; shift < 32; shift += 8)
        sum += f64(values_of(first)[u8(a >> shift)]) * values_of(second)[u8(b >> shift)];
    return f32(sum);
}

// clang-format off
constexpr VectorRow table[] = {
    {"v_add_f32 v_pk_add_f32", op([](f32 a, f32 b) { return a + b; })},
    {"v_sub_f32", op([](f32 a, f32 b) { return a - b; })},
    {"v_subrev_f32", op([](f32 a, f32 b) { return b - a; })},
    {"v_mul_f32 v_pk_mul_f32", op([](f32 a, f32 b) { return a * b; })},
    {"v_mul_legacy_f32 v_mul_dx9_zero_f32", rare([](f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; })},
    {"v_fma_f32 v_fmaak_f32 v_fmamk_f32 v_pk_fma_f32 v_fma_mix_f32 v_fma_mix_f32_bf16", op([](f32 a, f32 b, f32 c) { return std::fma(a, b, c); })},
    {"v_fmac_f32", op([](f32 a, f32 b, f32 c) { return std::fma(a, b, c); }), accumulates},
    {"v_fma_dx9_zero_f32", rare([](f32 a, f32 b, f32 c) { return a == 0 || b == 0 ? c : std::fma(a, b, c); })},
    {"v_fmac_dx9_zero_f32", rare([](f32 a, f32 b, f32 c) { return a == 0 || b == 0 ? c : std::fma(a, b, c); }), accumulates},
    {"v_mad_f32 v_madak_f32 v_madmk_f32", op([](f32 a, f32 b, f32 c) { return unfused(a, b, c); })},
    {"v_mac_f32", op([](f32 a, f32 b, f32 c) { return unfused(a, b, c); }), accumulates},
    {"v_trunc_f32", op([](f32 a) { return std::trunc(a); })},
    {"v_floor_f32", op([](f32 a) { return std::floor(a); })},
    {"v_ceil_f32", op([](f32 a) { return std::ceil(a); })},
    {"v_rndne_f32", op([](f32 a) { return std::rint(a); }), ignores_mode},
    {"v_fract_f32", op([](f32 a) { return fraction(a); })},
    {"v_ldexp_f32", op([](f32 a, i32 b) { return scale(a, b); })},
    {"v_frexp_mant_f32", op([](f32 a) { return frexp_mantissa(a); })},
    {"v_frexp_exp_i32_f32", op([](f32 a) { return frexp_exponent(a); })},
    // The f32 transcendentals flush denormals in every mode.
    {"v_rcp_f32 v_rcp_iflag_f32", op([](f32 a) { return flushed(1 / flushed(a)); })},
    {"v_sqrt_f32", op([](f32 a) { return std::sqrt(flushed(a)); })},
    {"v_rsq_f32", op([](f32 a) { return f32(1 / std::sqrt(f64(flushed(a)))); })},
    {"v_exp_f32", op([](f32 a) { return flushed(exp2_series(a)); })},
    {"v_log_f32", op([](f32 a) { return log2_series(flushed(a)); })},
    {"v_sin_f32", rare([](f32 a) { return f32(sine(a)); })},
    {"v_cos_f32", rare([](f32 a) { return f32(cosine(a)); })},
    {"v_tanh_f32", rare([](f32 a) { return f32(std::tanh(f64(a))); })},
    {"v_div_scale_f32", op([](f32 a, f32 b, f32 c) { return div_scale(a, b, c); },
                           [](f32 a, f32 b, f32 c) { return is_moderate(a) & is_moderate(b) & is_moderate(c); },
                           [](f32 a, f32, f32) { return Flagged<f32>{a, false}; })},
    {"v_div_fmas_f32", op([](f32 a, f32 b, f32 c, bool vcc) { return div_fmas(a, b, c, vcc); },
                          [](f32, f32, f32, bool vcc) { return !vcc; },
                          [](f32 a, f32 b, f32 c, bool) { return std::fma(a, b, c); }), reads_vcc},
    {"v_div_fixup_f32", op([](f32 a, f32 b, f32 c) { return div_fixup(a, b, c); },
                           [](f32 a, f32 b, f32 c) { return is_finite(a) & is_moderate(b) & is_moderate(c); },
                           [](f32 a, f32 b, f32 c) { return from_bits<f32>(magnitude(a) | (sign_of(b) ^ sign_of(c))); })},

    {"v_add_f64", op([](f64 a, f64 b) { return a + b; })},
    {"v_mul_f64", op([](f64 a, f64 b) { return a * b; })},
    {"v_fma_f64 v_fmaak_f64 v_fmamk_f64", op([](f64 a, f64 b, f64 c) { return std::fma(a, b, c); })},
    {"v_fmac_f64", op([](f64 a, f64 b, f64 c) { return std::fma(a, b, c); }), accumulates},
    {"v_trunc_f64", op([](f64 a) { return std::trunc(a); })},
    {"v_floor_f64", op([](f64 a) { return std::floor(a); })},
    {"v_ceil_f64", op([](f64 a) { return std::ceil(a); })},
    {"v_rndne_f64", op([](f64 a) { return std::rint(a); }), ignores_mode},
    {"v_fract_f64", op([](f64 a) { return fraction(a); })},
    {"v_ldexp_f64", rare([](f64 a, i32 b) { return b > -1000 && b < 1000 ? a * power_of_two<f64>(b) : std::ldexp(a, b); })},
    {"v_frexp_mant_f64", op([](f64 a) { return frexp_mantissa(a); })},
    {"v_frexp_exp_i32_f64", op([](f64 a) { return frexp_exponent(a); })},
    {"v_rcp_f64", op([](f64 a) { return 1 / a; })},
    {"v_sqrt_f64", op([](f64 a) { return std::sqrt(a); })},
    {"v_rsq_f64", op([](f64 a) { return 1 / std::sqrt(a); })},
    {"v_trig_preop_f64", rare([](f64 a, u32 b) { return trig_preop(a, b); })},
    {"v_div_scale_f64", op([](f64 a, f64 b, f64 c) { return div_scale(a, b, c); })},
    {"v_div_fmas_f64", op([](f64 a, f64 b, f64 c, bool vcc) { return div_fmas(a, b, c, vcc); }), reads_vcc},
    {"v_div_fixup_f64", op([](f64 a, f64 b, f64 c) { return div_fixup(a, b, c); })},

    {"v_add_f16 v_pk_add_f16", op([](f16 a, f16 b) { return f16(a + b); })},
    {"v_sub_f16", op([](f16 a, f16 b) { return f16(a - b); })},
    {"v_subrev_f16", rare([](f16 a, f16 b) { return f16(b - a); })},
    {"v_mul_f16 v_pk_mul_f16", op([](f16 a, f16 b) { return f16(a * b); })},
    {"v_fma_f16 v_fmaak_f16 v_fmamk_f16 v_pk_fma_f16", op([](f16 a, f16 b, f16 c) { return fused(a, b, c); }), keeps_half},
    {"v_fma_legacy_f16", rare([](f16 a, f16 b, f16 c) { return fused(a, b, c); })},
    {"v_fmac_f16 v_pk_fmac_f16", op([](f16 a, f16 b, f16 c) { return fused(a, b, c); }), accumulates},
    {"v_fma_mixlo_f16 v_fma_mixhi_f16", op([](f32 a, f32 b, f32 c) { return f16(std::fma(a, b, c)); })},
    {"v_mad_f16", rare([](f16 a, f16 b, f16 c) { return unfused(a, b, c); }), keeps_half},
    {"v_mad_legacy_f16 v_madak_f16 v_madmk_f16", rare([](f16 a, f16 b, f16 c) { return unfused(a, b, c); })},
    {"v_mac_f16", rare([](f16 a, f16 b, f16 c) { return unfused(a, b, c); }), accumulates},
    {"v_trunc_f16", rare([](f16 a) { return f16(std::trunc(f32(a))); })},
    {"v_floor_f16", rare([](f16 a) { return f16(std::floor(f32(a))); })},
    {"v_ceil_f16", rare([](f16 a) { return f16(std::ceil(f32(a))); })},
    {"v_rndne_f16", rare([](f16 a) { return f16(std::rint(f32(a))); }), ignores_mode},
    {"v_fract_f16", rare([](f16 a) { return fraction(a); })},
    {"v_ldexp_f16", rare([](f16 a, i16 b) { return f16(scale(a, b)); })},
    {"v_frexp_mant_f16", rare([](f16 a) { return frexp_mantissa(a); })},
    {"v_frexp_exp_i16_f16", rare([](f16 a) { return i16(frexp_exponent(a)); })},
    {"v_rcp_f16", rare([](f16 a) { return f16(1 / f32(a)); })},
    {"v_sqrt_f16", rare([](f16 a) { return f16(std::sqrt(f32(a))); })},
    {"v_rsq_f16", rare([](f16 a) { return f16(1 / std::sqrt(f64(a))); })},
    {"v_exp_f16", rare([](f16 a) { return f16(std::exp2(f64(a))); })},
    {"v_log_f16", rare([](f16 a) { return f16(std::log2(f64(a))); })},
    {"v_sin_f16", rare([](f16 a) { return f16(sine(a)); })},
    {"v_cos_f16", rare([](f16 a) { return f16(cosine(a)); })},
    {"v_tanh_f16", rare([](f16 a) { return f16(std::tanh(f64(a))); })},
    {"v_div_fixup_f16", rare([](f16 a, f16 b, f16 c) { return div_fixup(a, b, c); }), keeps_half},
    {"v_div_fixup_legacy_f16", rare([](f16 a, f16 b, f16 c) { return div_fixup(a, b, c); })},

    {"v_pk_add_bf16", rare([](bf16 a, bf16 b) { return fused(a, bf16::nearest(1), b); })},
    {"v_pk_mul_bf16", rare([](bf16 a, bf16 b) { return to_bf16(f64(a) * f64(b)); })},
    {"v_pk_fma_bf16", rare([](bf16 a, bf16 b, bf16 c) { return fused(a, b, c); })},
    {"v_fma_mixlo_bf16 v_fma_mixhi_bf16", rare([](f32 a, f32 b, f32 c) { return bf16::nearest(std::fma(a, b, c)); })},
    {"v_rcp_bf16", rare([](bf16 a) { return to_bf16(1 / f64(a)); })},
    {"v_sqrt_bf16", rare([](bf16 a) { return to_bf16(std::sqrt(f64(a))); })},
    {"v_rsq_bf16", rare([](bf16 a) { return to_bf16(1 / std::sqrt(f64(a))); })},
    {"v_exp_bf16", rare([](bf16 a) { return to_bf16(std::exp2(f64(a))); })},
    {"v_log_bf16", rare([](bf16 a) { return to_bf16(std::log2(f64(a))); })},
    {"v_sin_bf16", rare([](bf16 a) { return to_bf16(sine(a)); })},
    {"v_cos_bf16", rare([](bf16 a) { return to_bf16(cosine(a)); })},
    {"v_tanh_bf16", rare([](bf16 a) { return to_bf16(std::tanh(f64(a))); })},

    {"v_dot2_f32_f16", rare([](Pair<f16> a, Pair<f16> b, f32 c) { return dot(a, b, c); })},
    {"v_dot2c_f32_f16 v_dot2acc_f32_f16", rare([](Pair<f16> a, Pair<f16> b, f32 c) { return dot(a, b, c); }), accumulates},
    {"v_dot2_f32_bf16", rare([](Pair<bf16> a, Pair<bf16> b, f32 c) { return dot(a, b, c); })},
    {"v_dot2c_f32_bf16 v_dot2acc_f32_bf16", rare([](Pair<bf16> a, Pair<bf16> b, f32 c) { return dot(a, b, c); }), accumulates},
    {"v_dot4_f32_fp8_fp8", rare([](u32 a, u32 b, f32 c) { return dot_of_bytes<Number::Fp8, Number::Fp8>(a, b, c); })},
    {"v_dot4_f32_fp8_bf8", rare([](u32 a, u32 b, f32 c) { return dot_of_bytes<Number::Fp8, Number::Bf8>(a, b, c); })},
    {"v_dot4_f32_bf8_fp8", rare([](u32 a, u32 b, f32 c) { return dot_of_bytes<Number::Bf8, Number::Fp8>(a, b, c); })},
    {"v_dot4_f32_bf8_bf8", rare([](u32 a, u32 b, f32 c) { return dot_of_bytes<Number::Bf8, Number::Bf8>(a, b, c); })},
    {"v_dot2_f16_f16", rare([](Pair<f16> a, Pair<f16> b, f16 c) { return f16(dot(a, b, c)); }), ignores_mode},
    {"v_dot2_bf16_bf16", rare([](Pair<bf16> a, Pair<bf16> b, bf16 c) { return bf16::nearest(dot(a, b, c)); })},
};
// clang-format on

} // namespace

std::span<const VectorRow> float_rows() { return table; }

} // namespace gfxisa
