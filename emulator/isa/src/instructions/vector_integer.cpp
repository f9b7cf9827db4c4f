// Vector moves, integer arithmetic and bit operations.
#include "lanewise.h"

namespace gfxisa {
namespace {

u32 u24(u32 x) { return x & 0xffffff; }
i64 i24(i32 x) { return x << 8 >> 8; }
u64 joined(u32 high, u32 low) { return u64(high) << 32 | low; }
u32 distance(u32 a, u32 b) { return greatest(a, b) - least(a, b); }

template <class T> T min3(T a, T b, T c) { return least(least(a, b), c); }
template <class T> T max3(T a, T b, T c) { return greatest(greatest(a, b), c); }
template <class T> T med3(T a, T b, T c) { return greatest(least(a, b), least(greatest(a, b), c)); }

// The flag is bit 64 of the exact result.
Flagged<u64> multiply_add(u32 a, u32 b, u64 c) {
    u64 sum = u64(a) * b + c;
    return {sum, sum < c};
}
Flagged<u64> multiply_add(i32 a, i32 b, i64 c) {
    u64 product = i64(a) * b, sum = product + c;
    return {sum, i64((product & c) | ((product ^ c) & sum)) < 0};
}

// The sum of `term` over the `bits`-wide elements of a and b.
template <u32 bits, class T, class Term> i64 sum_elements(T a, T b, Term term) {
    i64 sum = 0;
    for (u32 offset = 0; offset < 32; offset += bits)
        sum += term(bit_field(a, offset, bits), bit_field(b, offset, bits));
    return sum;
}
template <u32 bits, class T> i64 dot(T a, T b, T c) {
    return sum_elements<bits>(a, b, [](i64 x, i64 y) { return x * y; }) + c;
}

// Bits 0 and 1 of `signs` say whether a and b are signed.
template <u32 bits> i64 mixed_dot(u32 a, u32 b, i32 c, u32 signs) {
    auto extended = [](u32 element, bool is_signed) {
        return is_signed ? bit_field(i32(element), 0, bits) : i64(element);
    };
    return sum_elements<bits>(a, b, [&](u32 x, u32 y) { return extended(x, signs & 1) * extended(y, signs & 2); }) + c;
}

template <class T> T saturated_sum(T a, T b) { return saturate<T>(i64(a) + b); }

// Bit 0 of each byte of c says whether that byte's mean is rounded up.
u32 mean_bytes(u32 a, u32 b, u32 c) { return (a & b) + ((a ^ b) >> 1 & 0x7f7f7f7f) + ((a ^ b) & c & 0x01010101); }

// Selectors 0 to 7 pick a byte, 8 to 11 spread the sign of a word, 12 gives zeros and the rest give ones.
u32 permute_bytes(u64 bytes, u32 selectors) {
    u32 result = 0;
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += 8) {
        u32 selector = selectors >> shift & 0xff;
        u32 picked = bytes >> selector % 8 * 8, sign = -u32(bytes >> (selector % 4 * 16 + 15) & 1);
        result |= ((selector < 8 ? picked : selector < 12 ? sign : selector == 12 ? 0 : ~0u) & 0xff) << shift;
    }
    return result;
}

// Bit 4a + 2b + c of the table is the result for those bits of the sources.
u32 look_up_bits(u32 a, u32 b, u32 c, u32 table) {
    u32 result = 0;
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row)
        result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c) & -(table >> row & 1);
    return result;
}

template <class Byte> u16 shift_and_pack(i32 a, i32 b, u32 shift) {
    return u8(saturate<Byte>(a >> shift % 32)) | u8(saturate<Byte>(b >> shift % 32)) << 8;
}

u32 below_lane(u32 mask, i32 lane) { return std::popcount(mask & u32((u64(1) << least(greatest(lane, 0), 32)) - 1)); }

// Most addresses are formed by this. In halves it needs none of the shuffles that 64-bit lanes do.
void shift_and_add_wide(const u32 *value, const u32 *shift, const u32 *addend, u32 *, u32 *result, int lanes) {
    each_half(lanes, [=](size_t first) {
        EACH_LANE(offset, fewest_lanes) {
            size_t lane = first + offset, upper = lane + most_lanes;
            u32 by = shift[lane] & 7, low = value[lane] << by, sum = low + addend[lane];
            u32 high = value[upper] << by | value[lane] >> 1 >> (31 - by);
            result[upper] = high + addend[upper] + (sum < low);
            result[lane] = sum;
        }
    });
}

