// Loops over 64 lanes, compiled once for each generation of x86-64 and chosen when the program runs.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace gfxisa {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;

using Mask = u64; // a bit for each lane
inline constexpr int lanes = 64;
inline constexpr Mask all_lanes = ~Mask{0};

// A vector register is an array of 64 dwords. The halves of a 64-bit value are in consecutive registers.
// A loop may write a register that it reads, because no lane depends on another.
#define EACH_LANE(lane) _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int lane = 0; lane < lanes; ++lane)

enum class Simd { Sse2, Avx2, Avx512 };

// The best that this CPU has, or what GFXFORGE_EMULATOR_SIMD lowers it to.
Simd detect_simd();
inline Simd host_simd() {
    static const Simd level = detect_simd();
    return level;
}

template <class Function> struct Clones {
    std::array<Function *, 3> versions{};
    Function *best() const { return versions[static_cast<int>(host_simd())]; }
};

#define WITH_AVX2 gnu::target("avx2,fma,f16c,bmi,bmi2")
#define WITH_AVX512 gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512cd,fma,f16c,bmi,bmi2")

template <auto function, class = decltype(function)> struct Cloner;
template <auto function, class... Arguments> struct Cloner<function, void (*)(Arguments...)> {
    using Function = void(Arguments...);
    [[gnu::flatten, gnu::noinline]] static void sse2(Arguments... arguments) { function(arguments...); }
    [[gnu::flatten, gnu::noinline, WITH_AVX2]] static void avx2(Arguments... arguments) { function(arguments...); }
    [[gnu::flatten, gnu::noinline, WITH_AVX512]] static void avx512(Arguments... arguments) { function(arguments...); }
};

// One function for every level, or one that is written for each.
template <auto sse2, auto avx2 = sse2, auto avx512 = avx2>
inline constexpr Clones<typename Cloner<sse2>::Function> cloned{
    {Cloner<sse2>::sse2, Cloner<avx2>::avx2, Cloner<avx512>::avx512}};

// For code that writes 256 bits at a time. AVX-512 would read two such writes as one, and wait for both to retire.
template <auto sse2, auto avx2>
inline constexpr Clones<typename Cloner<sse2>::Function> cloned_up_to_avx2{
    {Cloner<sse2>::sse2, Cloner<avx2>::avx2, Cloner<avx2>::avx2}};

inline bool has_lane(Mask mask, int lane) { return mask >> lane & 1; }

template <class Visit> void each_active(Mask mask, Visit visit) {
    for (; mask; mask &= mask - 1)
        visit(std::countr_zero(mask));
}

// Masks are handled in halves of 32 bits against this table, which vectorises where a 64-bit shift does not.
alignas(64) inline constexpr auto lane_bits = [] {
    std::array<u32, 32> bits{};
    for (int lane = 0; lane < 32; ++lane)
        bits[lane] = 1u << lane;
    return bits;
}();

#define EACH_LANE_PAIR(lane) _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int lane = 0; lane < 32; ++lane)

inline void splat(u32 *to, u32 value) { EACH_LANE(lane) to[lane] = value; }

// Gives each lane all ones or all zeros.
inline void expand(u32 *to, Mask mask) {
    EACH_LANE_PAIR(lane) {
        to[lane] = u32(mask) & lane_bits[lane] ? ~0u : 0;
        to[lane + 32] = u32(mask >> 32) & lane_bits[lane] ? ~0u : 0;
    }
}

inline Mask compress(const u32 *flags) {
    u32 low = 0, high = 0;
    EACH_LANE_PAIR(lane) {
        low |= flags[lane] & lane_bits[lane];
        high |= flags[lane + 32] & lane_bits[lane];
    }
    return u64(high) << 32 | low;
}

inline void merge(u32 *to, const u32 *from, Mask mask) {
    EACH_LANE_PAIR(lane) {
        u32 low = u32(mask) & lane_bits[lane] ? ~0u : 0, high = u32(mask >> 32) & lane_bits[lane] ? ~0u : 0;
        to[lane] = (from[lane] & low) | (to[lane] & ~low);
        to[lane + 32] = (from[lane + 32] & high) | (to[lane + 32] & ~high);
    }
}

} // namespace gfxisa
