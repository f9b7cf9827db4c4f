#include "number_formats.h"

#include <cmath>

namespace gfxisa {
namespace {

enum class Specials {
    Ieee,    // the largest exponent is infinity or NaN
    TopNan,  // only the largest magnitude is NaN
    ZeroNan, // negative zero is NaN
    None
};

struct Layout {
    int fraction_bits, bias;
    Specials specials;
};

// In the order of Number.
constexpr Layout layouts[] = {
    {3, 7, Specials::TopNan}, {2, 15, Specials::Ieee},   {3, 1, Specials::None},     {2, 3, Specials::None},
    {1, 1, Specials::None},   {3, 8, Specials::ZeroNan}, {2, 16, Specials::ZeroNan}, {10, 15, Specials::Ieee},
    {7, 127, Specials::Ieee}, {23, 127, Specials::Ieee},
};

u32 sign_bit(Number number) { return 1u << (bits_in(number) - 1); }

u32 largest_finite(Number number) {
    const Layout &layout = layouts[u8(number)];
    u32 reserved = layout.specials == Specials::Ieee ? 1u << layout.fraction_bits : layout.specials == Specials::TopNan;
    return sign_bit(number) - 1 - reserved;
}

} // namespace

std::optional<Number> number_named(std::string_view name, const Processor &processor) {
    using enum Number;
    if (name == "fp8" || name == "bf8") {
        if (processor.float8 == Float8::None)
            return {};
        bool fnuz = processor.float8 == Float8::Fnuz;
        return name == "fp8" ? (fnuz ? Fp8Fnuz : Fp8) : (fnuz ? Bf8Fnuz : Bf8);
    }
    constexpr std::pair<std::string_view, Number> names[] = {{"fp6", Fp6},   {"bf6", Bf6},   {"fp4", Fp4},
                                                             {"f16", F16},   {"bf16", Bf16}, {"f32", F32},
                                                             {"xf32", Xf32}, {"f64", F64},   {"i8", I8}};
    for (auto [known, number] : names)
        if (known == name)
            return number;
    return {};
}

f64 decode(Number number, u32 code) {
    auto [fraction_bits, bias, specials] = layouts[u8(number)];
    u32 sign = code & sign_bit(number), magnitude = code & (sign_bit(number) - 1), largest = largest_finite(number);
    if (specials == Specials::ZeroNan && code == sign_bit(number))
        return NAN;
    int exponent = magnitude >> fraction_bits;
    u32 significand = (magnitude & ((1u << fraction_bits) - 1)) | u32(exponent > 0) << fraction_bits;
    f64 value = std::ldexp(f64(significand), std::max(exponent, 1) - bias - fraction_bits);
    if (magnitude > largest)
        value = specials == Specials::Ieee && magnitude == largest + 1 ? INFINITY : NAN;
    return sign ? -value : value;
}

u32 encode(Number number, f64 value, bool saturates, std::optional<u32> noise) {
    auto [fraction_bits, bias, specials] = layouts[u8(number)];
    u32 sign = std::signbit(value) ? sign_bit(number) : 0, largest = largest_finite(number);
    // In the formats with no infinity, the code after the largest is NaN.
    u32 beyond = specials == Specials::None ? largest : largest + 1;
    if (std::isnan(value) && specials == Specials::Ieee)
        return sign | beyond | 1u << (fraction_bits - 1);
    if (!std::isfinite(value))
        return sign | beyond;
    int exponent = std::max(value == 0 ? 1 - bias : std::ilogb(value), 1 - bias);
    f64 steps = std::ldexp(std::abs(value), fraction_bits - exponent);
    steps = noise ? std::floor(steps + *noise * 0x1p-32) : std::nearbyint(steps);
    u64 magnitude = (u64(exponent + bias - 1) << fraction_bits) + u64(steps);
    if (magnitude > largest)
        return sign | (saturates ? largest : beyond);
    return magnitude == 0 && specials == Specials::ZeroNan ? 0 : sign | magnitude;
}

std::span<const f32, 256> values_of(Number number) {
    static const auto tables = [] {
        std::array<std::array<f32, 256>, u8(Number::F16)> tables{};
        for (u8 format = 0; format < tables.size(); ++format)
            for (u32 code = 0; code < 1u << bits_in(Number(format)); ++code)
                tables[format][code] = decode(Number(format), code);
        return tables;
    }();
    return tables[u8(number)];
}

} // namespace gfxisa
