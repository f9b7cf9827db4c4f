// Conversions to and from floats of 8 bits or fewer, and those that round stochastically.
// They are named v_cvt_[scalef32_][sr_][pk_|pk8_|pk16_|pk32_|2xpk16_]TO_FROM, and one handler does what the name says.
#include "families.h"
#include "number_formats.h"

#include <cmath>

namespace gfxisa {
namespace {

// It is kept in an instruction's immediate.
struct Conversion {
    Number to : 4, from : 4;
    u8 count;
    u8 inputs : 2; // two take turns
    bool scaled : 1, stochastic : 1;
    u8 first_read : 3, first_written : 3; // in elements, where they do not fill a register
};

constexpr u32 most_result_dwords = 32;

u32 lane_value(Wave &wave, const Operand &source, int lane) {
    return source.kind == Operand::Vector ? wave.vector(source.index)[lane] : wave.scalar(source);
}

f64 read_element(Wave &wave, const Operand &source, int lane, Number number, u32 index) {
    u32 bits = bits_in(number);
    u32 code = source.kind == Operand::Vector
                   ? packed_element(wave.vector(source.index), lane, index, bits)
                   : u32(wave.wide_scalar(source) >> index * bits % 64 & ((u64(1) << bits) - 1));
    f64 value = number == Number::F32 ? std::bit_cast<f32>(code)
                : is_narrow(number)   ? values_of(number)[code]
                                      : decode(number, code);
    value = source.absolute ? std::abs(value) : value;
    return source.negate ? -value : value;
}

// Only the exponent of a scale counts.
f64 scale_of(u32 bits) {
    int exponent = bits >> 23 & 0xff;
    return exponent == 0xff ? NAN : std::ldexp(1.0, exponent - 127);
}

void convert(Wave &wave, const Instruction &instruction) {
    auto conversion = std::bit_cast<Conversion>(instruction.immediate);
    u32 bits = bits_in(conversion.to), dwords = instruction.result.dwords;
    bool saturates = wave.mode & mode::f16_overflow && conversion.to != Number::F32;
    u32 *destination = wave.vector(instruction.result.index);
    each_active(wave.exec(), [&](int lane) {
        u32 result[most_result_dwords + 1];
        for (u32 dword = 0; dword < dwords; ++dword)
            result[dword] = destination[dword * most_lanes + lane];
        result[dwords] = 0;
        const Operand *extra = &instruction.sources[conversion.inputs];
        std::optional<u32> noise;
        if (conversion.stochastic)
            noise = lane_value(wave, *extra++, lane);
        f64 scale = conversion.scaled ? scale_of(lane_value(wave, *extra, lane)) : 1;
        for (u32 element = 0; element < conversion.count; ++element) {
            f64 value = read_element(wave, instruction.sources[element % conversion.inputs], lane, conversion.from,
                                     conversion.first_read + element / conversion.inputs);
            value = is_narrow(conversion.to) ? value / scale : value * scale;
            u32 first = (conversion.first_written + element) * bits;
            u64 both, field = ((u64(1) << bits) - 1) << first % 32;
            std::memcpy(&both, result + first / 32, sizeof both);
            both = (both & ~field) | u64(encode(conversion.to, value, saturates, noise)) << first % 32;
            std::memcpy(result + first / 32, &both, sizeof both);
            if (noise) // a step of v_prng_b32
                noise = *noise << 1 ^ (*noise >> 31 ? 197 : 0);
        }
        for (u32 dword = 0; dword < dwords; ++dword)
            destination[dword * most_lanes + lane] = result[dword];
    });
}

bool take_prefix(std::string_view &name, std::string_view prefix) {
    bool found = name.starts_with(prefix);
    name.remove_prefix(found ? prefix.size() : 0);
    return found;
}

// SDWA, op_sel, byte_sel or a register's name picks the byte or the half that is read, and the one that is written.
void take_positions(Statement &statement, Conversion &conversion) {
    u32 selects = statement.take_list("op_sel"), count = conversion.count;
    u32 read = bits_in(conversion.from) * count, written = bits_in(conversion.to) * count;
    u32 byte = read == 8 || written == 8 ? statement.take_number("byte_sel") : 0;
    auto is_high = [&](int operand) { return !statement.operand(operand).field.whole(); };
    u32 part = read == 16 ? (selects & 1) | is_high(1) : 0;
    if (read == 8)
        part = statement.processor.has(Capability::True16) ? byte : selects & 3;
    if (auto sdwa = statement.take("src0_sel"); sdwa && *sdwa != "DWORD") {
        if (sdwa->starts_with("BYTE") && read != 8)
            throw UnknownForm{};
        part = (sdwa->back() - '0') * (sdwa->starts_with("WORD") ? 16 / read : 1);
    }
    conversion.first_read = part * count;
    if (written == 16)
        part = (selects >> (statement.operands.size() - 1) & 1) | is_high(0);
    else
        part = written == 8 ? (selects >> 2 & 3) | byte : 0;
    conversion.first_written = part * count;
}

} // namespace

bool lower_narrow_conversion(Statement &statement, Code &code) {
    std::string_view name = statement.mnemonic;
    if (!take_prefix(name, "v_cvt_"))
        return false;
    Conversion conversion{};
    conversion.scaled = take_prefix(name, "scalef32_");
    conversion.stochastic = take_prefix(name, "sr_");
    conversion.count = take_prefix(name, "pk_")                                     ? 2
                       : take_prefix(name, "pk8_")                                  ? 8
                       : take_prefix(name, "pk16_")                                 ? 16
                       : take_prefix(name, "pk32_") || take_prefix(name, "2xpk16_") ? 32
                                                                                    : 1;
    const Processor &processor = statement.processor;
    size_t split = name.find('_');
    auto to = number_named(name.substr(0, split), processor), from = number_named(name.substr(split + 1), processor);
    if (!to || !from || !(is_narrow(*to) || is_narrow(*from) || conversion.stochastic))
        return false;
    // How the 32-lane cards share one seed between elements is not published.
    if (conversion.stochastic && conversion.count > 1 && processor.has(Capability::EitherWidth))
        throw UnknownForm{};
    conversion.to = *to;
    conversion.from = *from;
    Instruction instruction;
    instruction.run = convert;
    instruction.result = statement.operand(0, Operand::Vector);
    instruction.source_count = statement.operands.size() - 1;
    conversion.inputs = instruction.source_count - conversion.scaled - conversion.stochastic;
    Type input = *from == Number::F16 ? Type::F16 : *from == Number::Bf16 ? Type::BF16 : Type::F32;
    for (int slot = 0; slot < instruction.source_count; ++slot)
        instruction.sources[slot] = typed(statement.operand(slot + 1), slot < conversion.inputs ? input : Type::F32);
    take_positions(statement, conversion);
    instruction.immediate = std::bit_cast<i32>(conversion);
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
