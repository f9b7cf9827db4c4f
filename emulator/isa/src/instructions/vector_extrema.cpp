// Minima, maxima and medians of floats. They come in three kinds, which differ in what a NaN does.
#include "floating.h"
#include "lanewise.h"

namespace gfxisa {
namespace {

// IEEE 754-2019's minimumNumber and maximumNumber: even a signalling NaN loses to a number.
template <class T> T prefer_any_number(T a, T b, bool first) {
    Bits<T> chosen = is_nan(b) | (first & !is_nan(a)) ? bits_of(a) : bits_of(b);
    return from_bits<T>(is_nan(a) & is_nan(b) ? bits_of(quieted(a)) : chosen);
}
template <class T> T min_num(T a, T b) { return prefer_any_number(a, b, rank(a) < rank(b)); }
template <class T> T max_num(T a, T b) { return prefer_any_number(a, b, rank(a) > rank(b)); }

template <class T, T min(T, T), T max(T, T)> T median(T a, T b, T c) {
    return is_nan(a) | is_nan(b) | is_nan(c) ? min(min(a, b), c) : max(min(a, b), min(max(a, b), c));
}

// clang-format off
constexpr VectorRow table[] = {
    {"v_min_f32", op([](f32 a, f32 b) { return min_number(a, b); })},
    {"v_max_f32", op([](f32 a, f32 b) { return max_number(a, b); })},
    {"v_min3_f32", op([](f32 a, f32 b, f32 c) { return min_number(min_number(a, b), c); })},
    {"v_max3_f32", op([](f32 a, f32 b, f32 c) { return max_number(max_number(a, b), c); })},
    {"v_minmax_f32", rare([](f32 a, f32 b, f32 c) { return max_number(min_number(a, b), c); })},
    {"v_maxmin_f32", rare([](f32 a, f32 b, f32 c) { return min_number(max_number(a, b), c); })},
    {"v_med3_f32", rare([](f32 a, f32 b, f32 c) { return median<f32, min_number, max_number>(a, b, c); })},
    {"v_min_f64", op([](f64 a, f64 b) { return min_number(a, b); })},
    {"v_max_f64", op([](f64 a, f64 b) { return max_number(a, b); })},
    {"v_min_f16 v_pk_min_f16", rare([](f16 a, f16 b) { return min_number(a, b); })},
    {"v_max_f16 v_pk_max_f16", rare([](f16 a, f16 b) { return max_number(a, b); })},
    {"v_min3_f16", rare([](f16 a, f16 b, f16 c) { return min_number(min_number(a, b), c); }), keeps_half},
    {"v_max3_f16", rare([](f16 a, f16 b, f16 c) { return max_number(max_number(a, b), c); }), keeps_half},
    {"v_minmax_f16", rare([](f16 a, f16 b, f16 c) { return max_number(min_number(a, b), c); })},
    {"v_maxmin_f16", rare([](f16 a, f16 b, f16 c) { return min_number(max_number(a, b), c); })},
    {"v_med3_f16", rare([](f16 a, f16 b, f16 c) { return median<f16, min_number, max_number>(a, b, c); }), keeps_half},

    {"v_min_num_f32", op([](f32 a, f32 b) { return min_num(a, b); })},
    {"v_max_num_f32", op([](f32 a, f32 b) { return max_num(a, b); })},
    {"v_min3_num_f32", rare([](f32 a, f32 b, f32 c) { return min_num(min_num(a, b), c); })},
    {"v_max3_num_f32", rare([](f32 a, f32 b, f32 c) { return max_num(max_num(a, b), c); })},
    {"v_minmax_num_f32", rare([](f32 a, f32 b, f32 c) { return max_num(min_num(a, b), c); })},
    {"v_maxmin_num_f32", rare([](f32 a, f32 b, f32 c) { return min_num(max_num(a, b), c); })},
    {"v_med3_num_f32", rare([](f32 a, f32 b, f32 c) { return median<f32, min_num, max_num>(a, b, c); })},
    {"v_min_num_f64", rare([](f64 a, f64 b) { return min_num(a, b); })},
    {"v_max_num_f64", rare([](f64 a, f64 b) { return max_num(a, b); })},
    {"v_min_num_f16 v_pk_min_num_f16", rare([](f16 a, f16 b) { return min_num(a, b); })},
    {"v_max_num_f16 v_pk_max_num_f16", rare([](f16 a, f16 b) { return max_num(a, b); })},
    {"v_min3_num_f16 v_pk_min3_num_f16", rare([](f16 a, f16 b, f16 c) { return min_num(min_num(a, b), c); })},
    {"v_max3_num_f16 v_pk_max3_num_f16", rare([](f16 a, f16 b, f16 c) { return max_num(max_num(a, b), c); })},
    {"v_minmax_num_f16", rare([](f16 a, f16 b, f16 c) { return max_num(min_num(a, b), c); })},
    {"v_maxmin_num_f16", rare([](f16 a, f16 b, f16 c) { return min_num(max_num(a, b), c); })},
    {"v_med3_num_f16", rare([](f16 a, f16 b, f16 c) { return median<f16, min_num, max_num>(a, b, c); })},
    {"v_pk_min_num_bf16", rare([](bf16 a, bf16 b) { return bf16::nearest(min_num<f32>(a, b)); })},
    {"v_pk_max_num_bf16", rare([](bf16 a, bf16 b) { return bf16::nearest(max_num<f32>(a, b)); })},

    {"v_minimum_f32", rare([](f32 a, f32 b) { return minimum(a, b); })},
    {"v_maximum_f32", rare([](f32 a, f32 b) { return maximum(a, b); })},
    {"v_minimum3_f32", rare([](f32 a, f32 b, f32 c) { return minimum(minimum(a, b), c); })},
    {"v_maximum3_f32", rare([](f32 a, f32 b, f32 c) { return maximum(maximum(a, b), c); })},
    {"v_minimummaximum_f32", rare([](f32 a, f32 b, f32 c) { return maximum(minimum(a, b), c); })},
    {"v_maximumminimum_f32", rare([](f32 a, f32 b, f32 c) { return minimum(maximum(a, b), c); })},
    {"v_minimum_f64", rare([](f64 a, f64 b) { return minimum(a, b); })},
    {"v_maximum_f64", rare([](f64 a, f64 b) { return maximum(a, b); })},
    {"v_minimum_f16 v_pk_minimum_f16", rare([](f16 a, f16 b) { return minimum(a, b); })},
    {"v_maximum_f16 v_pk_maximum_f16", rare([](f16 a, f16 b) { return maximum(a, b); })},
    {"v_minimum3_f16 v_pk_minimum3_f16", rare([](f16 a, f16 b, f16 c) { return minimum(minimum(a, b), c); })},
    {"v_maximum3_f16 v_pk_maximum3_f16", rare([](f16 a, f16 b, f16 c) { return maximum(maximum(a, b), c); })},
    {"v_minimummaximum_f16", rare([](f16 a, f16 b, f16 c) { return maximum(minimum(a, b), c); })},
    {"v_maximumminimum_f16", rare([](f16 a, f16 b, f16 c) { return minimum(maximum(a, b), c); })},
};
// clang-format on

} // namespace

std::span<const VectorRow> extremum_rows() { return table; }

} // namespace gfxisa
