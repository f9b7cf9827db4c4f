// The number formats that matrix instructions and conversions read from packed registers.
#pragma once

#include "wave.h"

#include <gfxisa/processor.h>
#include <optional>
#include <span>
#include <string_view>

namespace gfxisa {

// The narrow ones come first. The first five are in the order in which an f8f6f4 instruction numbers them.
enum class Number : u8 { Fp8, Bf8, Fp6, Bf6, Fp4, Fp8Fnuz, Bf8Fnuz, F16, Bf16, F32, Xf32, F64, I8, U8, I4, U4 };

// As a mnemonic spells it. Nothing for an unknown name, or for 8-bit floats on a processor that has none.
std::optional<Number> number_named(std::string_view name, const Processor &processor);

constexpr u32 bits_in(Number number) {
    constexpr u8 bits[] = {8, 8, 6, 6, 4, 8, 8, 16, 16, 32, 32, 64, 8, 8, 4, 4};
    return bits[u8(number)];
}

constexpr bool is_narrow(Number number) { return number < Number::F16; }
constexpr bool is_integer(Number number) { return number >= Number::I8; }

// The value of every code of a narrow format.
std::span<const f32, 256> values_of(Number number);

// These take floats of up to 32 bits.
f64 decode(Number number, u32 code);
// Rounds to nearest, or with `noise` adds that fraction of the last place, out of 2^32, and truncates.
// What is too large becomes infinity, or NaN in a format that has none, unless it `saturates`.
u32 encode(Number number, f64 value, bool saturates, std::optional<u32> noise);

// Elements are packed across consecutive registers, and one of six bits may straddle two.
inline u32 packed_element(const u32 *registers, int lane, u32 index, u32 bits) {
    u32 first = index * bits, shift = first % 32;
    const u32 *dword = registers + first / 32 * most_lanes + lane;
    u64 both = dword[0] | (shift + bits > 32 ? u64(dword[most_lanes]) << 32 : 0);
    return both >> shift & ((u64(1) << bits) - 1);
}

} // namespace gfxisa
