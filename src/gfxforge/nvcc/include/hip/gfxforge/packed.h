// CUDA's SIMD intrinsics: two halfwords or four bytes in a word. Part of intrinsics.h.
#pragma once

namespace gfxforge {

template <class Part> __device__ inline int part(unsigned word, unsigned index) {
    return static_cast<Part>(word >> 8 * sizeof(Part) * index);
}

template <class Part, class Operation> __device__ inline unsigned by_parts(unsigned x, unsigned y, Operation apply) {
    unsigned result = 0;
#pragma unroll
    for (unsigned index = 0; index < 4 / sizeof(Part); ++index) {
        auto bits = static_cast<std::make_unsigned_t<Part>>(apply(part<Part>(x, index), part<Part>(y, index)));
        result |= unsigned{bits} << 8 * sizeof(Part) * index;
    }
    return result;
}

template <class Part> __device__ inline int saturated(int value) {
    constexpr int high = (1 << (8 * sizeof(Part) - std::is_signed<Part>::value)) - 1;
    constexpr int low = std::is_signed<Part>::value ? -high - 1 : 0;
    return value < low ? low : value > high ? high : value;
}

template <class Part> __device__ inline unsigned sum_of_differences(unsigned x, unsigned y) {
    unsigned sum = 0;
    for (unsigned index = 0; index < 4 / sizeof(Part); ++index)
        sum += __builtin_abs(part<Part>(x, index) - part<Part>(y, index));
    return sum;
}

// The parts of `x`, times as many bytes of `y` from `first` on.
template <class Part, class Byte> __device__ inline unsigned dot(unsigned x, unsigned y, unsigned sum, unsigned first) {
    for (unsigned index = 0; index < 4 / sizeof(Part); ++index)
        sum += part<Part>(x, index) * part<Byte>(y, first + index);
    return sum;
}

} // namespace gfxforge

#define GFXFORGE_PARTS(name, Type, result)                                                                             \
    GFXFORGE_FALLBACK unsigned name(unsigned first, unsigned second = 0) {                                             \
        using Part = Type;                                                                                             \
        return gfxforge::by_parts<Part>(first, second, [](int x, int y) { return result; });                           \
    }
