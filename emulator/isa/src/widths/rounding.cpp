#include "rounding.h"

#include <cmath>
#include <llvm/ADT/StringRef.h>

namespace gfxisa::widths {
namespace {

// A decision is taken to be open within this many bounds, as the other card's own bound may be the larger.
constexpr f64 caution = 4;

struct Precision {
    f64 last_place, least; // the first is relative; below the second a card may flush to zero
    Form form;

    f64 rounding(f64 size) const { return size > 0 ? size * last_place + least : 0; }
};

Precision precision_of(Type type) {
    switch (type) {
    case Type::F64:
        return {0x1p-52, DBL_MIN, Double};
    case Type::F16:
    case Type::PackedF16:
        return {0x1p-10, 0x1p-24, Half};
    case Type::BF16:
    case Type::PackedBF16:
        return {0x1p-7, FLT_MIN, Packed};
    default:
        return {0x1p-23, FLT_MIN, is_real(type) ? Single : Exact};
    }
}

// The first word that a mnemonic has decides.
constexpr struct {
    std::string_view word;
    Law law;
} laws[] = {
    {"_cmp_class", Law::Exponent},
    {"_cmp_", Law::Comparison},
    {"_div_fixup", Law::Quotient},
    {"_div_", Law::Scaffold},
    {"_frexp_mant", Law::Mantissa},
    {"_frexp_exp", Law::Exponent},
    {"_ldexp", Law::Scaling},
    {"_add_", Law::Sum},
    {"_sub", Law::Sum},
    {"_mul_", Law::Product},
    {"_fma", Law::ProductAndSum},
    {"_mad", Law::ProductAndSum},
    {"_mac", Law::ProductAndSum},
    {"_dot", Law::ProductAndSum},
    {"_min", Law::Extremum},
    {"_max", Law::Extremum},
    {"_med", Law::Extremum},
    {"_rcp", Law::Power},
    {"_sqrt", Law::Power},
    {"_rsq", Law::Power},
    {"_exp", Law::Exponential},
    {"_log", Law::Logarithm},
    {"_sin", Law::Wave},
    {"_cos", Law::Wave},
    {"_tanh", Law::Wave},
    {"_rndne", Law::Nearest},
    {"_rpi", Law::Nearest},
    {"_trunc", Law::Floor},
    {"_floor", Law::Floor},
    {"_flr", Law::Floor},
    {"_ceil", Law::Floor},
    {"_fract", Law::Floor},
    {"_cvt_i", Law::Floor},
    {"_cvt_u", Law::Floor},
    {"_ubyte", Law::FromInteger},
    {"_i32", Law::FromInteger},
    {"_u32", Law::FromInteger},
    {"norm", Law::Unknown},
    {"_pk_i", Law::Unknown},
    {"_pk_u", Law::Unknown},
    {"_i16", Law::FromInteger},
    {"_u16", Law::FromInteger},
    {"_cvt_", Law::Conversion},
    {"_pack", Law::Conversion},
};

f64 half_of(u32 bits) {
    f32 size = (bits & 0x7c00) == 0x7c00 ? INFINITY : std::bit_cast<f32>((bits & 0x7fff) << 13) * 0x1p112f;
    return bits & 0x8000 ? -size : size;
}

// Division of integers goes through floats and corrects what it gets, so it comes out the same on every card.
bool is_settled(Mark mark) { return !is_inexact(mark) || (form_of(mark) == Index && !(mark & contended)); }

// One lane's sources.
struct Lane {
    f64 value[3]{}, error[3]{};
    Mark all = 0;
    bool settled = true, of_integers = false, finite = true;
};

Lane lane_of(const Reals *sources, int count, int lane) {
    Lane found;
    for (int slot = 0; slot < count; ++slot) {
        Mark mark = sources[slot].marks[lane];
        f64 value = found.value[slot] = sources[slot].values[lane];
        found.error[slot] = error_of(mark);
        // Integer instructions may have rounded it to bf16.
        if (form_of(mark) == Packed && is_inexact(mark) && !(std::bit_cast<u32>(f32(value)) & 0xffff))
            found.error[slot] += std::abs(value) * 0x1p-7;
        found.all = join(found.all, mark);
        found.settled &= is_settled(mark);
        found.of_integers |= form_of(mark) == Index;
        found.finite &= std::isfinite(value);
    }
    return found;
}

// Infinite once the error is no small part of the value.
f64 relative(f64 error, f64 value) {
    return error == 0 ? 0 : error < std::abs(value) / 4 ? error / std::abs(value) : INFINITY;
}

// What the sources' errors become, and the size of what is rounded on the way, beside the result.
struct Passed {
    f64 error, rounded = 0;
    bool rounds = true;
};

Passed pass_on(Law law, const Lane &lane, int count, f64 result) {
    auto [a, b, c] = lane.value;
    auto [in_a, in_b, in_c] = lane.error;
    f64 size = std::abs(result);
    switch (law) {
    case Law::Sum:
        return {in_a + in_b};
    case Law::Product:
    case Law::ProductAndSum:
        return {std::abs(a) * in_b + std::abs(b) * in_a + in_a * in_b + in_c, std::abs(a * b)};
    case Law::Quotient:
        return {in_b || in_c ? 2 * (in_c / std::abs(b) + size * relative(in_b, b)) : 0};
    case Law::Extremum: {
        f64 error = 0;
        for (int slot = 0; slot < count; ++slot) // a source that is far from winning has no part in it
            error = std::fmax(error, lane.error[slot] - std::abs(lane.value[slot] - result));
        return {error, 0, false};
    }
    case Law::Conversion:
        return {std::max(in_a, in_b), std::max(std::abs(a), std::abs(b))};
    case Law::Power:
    case Law::Mantissa:
        return {in_a ? 2 * size * relative(in_a, a) : 0, 0, law == Law::Power};
    case Law::Scaling:
        return {std::ldexp(in_a, std::clamp(b, -4096., 4096.)), 0, false};
    case Law::Exponential:
        return {in_a ? std::exp2(a + in_a) - std::exp2(a) : 0};
    case Law::Logarithm:
        return {2 * relative(in_a, a)};
    case Law::Wave:
        return {7 * in_a, 1};
    case Law::Floor:
    case Law::Nearest: {
        f64 shifted = law == Law::Nearest ? a + 0.5 : a;
        bool open = !lane.settled && std::abs(shifted - std::nearbyint(shifted)) <= caution * in_a;
        return {open ? INFINITY : result == std::trunc(result) ? 0 : in_a, 0, false};
    }
    case Law::FromInteger:
        return {is_inexact(lane.all) ? INFINITY : 0, 0, size > 0x1p11};
    case Law::Scaffold:
    case Law::Exponent: // it steps where the mantissa does, and the two are used together
        return {0, 0, false};
    default:
        return {is_inexact(lane.all) ? INFINITY : 0};
    }
}

} // namespace

Law law_of(std::string_view mnemonic) {
    for (auto [word, law] : laws)
        if (mnemonic.find(word) != mnemonic.npos)
            return law;
    return Law::Unknown;
}

f64 real_of(Type type, u32 bits, u32 high) {
    switch (type) {
    case Type::F32:
        return std::bit_cast<f32>(bits);
    case Type::F64:
        return std::bit_cast<f64>(u64(high) << 32 | bits);
    case Type::F16:
        return half_of(bits);
    case Type::BF16:
        return std::bit_cast<f32>(bits << 16);
    case Type::PackedF16:
    case Type::PackedBF16: {
        Type part = type == Type::PackedF16 ? Type::F16 : Type::BF16;
        return std::max(std::abs(real_of(part, bits, 0)), std::abs(real_of(part, bits >> 16, 0)));
    }
    case Type::B16:
        return i16(bits);
    default:
        return i32(bits);
    }
}

void Reals::read(const Operand &operand, const u32 *bits, const u32 *high, int lanes) {
    type = operand.type;
    for (int lane = 0; lane < lanes; ++lane)
        values[lane] = type == Type::F32 ? std::bit_cast<f32>(bits[lane])
                                         : real_of(type, bits[lane] >> operand.field.shift, high[lane]);
    for (int lane = 0; (operand.absolute || operand.negate) && lane < lanes; ++lane)
        values[lane] = (operand.absolute ? std::abs(values[lane]) : values[lane]) * (operand.negate ? -1 : 1);
}

void propagate(Law law, const Reals *sources, int count, Reals &result, int lanes) {
    const Precision precision = precision_of(result.type);
    const bool widens = law == Law::Conversion && precision.last_place < precision_of(sources[0].type).last_place;
    const bool divides = law == Law::Product || law == Law::ProductAndSum || law == Law::Power || law == Law::Floor;
    const f64 terms = sources[0].type == Type::PackedF16 || sources[0].type == Type::PackedBF16 ? 2 : 1;
    for (int index = 0; index < lanes; ++index) {
        Lane lane = lane_of(sources, count, index);
        f64 value = is_real(result.type) ? result.values[index] : 0, error = 0;
        // An infinity that a kernel masks with gives the same on every card.
        if (lane.all >= anything) {
            error = INFINITY;
        } else if (law == Law::Extremum || (lane.finite && (std::isfinite(value) || is_inexact(lane.all)))) {
            Passed passed = pass_on(law, lane, count, value);
            f64 rounded = passed.rounds && !widens ? std::abs(value) + passed.rounded : 0;
            error = terms * (passed.error + precision.rounding(rounded));
        }
        bool of_integers = law == Law::FromInteger || (divides && lane.of_integers && lane.settled);
        Form form = of_integers && precision.form == Single ? Index : precision.form;
        bool is_contended = lane.all & contended;
        result.marks[index] = is_contended && (law == Law::Floor || law == Law::Nearest)
                                  ? anything
                                  : mark_of(error, form) | (form == Exact ? 0 : lane.all & contended);
    }
}

bool is_close_call(const Reals &one, const Reals &other, Mask active) {
    const Reals *sides[] = {&one, &other};
    bool close = false;
    each_active(active, [&](int index) {
        Lane a = lane_of(sides[0], 1, index), b = lane_of(sides[1], 1, index);
        Mark all = join(a.all, b.all);
        close |=
            !(a.settled && b.settled) && (all >= anything || all & contended ||
                                          std::abs(a.value[0] - b.value[0]) <= caution * (a.error[0] + b.error[0]));
    });
    return close;
}

Mark mark_of_product(Extent a, Extent b, Extent c, int depth, Type operands, Type result) {
    // One card may round or flush its operands where another does not: xf32 has ten bits.
    f64 coarse = operands == Type::F32 ? 0x1p-9 : 0, least = operands == Type::PackedF16 ? 0x1p-14 : 0;
    a.error += a.value * coarse + least;
    b.error += b.value * coarse + least;
    Precision precision = precision_of(result);
    f64 passed = depth * (a.value * b.error + b.value * a.error + a.error * b.error) + c.error;
    return mark_of(passed + depth * precision.rounding(depth * a.value * b.value + c.value), precision.form);
}

Mark mark_of_update(Mark cell, Mark data, f64 sum, Type type) {
    Precision precision = precision_of(type);
    f64 rounding = std::isfinite(sum) ? precision.rounding(sum) : 0;
    return mark_of(f64(error_of(cell)) + error_of(data) + rounding, precision.form);
}

} // namespace gfxisa::widths
