// Runs a vector instruction: reads its sources, calls its lane function and writes the active lanes.
// Every modifier, the floating-point mode and EXEC are applied here.
#include "fault.h"
#include "floating.h"
#include "lanewise.h"

#include <cfenv>
#include <immintrin.h>

namespace gfxisa {
namespace {

// Room for a 64-bit value in every lane.
struct Temporary {
    alignas(64) u32 dwords[2 * most_lanes];
};

template <int lanes> void copy(u32 *to, const u32 *from) { EACH_LANE(lane, lanes) to[lane] = from[lane]; }

template <int lanes> const u32 *fetch(Wave &wave, const Operand &source, u32 *temporary) {
    if (source.kind == Operand::Vector) [[likely]]
        return wave.vector(source.index);
    if (source.type == Type::Flag) {
        expand<lanes>(temporary, wave.wide_scalar(source));
    } else {
        splat<lanes>(temporary, wave.scalar(source));
        if (is_wide(source.type))
            splat<lanes>(temporary + most_lanes, wave.wide_scalar(source) >> 32);
    }
    return temporary;
}

// To one register, which holds a T or the high half of a wider value.
template <int lanes, class T> void apply_sign(const Operand &source, const u32 *from, u32 *to) {
    u32 keep = ~(source.absolute * u32(Format<T>::sign)), flip = source.negate * u32(Format<T>::sign);
    EACH_LANE(lane, lanes) to[lane] = (from[lane] & keep) ^ flip;
}

template <int lanes> const u32 *apply_sign(const Operand &source, const u32 *from, u32 *to) {
    int top = is_wide(source.type) ? most_lanes : 0;
    if (top)
        copy<lanes>(to, from);
    if (is_half(source.type))
        apply_sign<lanes, f16>(source, from, to);
    else
        apply_sign<lanes, f32>(source, from + top, to + top);
    return to;
}

template <int lanes> const u32 *select_field(const Operand &source, const u32 *from, u32 *to) {
    u32 down = 32 - source.field.bits, up = down - source.field.shift;
    u32 keep = source.sign_extend ? ~0u : ~0u >> down;
    EACH_LANE(lane, lanes) to[lane] = (i32(from[lane] << up) >> down) & keep;
    return to;
}

template <int lanes> void place_field(const Operand &destination, u32 *result, const u32 *before) {
    u32 down = 32 - destination.field.bits, shift = destination.field.shift, field = ~0u >> down << shift;
    u32 fresh = destination.sign_extend ? ~0u : field, kept = destination.preserve ? ~field : 0;
    EACH_LANE(lane, lanes)
    result[lane] = (u32(i32(result[lane] << down) >> down) << shift & fresh) | (before[lane] & kept);
}

// Reads each lane's neighbour, and takes out of `written` the lanes that DPP disables.
template <int lanes> const u32 *permute(const Dpp &dpp, bool wide, const u32 *from, u32 *to, Mask &written) {
    Mask exec = written;
    for (int lane = 0; lane < lanes; ++lane) {
        int neighbour = dpp.source_lane[lane];
        bool valid = neighbour >= 0 && (dpp.reads_inactive || has_lane(exec, neighbour));
        to[lane] = valid ? from[neighbour] : 0;
        if (wide)
            to[lane + most_lanes] = valid ? from[neighbour + most_lanes] : 0;
        if (!(valid || dpp.zero_fill) || !has_lane(dpp.row_mask, lane / 16) || !has_lane(dpp.bank_mask, lane / 4 % 4))
            written &= ~(Mask{1} << lane);
    }
    return to;
}

template <int lanes, class F> [[gnu::noinline]] const u32 *map_floats(Type type, const u32 *from, u32 *to, F function) {
    auto map = [&]<class T>(T) {
        EACH_LANE(lane, lanes) write_lane(to, nullptr, lane, T(function(read_lane<T>(from, lane))));
    };
    type == Type::F16 ? map(f16{}) : type == Type::F32 ? map(f32{}) : map(f64{});
    return to;
}

// MODE has two bits for f32, then two for f64 and f16, in its rounding field and again in its denormal field.
u32 mode_bits(const Wave &wave, Type type, int field) { return wave.mode >> (field + (type == Type::F32 ? 0 : 2)) & 3; }
bool flushes_input(const Wave &wave, Type type) { return is_float(type) && !(mode_bits(wave, type, 4) & 1); }
bool flushes_output(const Wave &wave, Type type) { return is_float(type) && !(mode_bits(wave, type, 4) & 2); }

template <int lanes> const u32 *flush_denormals(Type type, const u32 *from, u32 *to) {
    return map_floats<lanes>(type, from, to, [](auto value) { return flushed(value); });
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
                     u32 *flags, int lanes) {
    static constexpr int directions[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    Type type = instruction.result.type;
    u32 rounding = is_float(type) && !instruction.ignores_mode ? mode_bits(wave, type, 0) : 0;
    if (rounding)
        std::fesetround(directions[rounding]);
    instruction.compute(sources[0], sources[1], sources[2], sources[3] ? const_cast<u32 *>(sources[3]) : flags, result,
                        lanes);
    if (rounding)
        std::fesetround(FE_TONEAREST);
}

template <int lanes> void modify_output(const Wave &wave, const Instruction &instruction, u32 *result) {
    Type type = instruction.result.type;
    if (flushes_output(wave, type) && !instruction.ignores_mode) {
        // The hardware ignores the output modifier in IEEE mode, and when it keeps denormals.
        if (int power = instruction.immediate; power && !(wave.mode & mode::ieee))
            map_floats<lanes>(type, result, result, [=](auto value) { return std::ldexp(f64(value), power) + 0.0; });
        flush_denormals<lanes>(type, result, result);
    }
    if (instruction.clamp) {
        bool keeps_nan = !(wave.mode & mode::dx10_clamp);
        map_floats<lanes>(type, result, result, [=]<class T>(T x) {
            return x > 1 ? T(1) : x > 0 || (keeps_nan && x != x) ? x : T(0);
        });
    }
}

template <int lanes> void write_result(u32 *destination, Type type, const u32 *result, Mask written) {
    merge<lanes>(destination, result, written);
    if (is_wide(type))
        merge<lanes>(destination + most_lanes, result + most_lanes, written);
}

template <int lanes> void write_flags(Wave &wave, const Instruction &instruction, Mask mask) {
    wave.set_mask<lanes>(instruction.flags_index, mask);
    if (instruction.writes_exec)
        wave.set_mask<lanes>(sgpr::exec, mask);
}

template <int lanes>
void compute_in_full(Wave &wave, const Instruction &instruction, u32 *result, u32 *flags, Mask &written) {
    Temporary temporaries[4], permuted;
    const u32 *sources[4] = {};
    for (int slot = 0; slot < instruction.source_count; ++slot) {
        Operand source = slot < 3 ? indexed(wave, instruction.sources[slot], slot) : instruction.sources[slot];
        u32 *temporary = temporaries[slot].dwords;
        const u32 *value = fetch<lanes>(wave, source, temporary);
        if (slot == 0 && instruction.dpp.source_lane)
            value = permute<lanes>(instruction.dpp, is_wide(source.type), value, permuted.dwords, written);
        if (!source.field.whole())
            value = select_field<lanes>(source, value, temporary);
        if (source.negate || source.absolute)
            value = apply_sign<lanes>(source, value, temporary);
        if (flushes_input(wave, source.type) && !instruction.ignores_mode)
            value = flush_denormals<lanes>(source.type, value, temporary);
        if (source.widen) {
            if (source.type == Type::BF16) {
                EACH_LANE(lane, lanes) temporary[lane] = value[lane] << 16;
            } else {
                EACH_LANE(lane, lanes) temporary[lane] = bits_of(f32(read_lane<f16>(value, lane)));
            }
            value = temporary;
        }
        sources[slot] = value;
    }
    compute_rounded(wave, instruction, sources, result, flags, lanes);
    modify_output<lanes>(wave, instruction, result);
}

template <int lanes> void execute_in_full(Wave &wave, const Instruction &instruction) {
    Temporary result, flags;
    Mask written = wave.exec<lanes>();
    compute_in_full<lanes>(wave, instruction, result.dwords, flags.dwords, written);
    if (instruction.result.kind == Operand::Vector) {
        u32 *destination = wave.vector(indexed(wave, instruction.result, 3).index);
        if (!instruction.result.field.whole())
            place_field<lanes>(instruction.result, result.dwords, destination);
        write_result<lanes>(destination, instruction.result.type, result.dwords, written);
    }
    if (instruction.writes_flags)
        write_flags<lanes>(wave, instruction, compress<lanes>(flags.dwords) & written);
}

// Compilers do not find the instructions that turn a vector of flags into bits.
template <int lanes> [[WITH_AVX512]] Mask compress_avx512(const u32 *flags) {
    Mask mask = 0;
#pragma GCC unroll 4
    for (int lane = 0; lane < lanes; lane += 16)
        mask |= Mask(_mm512_movepi32_mask(_mm512_load_si512(flags + lane))) << lane;
    return mask;
}

template <int lanes> [[WITH_AVX2]] Mask compress_avx2(const u32 *flags) {
    Mask mask = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < lanes; lane += 8)
        mask |= Mask(_mm256_movemask_ps(_mm256_load_ps(reinterpret_cast<const f32 *>(flags + lane)))) << lane;
    return mask;
}

template <int lanes, Mask (*to_mask)(const u32 *)>
void finish(const u32 *a, const u32 *b, const u32 *c, u32 *flags, Wave &wave, const Instruction &instruction) {
    Temporary result;
    Mask exec = wave.exec<lanes>();
    u32 *destination = wave.vector(instruction.result.index);
    bool in_place = exec == all_of(lanes) || instruction.result.kind != Operand::Vector;
    instruction.compute(a, b, c, flags, in_place ? destination : result.dwords, lanes);
    if (!in_place)
        write_result<lanes>(destination, instruction.result.type, result.dwords, exec);
    if (instruction.writes_flags)
        write_flags<lanes>(wave, instruction, to_mask(flags) & exec);
}
template <int lanes>
constexpr auto finishers =
    cloned<finish<lanes, compress<lanes>>, finish<lanes, compress_avx2<lanes>>, finish<lanes, compress_avx512<lanes>>>;

// Nearly every instruction has no modifier beyond a sign, and runs in the usual mode. Choosing how to read its
// sources would cost more than its arithmetic, so the common combinations of these forms have a handler each.
enum Form : u8 { Unused, Register, Signed, Scalar, WideScalar, Flags, Any };
using Shape = std::array<Form, 4>;

Form form_of(const Operand &source) {
    bool is_register = source.kind == Operand::Vector;
    if (source.negate || source.absolute)
        return is_register && source.type == Type::F32 ? Signed : Any;
    if (is_register || source.kind == Operand::Absent)
        return is_register ? Register : Unused;
    return source.type == Type::Flag ? Flags : is_wide(source.type) ? WideScalar : Scalar;
}

template <int lanes, Form form> u32 *prepare(Wave &wave, const Instruction &instruction, int slot) {
    const Operand &source = instruction.sources[slot];
    u32 *prepared = wave.vector(vgpr::prepared + 2 * slot);
    if constexpr (form == Register) {
        return wave.vector(source.index);
    } else if constexpr (form == Signed) {
        apply_sign<lanes, f32>(source, wave.vector(source.index), prepared);
    } else if constexpr (form == Scalar || form == WideScalar) {
        splat<lanes>(prepared, wave.scalar(source));
        if (form == WideScalar)
            splat<lanes>(prepared + most_lanes, wave.wide_scalar(source) >> 32);
    } else if constexpr (form == Flags) {
        expand<lanes>(prepared, wave.wide_scalar(source));
    } else if constexpr (form == Any) {
        const u32 *value = fetch<lanes>(wave, source, prepared);
        if (source.negate || source.absolute)
            apply_sign<lanes>(source, value, prepared);
        else if (source.kind == Operand::Vector)
            return wave.vector(source.index);
    }
    return prepared;
}

template <int lanes, Simd level, Shape shape> void execute_plain(Wave &wave, const Instruction &instruction) {
    if (!wave.in_usual_mode()) [[unlikely]]
        return cloned<execute_in_full<lanes>>.versions[int(level)](wave, instruction);
    u32 *a = prepare<lanes, shape[0]>(wave, instruction, 0), *b = prepare<lanes, shape[1]>(wave, instruction, 1);
    u32 *c = prepare<lanes, shape[2]>(wave, instruction, 2), *d = prepare<lanes, shape[3]>(wave, instruction, 3);
    if (wave.exec<lanes>() == all_of(lanes) && !instruction.writes_flags)
        return instruction.compute(a, b, c, d, wave.vector(instruction.result.index), lanes);
    finishers<lanes>.versions[int(level)](a, b, c, d, wave, instruction);
}

template <int lanes, Shape shape>
constexpr auto plain_handlers = cloned<execute_plain<lanes, Simd::Sse2, shape>, execute_plain<lanes, Simd::Avx2, shape>,
                                       execute_plain<lanes, Simd::Avx512, shape>>;

struct Specialised {
    Shape shape;
    Clones<Handler> narrow, wide;
};
template <Form... forms, Shape shape = Shape{forms...}> constexpr Specialised plain() {
    return {shape, plain_handlers<32, shape>, plain_handlers<64, shape>};
}

// The first that fits is taken.
// clang-format off
constexpr Specialised handlers[] = {
    plain<Register>(), plain<Scalar>(),
    plain<Register, Register>(), plain<Scalar, Register>(), plain<Register, Scalar>(), plain<WideScalar, Register>(),
    plain<Register, Signed>(), plain<Scalar, Signed>(),
    plain<Register, Register, Register>(), plain<Scalar, Register, Register>(), plain<Register, Scalar, Register>(),
    plain<Register, Register, Scalar>(), plain<Scalar, Register, Scalar>(), plain<Register, Scalar, Scalar>(),
    plain<Signed, Register, Register>(), plain<Signed, Register, Scalar>(), plain<Register, Scalar, WideScalar>(),
    plain<WideScalar, Register, Scalar>(), plain<Register, Register, Flags>(), plain<Scalar, Register, Flags>(),
    plain<Scalar, Scalar, Register>(), plain<Scalar, Register, Signed>(), plain<Register, Scalar, Signed>(),
    plain<Register, Register, Register, Flags>(),
    plain<Any, Any>(), plain<Any, Any, Any>(), plain<Any, Any, Any, Any>(),
};
// clang-format on

template <int lanes> void spread_scalar(const u32 *scalar, const u32 *, const u32 *, u32 *, u32 *result, int) {
    splat<lanes>(result, *scalar);
}

template <int lanes> void spread_flags(const u32 *scalars, const u32 *, const u32 *, u32 *, u32 *result, int) {
    Mask mask = 0;
    std::memcpy(&mask, scalars, lanes / 8);
    expand<lanes>(result, mask);
}

template <int lanes, Mask (*to_mask)(const u32 *)>
void pack_flags(const u32 *flags, const u32 *, const u32 *, u32 *, u32 *scalars, int) {
    Mask mask = to_mask(flags);
    std::memcpy(scalars, &mask, lanes / 8);
}

template <int lanes> LaneMoves moves_for() {
    return {cloned<spread_scalar<lanes>>.best(), cloned<spread_flags<lanes>>.best(),
            cloned<pack_flags<lanes, compress<lanes>>, pack_flags<lanes, compress_avx2<lanes>>,
                   pack_flags<lanes, compress_avx512<lanes>>>
                .best()};
}

} // namespace

LaneMoves lane_moves(int lanes) { return lanes == 32 ? moves_for<32>() : moves_for<64>(); }

bool is_modified(const Instruction &instruction) {
    bool modified = instruction.clamp || instruction.dpp.source_lane || !instruction.result.field.whole();
    for (const Operand &source : instruction.sources)
        modified |= !source.field.whole() || source.widen;
    return modified;
}

Handler *vector_handler(const Instruction &instruction, int lanes) {
    if (is_modified(instruction))
        return (lanes == 32 ? cloned<execute_in_full<32>> : cloned<execute_in_full<64>>).best();
    auto fits = [](Form form, const Operand &source) { return form == Any || form == form_of(source); };
    const Specialised &found = *std::ranges::find_if(handlers, [&](const Specialised &candidate) {
        return std::ranges::equal(candidate.shape, instruction.sources, fits);
    });
    return (lanes == 32 ? found.narrow : found.wide).best();
}

// Every lane computes the same, so that the scalar unit needs no tables of its own.
void compute_scalar(Wave &wave, const Instruction &instruction) {
    Temporary result, flags;
    Mask written = 1;
    compute_in_full<fewest_lanes>(wave, instruction, result.dwords, flags.dwords, written);
    wave.s[instruction.result.index] = instruction.result.type == Type::Flag ? flags.dwords[0] & 1 : result.dwords[0];
}

} // namespace gfxisa