#define GFXFORGE_BOTH(name, sign, result)                                                                              \
    GFXFORGE_PARTS(name##2, sign short, result) GFXFORGE_PARTS(name##4, sign char, result)
#define GFXFORGE_EITHER(name, result) GFXFORGE_BOTH(name##s, signed, result) GFXFORGE_BOTH(name##u, unsigned, result)
#define GFXFORGE_ORDER(name, relation)                                                                                 \
    GFXFORGE_EITHER(__vcmp##name, -(x relation y)) GFXFORGE_EITHER(__vset##name, x relation y)

GFXFORGE_BOTH(__vabs, signed, __builtin_abs(x))
GFXFORGE_BOTH(__vabsss, signed, gfxforge::saturated<Part>(__builtin_abs(x)))
GFXFORGE_BOTH(__vneg, signed, -x)
GFXFORGE_BOTH(__vnegss, signed, gfxforge::saturated<Part>(-x))
GFXFORGE_BOTH(__vadd, unsigned, x + y)
GFXFORGE_BOTH(__vaddss, signed, gfxforge::saturated<Part>(x + y))
GFXFORGE_BOTH(__vaddus, unsigned, gfxforge::saturated<Part>(x + y))
GFXFORGE_BOTH(__vsub, unsigned, x - y)
GFXFORGE_BOTH(__vsubss, signed, gfxforge::saturated<Part>(x - y))
GFXFORGE_BOTH(__vsubus, unsigned, gfxforge::saturated<Part>(x - y))
GFXFORGE_BOTH(__vhaddu, unsigned, (x + y) >> 1)
GFXFORGE_BOTH(__vcmpeq, unsigned, -(x == y))
GFXFORGE_BOTH(__vcmpne, unsigned, -(x != y))
GFXFORGE_BOTH(__vseteq, unsigned, x == y)
GFXFORGE_BOTH(__vsetne, unsigned, x != y)
GFXFORGE_EITHER(__vabsdiff, __builtin_abs(x - y))
GFXFORGE_EITHER(__vavg, (x + y + (x + y >= 0)) >> 1)
GFXFORGE_EITHER(__vmax, x < y ? y : x)
GFXFORGE_EITHER(__vmin, y < x ? y : x)
GFXFORGE_ORDER(ge, >=)
GFXFORGE_ORDER(gt, >)
GFXFORGE_ORDER(le, <=)
GFXFORGE_ORDER(lt, <)
#undef GFXFORGE_ORDER
#undef GFXFORGE_EITHER
#undef GFXFORGE_BOTH
#undef GFXFORGE_PARTS

GFXFORGE_FALLBACK unsigned __vsads2(unsigned x, unsigned y) { return gfxforge::sum_of_differences<short>(x, y); }
GFXFORGE_FALLBACK unsigned __vsads4(unsigned x, unsigned y) { return gfxforge::sum_of_differences<signed char>(x, y); }
GFXFORGE_FALLBACK unsigned __vsadu2(unsigned x, unsigned y) { return gfxforge::sum_of_differences<ushort>(x, y); }
GFXFORGE_FALLBACK unsigned __vsadu4(unsigned x, unsigned y) {
    return gfxforge::sum_of_differences<unsigned char>(x, y);
}

#define GFXFORGE_DOT(name, sign, Part, Parts, Bytes, first)                                                            \
    GFXFORGE_FALLBACK sign int name(sign int x, sign int y, sign int sum) {                                            \
        return gfxforge::dot<sign Part, sign char>(x, y, sum, first);                                                  \
    }                                                                                                                  \
    GFXFORGE_FALLBACK sign int name(Parts x, Bytes y, sign int sum) {                                                  \
        return name(__builtin_bit_cast(sign int, x), __builtin_bit_cast(sign int, y), sum);                            \
    }
GFXFORGE_DOT(__dp4a, signed, char, char4, char4, 0)
GFXFORGE_DOT(__dp4a, unsigned, char, uchar4, uchar4, 0)
GFXFORGE_DOT(__dp2a_lo, signed, short, short2, char4, 0)
GFXFORGE_DOT(__dp2a_lo, unsigned, short, ushort2, uchar4, 0)
GFXFORGE_DOT(__dp2a_hi, signed, short, short2, char4, 2)
GFXFORGE_DOT(__dp2a_hi, unsigned, short, ushort2, uchar4, 2)
#undef GFXFORGE_DOT

// The dynamic-programming instructions, on whole words.
#define GFXFORGE_EXTREME(name, suffix, T, relation)                                                                    \
    GFXFORGE_FALLBACK T __vi##name##3_##suffix(T x, T y, T z) { return name(name(x, y), z); }                          \
    GFXFORGE_FALLBACK T __viadd##name##_##suffix(T x, T y, T z) { return name(T(unsigned(x) + y), z); }                \
    GFXFORGE_FALLBACK T __vib##name##_##suffix(T x, T y, bool *first) { return (*first = x relation y) ? x : y; }
#define GFXFORGE_RELU(name)                                                                                            \
    GFXFORGE_FALLBACK int __vi##name##_s32_relu(int x, int y) { return max(name(x, y), 0); }                           \
    GFXFORGE_FALLBACK int __vi##name##3_s32_relu(int x, int y, int z) { return max(__vi##name##3_s32(x, y, z), 0); }   \
    GFXFORGE_FALLBACK int __viadd##name##_s32_relu(int x, int y, int z) { return max(__viadd##name##_s32(x, y, z), 0); }
GFXFORGE_EXTREME(max, s32, int, >=)
GFXFORGE_EXTREME(min, s32, int, <=)
GFXFORGE_EXTREME(max, u32, unsigned, >=)
GFXFORGE_EXTREME(min, u32, unsigned, <=)
GFXFORGE_RELU(max)
GFXFORGE_RELU(min)
#undef GFXFORGE_RELU
#undef GFXFORGE_EXTREME
