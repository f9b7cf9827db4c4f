// Conversions between the number formats.
#include "floating.h"
#include "lanewise.h"

namespace gfxisa {
namespace {

f16 toward_zero(f32 x) {
    f16 nearest = f16(x);
    return std::abs(f32(nearest)) > std::abs(x) ? from_bits<f16>(bits_of(nearest) - 1) : nearest;
}

template <class Integer> Integer to_normalised(f32 x) {
    return to_integer<Integer>(__builtin_roundeven(greatest<f64>(x, -1) * std::numeric_limits<Integer>::max()));
}

// clang-format off
constexpr VectorRow table[] = {
    {"v_cvt_f32_i32", op([](i32 a) { return f32(a); })},
    {"v_cvt_f32_u32", op([](u32 a) { return f32(a); })},
    {"v_cvt_f64_i32", op([](i32 a) { return f64(a); })},
    {"v_cvt_f64_u32", op([](u32 a) { return f64(a); })},
    {"v_cvt_f16_i16", rare([](i16 a) { return f16(f32(a)); })},
    {"v_cvt_f16_u16", rare([](u16 a) { return f16(f32(a)); })},
    {"v_cvt_f32_ubyte0", op([](u32 a) { return f32(u8(a)); })},
    {"v_cvt_f32_ubyte1", rare([](u32 a) { return f32(u8(a >> 8)); })},
    {"v_cvt_f32_ubyte2", rare([](u32 a) { return f32(u8(a >> 16)); })},
    {"v_cvt_f32_ubyte3", rare([](u32 a) { return f32(u8(a >> 24)); })},
    {"v_cvt_off_f32_i4", rare([](i32 a) { return f32(bit_field(a, 0, 4)) / 16; })},

    {"v_cvt_i32_f32", op([](f32 a) { return to_integer<i32>(a); })},
    {"v_cvt_u32_f32", op([](f32 a) { return to_integer<u32>(a); })},
    {"v_cvt_i32_f64", op([](f64 a) { return to_integer<i32>(a); })},
    {"v_cvt_u32_f64", op([](f64 a) { return to_integer<u32>(a); })},
    {"v_cvt_i16_f16", rare([](f16 a) { return to_integer<i16>(f32(a)); })},
    {"v_cvt_u16_f16", rare([](f16 a) { return to_integer<u16>(f32(a)); })},
    {"v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", op([](f32 a) { return to_integer<i32>(std::floor(a)); })},
    {"v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", rare([](f32 a) { return to_integer<i32>(std::floor(f64(a) + 0.5)); })},

    {"v_cvt_f32_f64", op([](f64 a) { return f32(a); })},
    {"v_cvt_f64_f32", op([](f32 a) { return f64(a); })},
    {"v_cvt_f16_f32", op([](f32 a) { return f16(a); })},
    {"v_cvt_f32_f16", op([](f16 a) { return f32(a); })},
    {"v_cvt_f32_bf16", rare([](bf16 a) { return f32(a); })},

    {"v_pack_b32_f16", rare([](f16 a, f16 b) { return Pair{a, b}; })},
    {"v_cvt_pk_f16_f32", op([](f32 a, f32 b) { return Pair{f16(a), f16(b)}; })},
    {"v_cvt_pk_bf16_f32", rare([](f32 a, f32 b) { return Pair{bf16::nearest(a), bf16::nearest(b)}; })},
    {"v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", rare([](f32 a, f32 b) { return Pair{toward_zero(a), toward_zero(b)}; })},
    {"v_cvt_pk_i16_i32", rare([](i32 a, i32 b) { return Pair{saturate<i16>(a), saturate<i16>(b)}; })},
    {"v_cvt_pk_u16_u32", rare([](u32 a, u32 b) { return Pair{saturate<u16>(a), saturate<u16>(b)}; })},
    {"v_cvt_pk_i16_f32", rare([](f32 a, f32 b) { return Pair{to_integer<i16>(a), to_integer<i16>(b)}; })},
    {"v_cvt_pk_u16_f32", rare([](f32 a, f32 b) { return Pair{to_integer<u16>(a), to_integer<u16>(b)}; })},
    {"v_cvt_pknorm_i16_f32 v_cvt_pk_norm_i16_f32", rare([](f32 a, f32 b) { return Pair{to_normalised<i16>(a), to_normalised<i16>(b)}; })},
    {"v_cvt_pknorm_u16_f32 v_cvt_pk_norm_u16_f32", rare([](f32 a, f32 b) { return Pair{to_normalised<u16>(a), to_normalised<u16>(b)}; })},
};
// clang-format on

} // namespace

std::span<const VectorRow> conversion_rows() { return table; }

} // namespace gfxisa
