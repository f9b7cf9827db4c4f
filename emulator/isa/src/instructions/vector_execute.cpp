// Runs a vector instruction: reads its sources, calls its lane function and writes the active lanes.
// Every modifier, the floating-point mode and EXEC are applied here.
#include "fault.h"
#include "floating.h"
#include "lanewise.h"

#include <cfenv>

namespace gfxisa {
namespace {

// Room for a 64-bit value in every lane.
struct Temporary {
    alignas(64) u32 dwords[2 * lanes];
};

void copy(u32 *to, const u32 *from) { EACH_LANE(lane) to[lane] = from[lane]; }

const u32 *fetch(Wave &wave, const Operand &source, u32 *temporary) {
    if (source.kind == Operand::Vector) [[likely]]
        return wave.vector(source.index);
    if (source.type == Type::Flag) {
        expand(temporary, wave.wide_scalar(source));
    } else {
        splat(temporary, wave.scalar(source));
        if (is_wide(source.type))
            splat(temporary + lanes, wave.wide_scalar(source) >> 32);
    }
    return temporary;
}

const u32 *apply_sign(const Operand &source, const u32 *from, u32 *to) {
    u32 sign = source.type == Type::F16 || source.type == Type::BF16 ? 0x8000 : 0x80000000;
    u32 keep = source.absolute ? ~sign : ~0u, flip = source.negate ? sign : 0;
    int top = is_wide(source.type) ? lanes : 0;
    if (top)
        copy(to, from);
    EACH_LANE(lane) to[top + lane] = (from[top + lane] & keep) ^ flip;
    return to;
}

const u32 *select_field(const Operand &source, const u32 *from, u32 *to) {
    u32 down = 32 - source.field.bits, up = down - source.field.shift;
    u32 keep = source.sign_extend ? ~0u : ~0u >> down;
    EACH_LANE(lane) to[lane] = (i32(from[lane] << up) >> down) & keep;
    return to;
}

void place_field(const Operand &destination, u32 *result, const u32 *before) {
    u32 down = 32 - destination.field.bits, shift = destination.field.shift, field = ~0u >> down << shift;
    u32 fresh = destination.sign_extend ? ~0u : field, kept = destination.preserve ? ~field : 0;
    EACH_LANE(lane) result[lane] = (u32(i32(result[lane] << down) >> down) << shift & fresh) | (before[lane] & kept);
}

// Reads each lane's neighbour, and takes out of `written` the lanes that DPP disables.
const u32 *permute(const Dpp &dpp, bool wide, const u32 *from, u32 *to, Mask &written) {
    Mask exec = written;
    for (int lane = 0; lane < lanes; ++lane) {
        int neighbour = dpp.source_lane[lane];
        bool valid = neighbour >= 0 && has_lane(exec, neighbour);
        to[lane] = valid ? from[neighbour] : 0;
        if (wide)
            to[lane + lanes] = valid ? from[neighbour + lanes] : 0;
        if (!(valid || dpp.zero_fill) || !has_lane(dpp.row_mask, lane / 16) || !has_lane(dpp.bank_mask, lane / 4 % 4))
            written &= ~(Mask{1} << lane);
    }
    return to;
}

template <class F> [[gnu::noinline]] const u32 *map_floats(Type type, const u32 *from, u32 *to, F function) {
    auto map = [&]<class T>(T) {
        EACH_LANE(lane) write_lane(to, nullptr, lane, T(function(read_lane<T>(from, lane))));
    };
    type == Type::F16 ? map(f16{}) : type == Type::F32 ? map(f32{}) : map(f64{});
    return to;
}

// MODE has two bits for f32, then two for f64 and f16, in its rounding field and again in its denormal field.
u32 mode_bits(const Wave &wave, Type type, int field) { return wave.mode >> (field + (type == Type::F32 ? 0 : 2)) & 3; }
bool flushes_input(const Wave &wave, Type type) { return is_float(type) && !(mode_bits(wave, type, 4) & 1); }
bool flushes_output(const Wave &wave, Type type) { return is_float(type) && !(mode_bits(wave, type, 4) & 2); }

const u32 *flush_denormals(Type type, const u32 *from, u32 *to) {
    return map_floats(type, from, to, [](auto value) { return flushed(value); });
}

// The operand moved by M0, if s_set_gpr_idx_on chose its `slot`: a source's position, or 3 for the destination.
Operand indexed(const Wave &wave, Operand operand, int slot) {
    u32 m0 = wave.s[sgpr::m0];
    if (wave.mode & mode::gpr_indexing && operand.kind == Operand::Vector && m0 >> (12 + slot) & 1) {
        if (operand.index % vgpr::accumulators + (m0 & 0xff) + operand.dwords > vgpr::accumulators)
            fail_lane(FaultKind::BadAccess, any_lane, "index %u is outside the vector registers", m0 & 0xff);
        operand.index += m0 & 0xff;
    }
    return operand;
}

void compute_rounded(const Wave &wave, const Instruction &instruction, const u32 *const *sources, u32 *result,
                     u32 *flags) {
    static constexpr int directions[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    Type type = instruction.result.type;
    u32 rounding = is_float(type) && !instruction.ignores_mode ? mode_bits(wave, type, 0) : 0;
    if (rounding)
        std::fesetround(directions[rounding]);
    instruction.compute(sources, result, flags);
    if (rounding)
        std::fesetround(FE_TONEAREST);
}

void modify_output(const Wave &wave, const Instruction &instruction, u32 *result) {
    Type type = instruction.result.type;
    if (flushes_output(wave, type) && !instruction.ignores_mode) {
        // The hardware ignores the output modifier in IEEE mode, and when it keeps denormals.
        if (int power = instruction.immediate; power && !(wave.mode & mode::ieee))
            map_floats(type, result, result, [=](auto value) { return std::ldexp(f64(value), power) + 0.0; });
        flush_denormals(type, result, result);
    }
    if (instruction.clamp) {
        bool keeps_nan = !(wave.mode & mode::dx10_clamp);
        map_floats(type, result, result, [=]<class T>(T x) {
            return x > 1 ? T(1) : x > 0 || (keeps_nan && x != x) ? x : T(0);
        });
    }
}

void write_result(u32 *destination, Type type, const u32 *result, Mask written) {
    merge(destination, result, written);
    if (is_wide(type))
        merge(destination + lanes, result + lanes, written);
}

void write_flags(Wave &wave, const Instruction &instruction, const u32 *flags, Mask written) {
    Mask mask = compress(flags) & written;
    wave.set_pair(instruction.flags_index, mask);
    if (instruction.writes_exec)
        wave.set_pair(sgpr::exec, mask);
}

void execute_in_full(Wave &wave, const Instruction &instruction) {
    Temporary temporaries[4], permuted, result, flags;
    const u32 *sources[4];
    Mask written = wave.exec();
    for (int slot = 0; slot < instruction.source_count; ++slot) {
        Operand source = slot < 3 ? indexed(wave, instruction.sources[slot], slot) : instruction.sources[slot];
        u32 *temporary = temporaries[slot].dwords;
        const u32 *value = fetch(wave, source, temporary);
        if (slot == 0 && instruction.dpp.source_lane)
            value = permute(instruction.dpp, is_wide(source.type), value, permuted.dwords, written);
        if (!source.field.whole())
            value = select_field(source, value, temporary);
        if (source.negate || source.absolute)
            value = apply_sign(source, value, temporary);
        if (flushes_input(wave, source.type) && !instruction.ignores_mode)
            value = flush_denormals(source.type, value, temporary);
        if (source.widen) {
            EACH_LANE(lane) temporary[lane] = bits_of(f32(read_lane<f16>(value, lane)));
            value = temporary;
        }
        sources[slot] = value;
    }
    compute_rounded(wave, instruction, sources, result.dwords, flags.dwords);
    if (instruction.result.kind == Operand::Vector) {
        u32 *destination = wave.vector(indexed(wave, instruction.result, 3).index);
        modify_output(wave, instruction, result.dwords);
        if (!instruction.result.field.whole())
            place_field(instruction.result, result.dwords, destination);
        write_result(destination, instruction.result.type, result.dwords, written);
    }
    if (instruction.writes_flags)
        write_flags(wave, instruction, flags.dwords, written);
}

// Nearly every instruction has no modifier beyond a sign, and runs in the usual mode.
template <int source_count> void execute_plain(Wave &wave, const Instruction &instruction) {
    if (!wave.in_usual_mode()) [[unlikely]]
        return cloned<execute_in_full>.best()(wave, instruction);
    Temporary temporaries[source_count], result, flags;
    const u32 *sources[source_count];
#pragma GCC unroll 4
    for (int slot = 0; slot < source_count; ++slot) {
        const Operand &source = instruction.sources[slot];
        sources[slot] = fetch(wave, source, temporaries[slot].dwords);
        if (source.negate || source.absolute) [[unlikely]]
            sources[slot] = apply_sign(source, sources[slot], temporaries[slot].dwords);
    }
    Mask exec = wave.exec();
    u32 *destination = wave.vector(instruction.result.index);
    bool in_place = exec == all_lanes || instruction.result.kind != Operand::Vector;
    instruction.compute(sources, in_place ? destination : result.dwords, flags.dwords);
    if (!in_place)
        write_result(destination, instruction.result.type, result.dwords, exec);
    if (instruction.writes_flags)
        write_flags(wave, instruction, flags.dwords, exec);
}

} // namespace

Handler *vector_handler(const Instruction &instruction) {
    static constexpr Clones<Handler> plain[] = {cloned<execute_plain<1>>, cloned<execute_plain<2>>,
                                                cloned<execute_plain<3>>, cloned<execute_plain<4>>};
    bool modified = instruction.clamp || instruction.dpp.source_lane || !instruction.result.field.whole();
    for (const Operand &source : instruction.sources)
        modified |= !source.field.whole() || source.widen;
    return (modified ? cloned<execute_in_full> : plain[instruction.source_count - 1]).best();
}

} // namespace gfxisa
