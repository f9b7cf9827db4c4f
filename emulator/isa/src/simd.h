// Loops over lanes, compiled once for each generation of x86-64 and chosen when the program runs.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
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

// A vector register is an array of 64 dwords at either width, and the halves of a 64-bit value are in consecutive
// registers. A wave of 32 lanes never has the others in EXEC. So code that obeys EXEC is right at both widths when it
// loops over `most_lanes`, and code that must be quick takes the width as its template parameter `lanes`.
inline constexpr int most_lanes = 64, fewest_lanes = 32;
constexpr Mask all_of(int lanes) { return ~Mask{0} >> (most_lanes - lanes); }

// A loop may write a register that it reads, because no lane depends on another. `lanes` is a constant.
#define EACH_LANE(lane, lanes) _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int lane = 0; lane < (lanes); ++lane)

// For the tables, which are most of the build and so are compiled once for both widths: `lanes` is a variable.
// `visit` gets the first of each 32 lanes.
template <class Visit> [[gnu::always_inline]] inline void each_half(int lanes, Visit visit) {
    size_t first = 0;
    do
        visit(first);
    while ((first += fewest_lanes) < size_t(lanes));
}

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

template <int lanes = most_lanes> void splat(u32 *to, u32 value) { EACH_LANE(lane, lanes) to[lane] = value; }

inline u32 flag_of(u32 half_mask, int lane) { return half_mask & lane_bits[lane] ? ~0u : 0; }

// Gives each lane all ones or all zeros.
template <int lanes = most_lanes> void expand(u32 *to, Mask mask) {
    EACH_LANE(lane, 32) {
        to[lane] = flag_of(mask, lane);
        if constexpr (lanes > 32)
            to[lane + 32] = flag_of(mask >> 32, lane);
    }
}

template <int lanes = most_lanes> Mask compress(const u32 *flags) {
    u32 low = 0, high = 0;
    EACH_LANE(lane, 32) {
        low |= flags[lane] & lane_bits[lane];
        if constexpr (lanes > 32)
            high |= flags[lane + 32] & lane_bits[lane];
    }
    return u64(high) << 32 | low;
}

template <int lanes = most_lanes> void merge(u32 *to, const u32 *from, Mask mask) {
    auto blend = [&](int lane, u32 chosen) { to[lane] = (from[lane] & chosen) | (to[lane] & ~chosen); };
    EACH_LANE(lane, 32) {
        blend(lane, flag_of(mask, lane));
        if constexpr (lanes > 32)
            blend(lane + 32, flag_of(mask >> 32, lane));
    }
}

} // namespace gfxisa
