// PTX's integer, logic and video instructions. Nothing here overflows or shifts in a way that C++ leaves undefined.
#pragma once
#include "../integer_intrinsics.h"
#include "types.h"

namespace gfxforge::ptx {

template <class T> GFXFORGE_INLINE T plus(T a, T b) { return T(u64(a) + u64(b)); }
template <class T> GFXFORGE_INLINE T minus(T a, T b) { return T(u64(a) - u64(b)); }

template <class T> GFXFORGE_INLINE T between(T value, T least, T most) {
    return value < least ? least : value > most ? most : value;
}
template <class To, class From> GFXFORGE_INLINE To clamped(From value) {
    using Either = std::conditional_t<sizeof(To) < 8 && (sizeof(From) < 8 || std::is_signed_v<From>), s64, __int128>;
    return To(between<Either>(value, Range<To>::least, Range<To>::most));
}

template <class T> GFXFORGE_INLINE auto wide_product(T a, T b) {
    using Signed = std::conditional_t<sizeof(T) == 2, s32, std::conditional_t<sizeof(T) == 4, s64, __int128>>;
    return std::conditional_t<std::is_signed_v<T>, Signed, Unsigned<2 * sizeof(T)>>(a) * b;
}
template <Modifier half, class T> GFXFORGE_INLINE T product(T a, T b) {
    return T(wide_product(a, b) >> (half == dot_hi ? width<T> : 0));
}
template <Modifier half, class T> GFXFORGE_INLINE T product24(T a, T b) {
    return T(wide_product<T>(T(u32(a) << 8) >> 8, T(u32(b) << 8) >> 8) >> (half == dot_hi ? 16 : 0));
}

// NVIDIA's cards give all ones for a division by zero.
template <class T> GFXFORGE_INLINE T quotient(T a, T b) {
    return b == 0 ? T(-1) : std::is_signed_v<T> && b == T(-1) ? minus(T(0), a) : T(a / b);
}
template <class T> GFXFORGE_INLINE T remainder(T a, T b) {
    return b == 0 ? T(-1) : std::is_signed_v<T> && b == T(-1) ? T(0) : T(a % b);
}

// A carry passes between statements and between functions, and only the LDS has a place for each thread that both can
// name. Once they are inlined the optimiser keeps it in a register, and drops the array.
static GFXFORGE_INLINE bool &carry() {
    __shared__ bool flags[1024];
    return flags[thread_in_block()];
}
template <bool takes, bool gives, class T> static GFXFORGE_INLINE T add_carrying(T a, T b, bool otherwise = false) {
    Unsigned<sizeof(T)> sum, out;
    if constexpr (sizeof(T) == 4)
        sum = __builtin_addc(a, b, takes ? carry() : otherwise, &out);
    else
        sum = __builtin_addcll(a, b, takes ? carry() : otherwise, &out);
    if (gives)
        carry() = out;
    return T(sum);
}
// The flag is the adder's carry, which is the opposite of a borrow. That shows where a chain mixes the two.
template <bool takes, bool gives, class T> static GFXFORGE_INLINE T subtract_carrying(T a, T b) {
    return add_carrying<takes, gives, T>(a, ~b, true);
}

template <class T> GFXFORGE_INLINE T shift_left(T a, u32 by) { return by < width<T> ? T(u64(a) << by) : T(0); }
template <class T> GFXFORGE_INLINE T shift_right(T a, u32 by) {
    return by < width<T> ? T(a >> by) : std::is_signed_v<T> ? T(a >> (width<T> - 1)) : T(0);
}
template <Modifier mode> GFXFORGE_INLINE u32 limited(u32 by) { return mode == dot_wrap ? by & 31 : by < 32 ? by : 32; }
template <Modifier side, Modifier mode> GFXFORGE_INLINE u32 funnel_shift(u32 low, u32 high, u32 by) {
    const u64 both = u64(high) << 32 | low;
    return side == dot_l ? both << limited<mode>(by) >> 32 : both >> limited<mode>(by);
}

// The table is a constant, so only the terms that it has are left.
GFXFORGE_INLINE u32 by_truth_table(u32 a, u32 b, u32 c, u32 table) {
    const auto choose = [](u32 by, u32 one, u32 zero) { return (by & one) | (~by & zero); };
    const auto of_c = [&](int row) { return choose(c, -(table >> (row + 1) & 1), -(table >> row & 1)); };
    return choose(a, choose(b, of_c(6), of_c(4)), choose(b, of_c(2), of_c(0)));
}

template <bool as_shift, class T> GFXFORGE_INLINE u32 find_highest(T a) {
    const Unsigned<sizeof(T)> bits = std::is_signed_v<T> && a >> (width<T> - 1) ? ~a : a;
    return !bits ? ~0u : as_shift ? __builtin_clzg(bits) : width<T> - 1 - __builtin_clzg(bits);
}
GFXFORGE_INLINE u32 find_nth(u32 bits, u32 start, s32 count) { return GFXFORGE_OWN(__fns)(bits, start, count); }

// Of a field's start and length, the forms of 32 bits read one byte.
template <class T> GFXFORGE_INLINE u32 field_bound(u32 given) { return sizeof(T) == 4 ? given & 255 : given; }

template <class T> GFXFORGE_INLINE T extract_field(T a, u32 start, u32 length) {
    length = field_bound<T>(length);
    const u32 above = length < width<T> ? width<T> - length : 0;
    return shift_right(shift_left(shift_right(a, field_bound<T>(start)), above), above);
}
template <class T> GFXFORGE_INLINE T insert_field(T field, T into, u32 start, u32 length) {
    const T mask = shift_left<T>(~shift_left(~T(0), field_bound<T>(length)), field_bound<T>(start));
    return (into & ~mask) | (shift_left(field, field_bound<T>(start)) & mask);
}

template <Modifier mode> GFXFORGE_INLINE u32 permute(u32 a, u32 b, u32 selector) {
    // Each mode is four selectors of the plain form.
    constexpr u64 selectors = mode == dot_f4e   ? 0x6543'5432'4321'3210
                              : mode == dot_b4e ? 0x0123'7012'6701'5670
                              : mode == dot_rc8 ? 0x3333'2222'1111'0000
                              : mode == dot_ecl ? 0x3333'3222'3211'3210
                              : mode == dot_ecr ? 0x3210'2210'1110'0000
                                                : 0x3232'1010'3232'1010;
    if (mode != dot_none)
        selector = selectors >> 16 * (selector & 3);
    const u32 spread = (selector & 15) | (selector & 0xf0) << 4 | (selector & 0xf00) << 8 | (selector & 0xf000) << 12;
    const u32 bytes = __builtin_amdgcn_perm(b, a, spread & 0x07070707), to_sign = (spread >> 3 & 0x01010101) * 255;
    return (bytes & ~to_sign) | ((bytes >> 7 & 0x01010101) * 255 & to_sign);
}

template <int bits, class T> GFXFORGE_INLINE s32 part_of(T word, int index) {
    return T(u32(word) << (32 - bits - bits * index)) >> (32 - bits);
}
template <int bits, Modifier half = dot_lo, class A, class B> GFXFORGE_INLINE u32 dot_product(A a, B b, u32 sum) {
#pragma unroll
    for (int index = 0; index < 32 / bits; ++index)
        sum += part_of<bits>(a, index) * part_of<8>(b, index + (half == dot_hi ? 2 : 0));
    return sum;
}

template <class T, int bits> GFXFORGE_INLINE s32 clamped_to_bits(s32 value) {
    return std::is_signed_v<T> ? between(value, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)
                               : between(value, 0, (1 << bits) - 1);
}
template <class T, int bits> GFXFORGE_INLINE u32 pack_clamped(s32 high, s32 low, u32 above) {
    constexpr u32 mask = (1u << bits) - 1;
    return (above << bits | (clamped_to_bits<T, bits>(high) & mask)) << bits | (clamped_to_bits<T, bits>(low) & mask);
}

template <Modifier operation, class T> GFXFORGE_INLINE T video_step(T a, T b) {
    // clang-format off
    switch (operation) {
    case dot_none: return a;
    case dot_add: return a + b;
    case dot_sub: return a - b;
    case dot_absdiff: return a < b ? b - a : a - b;
    case dot_avrg: return (a + b + (a + b >= 0)) >> 1;
    case dot_min: return a < b ? a : b;
    case dot_max: return a < b ? b : a;
    default: return is_true<operation>(a, b);
    }
    // clang-format on
}
// These are what ptxas makes of the instructions for an H100. Against the manual, u32 has no
// upper limit, a sum is cut to s32 before a second operation, and with a u32 result that operation is unsigned.
template <Modifier operation, class D, bool saturates, Modifier then = dot_none>
GFXFORGE_INLINE D video(s64 a, s64 b, D c = 0) {
    using Wide = std::conditional_t<std::is_signed_v<D>, s64, u64>;
    const s64 result = video_step<operation>(a, b);
    if (saturates)
        return std::is_signed_v<D> ? clamped<D>(result) : result < 0 ? 0 : D(result);
    return D(video_step<then, Wide>(operation == dot_add || operation == dot_sub ? s32(result) : result, c));
}
template <Modifier operation, int count, Modifier mode, class A, class B, class D>
GFXFORGE_INLINE D video_parts(A a, B b, D c) {
    constexpr int bits = 32 / count;
    u32 result = mode == dot_add ? c : 0;
#pragma unroll
    for (int index = 0; index < count; ++index) {
        s32 part = video_step<operation>(part_of<bits>(a, index), part_of<bits>(b, index));
        part = mode == dot_sat ? clamped_to_bits<D, bits>(part) : part;
        result += mode == dot_add ? part : (part & ((1u << bits) - 1)) << bits * index;
    }
    return result;
}

} // namespace gfxforge::ptx
