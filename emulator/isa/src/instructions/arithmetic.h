// What the scalar and vector tables share: the types of operands, and arithmetic on bits.
#pragma once

#include "wave.h"

#include <limits>
#include <type_traits>

namespace gfxisa {

// A result that also sets SCC, or a lane's carry.
template <class T> struct Flagged {
    T value;
    bool flag;
};

struct bf16 {
    u16 bits;
    operator f32() const { return std::bit_cast<f32>(u32(bits) << 16); }
    static bf16 nearest(f32 value) {
        u32 bits = std::bit_cast<u32>(value);
        return {u16(value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
    }
};

// Two 16-bit values in a dword.
template <class T> struct Pair {
    T low, high;
};

template <class T> inline constexpr Type type_of = sizeof(T) == 2 ? Type::B16 : Type::B32;
template <> inline constexpr Type type_of<bool> = Type::Flag;
template <> inline constexpr Type type_of<u64> = Type::B64;
template <> inline constexpr Type type_of<i64> = Type::I64;
template <> inline constexpr Type type_of<f16> = Type::F16;
template <> inline constexpr Type type_of<bf16> = Type::BF16;
template <> inline constexpr Type type_of<f32> = Type::F32;
template <> inline constexpr Type type_of<f64> = Type::F64;
template <class T> inline constexpr Type type_of<Flagged<T>> = type_of<T>;
template <> inline constexpr Type type_of<Pair<f16>> = Type::PackedF16;
template <> inline constexpr Type type_of<Pair<bf16>> = Type::PackedBF16;

template <class T> inline constexpr bool is_flagged = std::is_same_v<T, bool>;
template <class T> inline constexpr bool is_flagged<Flagged<T>> = true;

// The unsigned integer as large as T.
template <class T> using Bits = std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;
template <class T> Bits<T> bits_of(T value) { return std::bit_cast<Bits<T>>(value); }

template <class T> inline constexpr u32 width = sizeof(T) * 8;

template <class T> T least(T a, T b) { return b < a ? b : a; }
template <class T> T greatest(T a, T b) { return a < b ? b : a; }

template <class To, class From> To saturate(From value) {
    return To(least<From>(greatest<From>(value, std::numeric_limits<To>::min()), std::numeric_limits<To>::max()));
}

// `count` bits from `offset`, sign-extended if T is signed.
template <class T> T bit_field(T value, u32 offset, u32 count) {
    u32 unused = width<T> - least(count, width<T>);
    return count == 0 ? 0 : T(Bits<T>(value >> offset) << unused % width<T>) >> unused % width<T>;
}

inline u32 reverse_bits(u32 value) {
    value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
    value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
    value = (value & 0x0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(value);
}

// These give -1 when there is no such bit.
template <class T> i32 lowest_one(T value) { return value ? std::countr_zero(value) : -1; }
template <class T> i32 leading_zeros(T value) { return value ? std::countl_zero(value) : -1; }
template <class T> i32 leading_signs(T value) { return leading_zeros(Bits<T>(value < 0 ? ~value : value)); }

inline Flagged<u32> add_with_carry(u32 a, u32 b, bool carry) {
    u32 partial = a + b, sum = partial + carry;
    return {sum, bool((partial < a) | (sum < partial))};
}

inline Flagged<u32> subtract_with_borrow(u32 a, u32 b, bool borrow) {
    u32 partial = a - b, difference = partial - borrow;
    return {difference, bool((a < b) | (partial < difference))};
}

} // namespace gfxisa