// clang-format off
constexpr VectorRow table[] = {
    {"v_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", op([](u32 a) { return a; })},
    {"v_mov_b64", op([](u64 a) { return a; })},
    {"v_pk_mov_b32", op([](u32 a, u32) { return a; })},
    {"v_cndmask_b32", op([](u32 a, u32 b, bool second) { return second ? b : a; })},
    {"v_mov_b16", op([](u16 a) { return a; })},
    {"v_cndmask_b16", op([](u16 a, u16 b, bool second) { return second ? b : a; })},
    {"v_cvt_i32_i16", rare([](i16 a) { return i32(a); })},
    {"v_cvt_u32_u16", rare([](u16 a) { return u32(a); })},

    {"v_add_u32 v_add_nc_u32", op([](u32 a, u32 b) { return a + b; })},
    {"v_add_u32 v_add_nc_u32", rare([](u32 a, u32 b) { return saturate<u32>(i64(a) + b); }), saturating},
    {"v_sub_u32 v_sub_nc_u32", op([](u32 a, u32 b) { return a - b; })},
    {"v_sub_u32 v_sub_nc_u32", rare([](u32 a, u32 b) { return a - least(a, b); }), saturating},
    {"v_subrev_u32 v_subrev_nc_u32", op([](u32 a, u32 b) { return b - a; })},
    {"v_subrev_u32 v_subrev_nc_u32", rare([](u32 a, u32 b) { return b - least(a, b); }), saturating},
    {"v_add_i32 v_add_nc_i32", rare([](u32 a, u32 b) { return a + b; })},
    {"v_add_i32 v_add_nc_i32", rare([](i32 a, i32 b) { return saturate<i32>(i64(a) + b); }), saturating},
    {"v_sub_i32 v_sub_nc_i32", rare([](u32 a, u32 b) { return a - b; })},
    {"v_sub_i32 v_sub_nc_i32", rare([](i32 a, i32 b) { return saturate<i32>(i64(a) - b); }), saturating},
    {"v_add_co_u32", op([](u32 a, u32 b) { return add_with_carry(a, b, false); })},
    {"v_sub_co_u32", op([](u32 a, u32 b) { return subtract_with_borrow(a, b, false); })},
    {"v_subrev_co_u32", op([](u32 a, u32 b) { return subtract_with_borrow(b, a, false); })},
    {"v_addc_co_u32 v_add_co_ci_u32", op([](u32 a, u32 b, bool carry) { return add_with_carry(a, b, carry); })},
    {"v_subb_co_u32 v_sub_co_ci_u32", op([](u32 a, u32 b, bool borrow) { return subtract_with_borrow(a, b, borrow); })},
    {"v_subbrev_co_u32 v_subrev_co_ci_u32", op([](u32 a, u32 b, bool borrow) { return subtract_with_borrow(b, a, borrow); })},
    {"v_add3_u32", op([](u32 a, u32 b, u32 c) { return a + b + c; })},
    {"v_xad_u32", op([](u32 a, u32 b, u32 c) { return (a ^ b) + c; })},
    {"v_lshl_add_u32", op([](u32 a, u32 b, u32 c) { return (a << b % 32) + c; })},
    {"v_lshl_add_u64", {cloned<shift_and_add_wide>, Type::B64, false, {Type::B64, Type::B32, Type::B64}}},
    {"v_add_lshl_u32", op([](u32 a, u32 b, u32 c) { return (a + b) << c % 32; })},
    {"v_add_nc_u64", op([](u64 a, u64 b) { return a + b; })},
    {"v_sub_nc_u64", rare([](u64 a, u64 b) { return a - b; })},

    {"v_mul_lo_u32", op([](u32 a, u32 b) { return a * b; })},
    {"v_mul_hi_u32", op([](u32 a, u32 b) { return u32(u64(a) * b >> 32); })},
    {"v_mul_hi_i32", op([](i32 a, i32 b) { return i32(i64(a) * b >> 32); })},
    {"v_mul_u32_u24", op([](u32 a, u32 b) { return u24(a) * u24(b); })},
    {"v_mul_i32_i24", op([](i32 a, i32 b) { return u32(i24(a) * i24(b)); })},
    {"v_mul_hi_u32_u24", rare([](u32 a, u32 b) { return u32(u64(u24(a)) * u24(b) >> 32); })},
    {"v_mul_hi_i32_i24", rare([](i32 a, i32 b) { return u32(i24(a) * i24(b) >> 32); })},
    {"v_mad_u32_u24", op([](u32 a, u32 b, u32 c) { return u24(a) * u24(b) + c; })},
    {"v_mad_u32_u24", rare([](u32 a, u32 b, u32 c) { return saturate<u32>(u64(u24(a)) * u24(b) + c); }), saturating},
    {"v_mad_i32_i24", op([](i32 a, i32 b, i32 c) { return u32(i24(a) * i24(b) + c); })},
    {"v_mad_i32_i24", rare([](i32 a, i32 b, i32 c) { return saturate<i32>(i24(a) * i24(b) + c); }), saturating},
    {"v_mad_u32_u16", rare([](u16 a, u16 b, u32 c) { return u32(a) * b + c; })},
    {"v_mad_i32_i16", rare([](i16 a, i16 b, u32 c) { return a * b + c; })},
    {"v_mad_u64_u32 v_mad_co_u64_u32", op([](u32 a, u32 b, u64 c) { return multiply_add(a, b, c); })},
    {"v_mad_i64_i32 v_mad_co_i64_i32", op([](i32 a, i32 b, i64 c) { return multiply_add(a, b, c); })},
    {"v_mad_nc_u64_u32", op([](u32 a, u32 b, u64 c) { return multiply_add(a, b, c).value; })},
    {"v_mad_nc_i64_i32", op([](i32 a, i32 b, i64 c) { return multiply_add(a, b, c).value; })},
    {"v_mad_u32", op([](u32 a, u32 b, u32 c) { return a * b + c; })},
    {"v_mul_u64", rare([](u64 a, u64 b) { return a * b; })},

    {"v_min_i32", op([](i32 a, i32 b) { return least(a, b); })},
    {"v_min_u32", op([](u32 a, u32 b) { return least(a, b); })},
    {"v_max_i32", op([](i32 a, i32 b) { return greatest(a, b); })},
    {"v_max_u32", op([](u32 a, u32 b) { return greatest(a, b); })},
    {"v_min3_i32", rare([](i32 a, i32 b, i32 c) { return min3(a, b, c); })},
    {"v_min3_u32", rare([](u32 a, u32 b, u32 c) { return min3(a, b, c); })},
    {"v_max3_i32", rare([](i32 a, i32 b, i32 c) { return max3(a, b, c); })},
    {"v_max3_u32", rare([](u32 a, u32 b, u32 c) { return max3(a, b, c); })},
    {"v_med3_i32", rare([](i32 a, i32 b, i32 c) { return med3(a, b, c); })},
    {"v_med3_u32", rare([](u32 a, u32 b, u32 c) { return med3(a, b, c); })},
    {"v_minmax_i32", rare([](i32 a, i32 b, i32 c) { return greatest(least(a, b), c); })},
    {"v_maxmin_i32", rare([](i32 a, i32 b, i32 c) { return least(greatest(a, b), c); })},
    {"v_minmax_u32", rare([](u32 a, u32 b, u32 c) { return greatest(least(a, b), c); })},
    {"v_maxmin_u32", rare([](u32 a, u32 b, u32 c) { return least(greatest(a, b), c); })},
    {"v_min_i64", rare([](i64 a, i64 b) { return least(a, b); })},
    {"v_max_i64", rare([](i64 a, i64 b) { return greatest(a, b); })},
    {"v_min_u64", rare([](u64 a, u64 b) { return least(a, b); })},
    {"v_max_u64", rare([](u64 a, u64 b) { return greatest(a, b); })},
    {"v_add_min_i32", rare([](i32 a, i32 b, i32 c) { return least(saturated_sum(a, b), c); }), always_saturates},
    {"v_add_max_i32", rare([](i32 a, i32 b, i32 c) { return greatest(saturated_sum(a, b), c); }), always_saturates},
    {"v_add_min_u32", rare([](u32 a, u32 b, u32 c) { return least(saturated_sum(a, b), c); }), always_saturates},
    {"v_add_max_u32", rare([](u32 a, u32 b, u32 c) { return greatest(saturated_sum(a, b), c); }), always_saturates},
    {"v_pk_add_min_i16", rare([](i16 a, i16 b, i16 c) { return least(saturated_sum(a, b), c); }), always_saturates},
    {"v_pk_add_max_i16", rare([](i16 a, i16 b, i16 c) { return greatest(saturated_sum(a, b), c); }), always_saturates},
    {"v_pk_add_min_u16", rare([](u16 a, u16 b, u16 c) { return least(saturated_sum(a, b), c); }), always_saturates},
    {"v_pk_add_max_u16", rare([](u16 a, u16 b, u16 c) { return greatest(saturated_sum(a, b), c); }), always_saturates},

    {"v_not_b32", op([](u32 a) { return ~a; })},
    {"v_and_b32", op([](u32 a, u32 b) { return a & b; })},
    {"v_or_b32", op([](u32 a, u32 b) { return a | b; })},
    {"v_xor_b32", op([](u32 a, u32 b) { return a ^ b; })},
    {"v_xnor_b32", rare([](u32 a, u32 b) { return ~(a ^ b); })},
    {"v_or3_b32", op([](u32 a, u32 b, u32 c) { return a | b | c; })},
    {"v_xor3_b32", op([](u32 a, u32 b, u32 c) { return a ^ b ^ c; })},
    {"v_and_or_b32", op([](u32 a, u32 b, u32 c) { return (a & b) | c; })},
    {"v_lshl_or_b32", op([](u32 a, u32 b, u32 c) { return a << b % 32 | c; })},
    {"v_bfi_b32", op([](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); })},
    {"v_bitop3_b32", op([](u32 a, u32 b, u32 c, u32 table) { return look_up_bits(a, b, c, table); })},
    {"v_bitop2_b32", op([](u32 a, u32 b, u32 table) { return look_up_bits(a, b, 0, table); })},
    {"v_prng_b32", rare([](u32 a) { return a << 1 ^ (a >> 31 ? 197 : 0); })},
    {"v_lshlrev_b32", op([](u32 a, u32 b) { return b << a % 32; })},
    {"v_lshrrev_b32", op([](u32 a, u32 b) { return b >> a % 32; })},
    {"v_ashrrev_i32", op([](u32 a, i32 b) { return b >> a % 32; })},
    {"v_lshlrev_b64", op([](u32 a, u64 b) { return b << a % 64; })},
    {"v_lshrrev_b64", op([](u32 a, u64 b) { return b >> a % 64; })},
    {"v_ashrrev_i64", op([](u32 a, i64 b) { return b >> a % 64; })},
    {"v_alignbit_b32", op([](u32 a, u32 b, u32 c) { return u32(joined(a, b) >> c % 32); })},
    {"v_alignbyte_b32", rare([](u32 a, u32 b, u32 c) { return u32(joined(a, b) >> c % 4 * 8); })},
    {"v_perm_b32", op([](u32 a, u32 b, u32 c) { return permute_bytes(joined(a, b), c); })},
    {"v_bfe_u32", op([](u32 a, u32 b, u32 c) { return bit_field(a, b % 32, c % 32); })},
    {"v_bfe_i32", op([](i32 a, u32 b, u32 c) { return bit_field(a, b % 32, c % 32); })},
    {"v_bfm_b32", rare([](u32 a, u32 b) { return ((1u << a % 32) - 1) << b % 32; })},
    {"v_bfrev_b32", op([](u32 a) { return reverse_bits(a); })},
    {"v_ffbl_b32 v_ctz_i32_b32", rare([](u32 a) { return lowest_one(a); })},
    {"v_ffbh_u32 v_clz_i32_u32", op([](u32 a) { return leading_zeros(a); })},
    {"v_ffbh_i32 v_cls_i32", rare([](i32 a) { return leading_signs(a); })},
    {"v_bcnt_u32_b32", op([](u32 a, u32 b) { return std::popcount(a) + b; })},
    {"v_mbcnt_lo_u32_b32", op([](u32 a, u32 b, i32 lane) { return below_lane(a, lane) + b; }), reads_lane_id},
    {"v_mbcnt_hi_u32_b32", op([](u32 a, u32 b, i32 lane) { return below_lane(a, lane - 32) + b; }), reads_lane_id},

    {"v_add_u16 v_add_nc_u16 v_pk_add_u16", op([](u16 a, u16 b) { return u16(a + b); })},
    {"v_add_u16 v_add_nc_u16 v_pk_add_u16", rare([](u16 a, u16 b) { return saturate<u16>(a + b); }), saturating},
    {"v_sub_u16 v_sub_nc_u16 v_pk_sub_u16", rare([](u16 a, u16 b) { return u16(a - b); })},
    {"v_sub_u16 v_sub_nc_u16 v_pk_sub_u16", rare([](u16 a, u16 b) { return saturate<u16>(a - b); }), saturating},
    {"v_subrev_u16", rare([](u16 a, u16 b) { return u16(b - a); })},
    {"v_subrev_u16", rare([](u16 a, u16 b) { return saturate<u16>(b - a); }), saturating},
    {"v_add_i16 v_add_nc_i16 v_pk_add_i16", rare([](i16 a, i16 b) { return i16(a + b); }), keeps_half},
    {"v_add_i16 v_add_nc_i16 v_pk_add_i16", rare([](i16 a, i16 b) { return saturate<i16>(a + b); }), keeps_half | saturating},
    {"v_sub_i16 v_sub_nc_i16 v_pk_sub_i16", rare([](i16 a, i16 b) { return i16(a - b); }), keeps_half},
    {"v_sub_i16 v_sub_nc_i16 v_pk_sub_i16", rare([](i16 a, i16 b) { return saturate<i16>(a - b); }), keeps_half | saturating},
    {"v_mul_lo_u16 v_pk_mul_lo_u16", rare([](u16 a, u16 b) { return u16(u32(a) * b); })},
    {"v_mad_legacy_u16 v_mad_legacy_i16", rare([](u16 a, u16 b, u16 c) { return u16(u32(a) * b + c); })},
    {"v_mad_u16 v_mad_i16 v_pk_mad_u16 v_pk_mad_i16", rare([](u16 a, u16 b, u16 c) { return u16(u32(a) * b + c); }), keeps_half},
    {"v_mad_u16 v_pk_mad_u16", rare([](u16 a, u16 b, u16 c) { return saturate<u16>(u32(a) * b + c); }), keeps_half | saturating},
    {"v_mad_i16 v_pk_mad_i16", rare([](i16 a, i16 b, i16 c) { return saturate<i16>(a * b + c); }), keeps_half | saturating},
    {"v_min_i16 v_pk_min_i16", rare([](i16 a, i16 b) { return least(a, b); })},
    {"v_min_u16 v_pk_min_u16", rare([](u16 a, u16 b) { return least(a, b); })},
    {"v_max_i16 v_pk_max_i16", rare([](i16 a, i16 b) { return greatest(a, b); })},
    {"v_max_u16 v_pk_max_u16", rare([](u16 a, u16 b) { return greatest(a, b); })},
    {"v_min3_i16 v_pk_min3_i16", rare([](i16 a, i16 b, i16 c) { return min3(a, b, c); }), keeps_half},
    {"v_min3_u16 v_pk_min3_u16", rare([](u16 a, u16 b, u16 c) { return min3(a, b, c); }), keeps_half},
    {"v_max3_i16 v_pk_max3_i16", rare([](i16 a, i16 b, i16 c) { return max3(a, b, c); }), keeps_half},
    {"v_max3_u16 v_pk_max3_u16", rare([](u16 a, u16 b, u16 c) { return max3(a, b, c); }), keeps_half},
    {"v_med3_i16", rare([](i16 a, i16 b, i16 c) { return med3(a, b, c); }), keeps_half},
    {"v_med3_u16", rare([](u16 a, u16 b, u16 c) { return med3(a, b, c); }), keeps_half},
    {"v_lshlrev_b16 v_pk_lshlrev_b16", op([](u16 a, u16 b) { return u16(b << a % 16); })},
    {"v_lshrrev_b16 v_pk_lshrrev_b16", rare([](u16 a, u16 b) { return u16(b >> a % 16); })},
    {"v_ashrrev_i16 v_pk_ashrrev_i16", rare([](u16 a, i16 b) { return i16(b >> a % 16); })},
    {"v_not_b16", rare([](u16 a) { return u16(~a); })},
    {"v_and_b16", rare([](u16 a, u16 b) { return u16(a & b); })},
    {"v_or_b16", rare([](u16 a, u16 b) { return u16(a | b); })},
    {"v_xor_b16", rare([](u16 a, u16 b) { return u16(a ^ b); })},
    {"v_bitop3_b16", rare([](u16 a, u16 b, u16 c, u32 table) { return u16(look_up_bits(a, b, c, table)); }), keeps_half},
    {"v_ashr_pk_i8_i32", rare([](i32 a, i32 b, u32 c) { return shift_and_pack<i8>(a, b, c); }), keeps_half},
    {"v_ashr_pk_u8_i32", rare([](i32 a, i32 b, u32 c) { return shift_and_pack<u8>(a, b, c); }), keeps_half},
    {"v_sat_pk_u8_i16", rare([](Pair<i16> a) { return shift_and_pack<u8>(a.low, a.high, 0); })},

    {"v_sad_u8", rare([](u32 a, u32 b, u32 c) { return u32(sum_elements<8>(a, b, distance) + c); })},
    {"v_sad_hi_u8", rare([](u32 a, u32 b, u32 c) { return u32((sum_elements<8>(a, b, distance) << 16) + c); })},
    {"v_sad_u16", rare([](u32 a, u32 b, u32 c) { return u32(sum_elements<16>(a, b, distance) + c); })},
    {"v_sad_u32", rare([](u32 a, u32 b, u32 c) { return distance(a, b) + c; })},
    {"v_msad_u8", rare([](u32 a, u32 b, u32 c) { return u32(sum_elements<8>(a, b, [](u32 x, u32 y) { return y ? distance(x, y) : 0; }) + c); })},
    {"v_lerp_u8", rare([](u32 a, u32 b, u32 c) { return mean_bytes(a, b, c); })},
    {"v_dot2_i32_i16", rare([](i32 a, i32 b, i32 c) { return i32(dot<16>(a, b, c)); })},
    {"v_dot2_i32_i16", rare([](i32 a, i32 b, i32 c) { return saturate<i32>(dot<16>(a, b, c)); }), saturating},
    {"v_dot2c_i32_i16", rare([](i32 a, i32 b, i32 c) { return i32(dot<16>(a, b, c)); }), accumulates},
    {"v_dot2_u32_u16", rare([](u32 a, u32 b, u32 c) { return u32(dot<16>(a, b, c)); })},
    {"v_dot2_u32_u16", rare([](u32 a, u32 b, u32 c) { return saturate<u32>(dot<16>(a, b, c)); }), saturating},
    {"v_dot4_i32_i8", rare([](i32 a, i32 b, i32 c) { return i32(dot<8>(a, b, c)); })},
    {"v_dot4_i32_i8", rare([](i32 a, i32 b, i32 c) { return saturate<i32>(dot<8>(a, b, c)); }), saturating},
    {"v_dot4c_i32_i8", rare([](i32 a, i32 b, i32 c) { return i32(dot<8>(a, b, c)); }), accumulates},
    {"v_dot4_u32_u8", rare([](u32 a, u32 b, u32 c) { return u32(dot<8>(a, b, c)); })},
    {"v_dot4_u32_u8", rare([](u32 a, u32 b, u32 c) { return saturate<u32>(dot<8>(a, b, c)); }), saturating},
    {"v_dot8_i32_i4", rare([](i32 a, i32 b, i32 c) { return i32(dot<4>(a, b, c)); })},
    {"v_dot8_i32_i4", rare([](i32 a, i32 b, i32 c) { return saturate<i32>(dot<4>(a, b, c)); }), saturating},
    {"v_dot8c_i32_i4", rare([](i32 a, i32 b, i32 c) { return i32(dot<4>(a, b, c)); }), accumulates},
    {"v_dot8_u32_u4", rare([](u32 a, u32 b, u32 c) { return u32(dot<4>(a, b, c)); })},
    {"v_dot8_u32_u4", rare([](u32 a, u32 b, u32 c) { return saturate<u32>(dot<4>(a, b, c)); }), saturating},
    {"v_dot4_i32_iu8", rare([](u32 a, u32 b, i32 c, u32 signs) { return i32(mixed_dot<8>(a, b, c, signs)); })},
    {"v_dot4_i32_iu8", rare([](u32 a, u32 b, i32 c, u32 signs) { return saturate<i32>(mixed_dot<8>(a, b, c, signs)); }), saturating},
    {"v_dot8_i32_iu4", rare([](u32 a, u32 b, i32 c, u32 signs) { return i32(mixed_dot<4>(a, b, c, signs)); })},
    {"v_dot8_i32_iu4", rare([](u32 a, u32 b, i32 c, u32 signs) { return saturate<i32>(mixed_dot<4>(a, b, c, signs)); }), saturating},
};
// clang-format on

} // namespace

std::span<const VectorRow> integer_rows() { return table; }

} // namespace gfxisa
