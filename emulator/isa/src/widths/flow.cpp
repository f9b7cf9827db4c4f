// Marks through the instructions that compute.
#include "flow.h"

#include "instructions/lanewise.h"

#include <cmath>

namespace gfxisa::widths {

namespace {

// Where a choice could have gone the other way, the result may be as far off as the two, read as f32, are `apart`.
Mark either(Mark one, Mark other, f64 apart, bool is_dword) {
    Mark both = join(one, other);
    if (is_dword && (form_of(one) == Single || form_of(other) == Single))
        return mark_of(std::abs(apart) + error_of(both), Single) | (both & contended);
    return apart == 0 ? both : anything;
}

} // namespace

void WorkgroupFlow::start(LaunchRecord *launched, u32 workgroup_number, size_t lds_dwords) {
    record = launched;
    number = workgroup_number;
    has_wandered = false;
    lds.assign(record && record->is_followed() ? lds_dwords : 0, 0);
}

void WaveFlow::start(Wave &followed, WorkgroupFlow &of) {
    wave = &followed;
    workgroup = &of;
    pending.reset();
    if (!is_recorded() || !is_followed())
        return;
    if (!registers.size())
        registers = Pages(vgpr::count * sizeof(Register));
    const Dispatch &dispatch = of.record->dispatch;
    for (auto [first, count] : {std::pair<u32, u32>{0, dispatch.vgprs}, {vgpr::accumulators, dispatch.agprs}})
        for (u32 index = first; index < first + count; ++index) {
            vector(index).halves[0] = {};
            vector(index).is_split = false;
        }
    scalars = {};
    arguments.start(followed, of.record->argument_use);
    scratch.assign(wave->scratch_bytes / 4 * most_lanes, 0);
}

void WaveFlow::wander() { workgroup->has_wandered = workgroup->record->has_wandered = true; }

Mark WaveFlow::mark_at(u32 index, int lane) {
    const Register &held = vector(index);
    return held.is_split ? join(held.halves[0][lane], held.halves[1][lane]) : held.halves[0][lane];
}

void WaveFlow::read(const Operand &operand, u32 dword, Marks &marks) {
    if (operand.kind != Operand::Vector)
        return marks.fill(operand.kind == Operand::Scalar ? scalars[operand.index + dword] : 0);
    const Register &held = vector(operand.index + dword);
    bool part = !operand.field.whole() || is_half(operand.type);
    marks = held.halves[held.is_split && operand.field.shift >= 16];
    if (held.is_split && !part)
        EACH_LANE(lane, most_lanes) marks[lane] = join(marks[lane], held.halves[1][lane]);
}

void WaveFlow::read_whole(const Operand &operand, Marks &marks) {
    read(operand, 0, marks);
    if (!is_wide(operand.type))
        return;
    Marks high;
    read(operand, 1, high);
    EACH_LANE(lane, most_lanes) marks[lane] = join(marks[lane], high[lane]);
}

Mark WaveFlow::across_lanes(const Operand &operand) {
    Mark all = 0;
    Marks marks;
    for (u32 dword = 0; dword < operand.dwords; ++dword) {
        read(operand, dword, marks);
        each_active(wave->exec(), [&](int lane) { all = join(all, marks[lane]); });
    }
    return all;
}

void WaveFlow::write(const Operand &result, u32 dword, const Marks &marks, Mask lanes) {
    if (result.kind == Operand::Scalar)
        scalars[result.index + dword] = marks[0];
    if (result.kind != Operand::Vector)
        return;
    Register &held = vector(result.index + dword);
    if (result.preserve) {
        if (!std::exchange(held.is_split, true))
            held.halves[1] = held.halves[0];
        return merge(held.halves[result.field.shift >= 16].data(), marks.data(), lanes);
    }
    if (lanes == all_of(wave->lanes())) {
        held.halves[0] = marks;
        held.is_split = false;
        return;
    }
    for (int half = 0; half <= held.is_split; ++half)
        merge(held.halves[half].data(), marks.data(), lanes);
}

void WaveFlow::write(const Operand &result, u32 dwords, Mark mark, Mask lanes) {
    Marks marks;
    marks.fill(mark);
    for (u32 dword = 0; dword < dwords; ++dword)
        write(result, dword, marks, lanes);
}

// A mask has one mark for all its lanes.
void WaveFlow::set_flags(const Instruction &instruction, bool open) {
    if (instruction.result.type == Type::Flag)
        scalars[sgpr::scc] = open ? anything : 0;
    if (instruction.writes_flags)
        std::fill_n(&scalars[instruction.flags_index], wave->lanes() / 32, open ? anything : 0);
    if (instruction.writes_exec && open)
        wander();
}

// Gives each lane what DPP reads for it, and says which lanes get a result.
Mask WaveFlow::permute(const Dpp &dpp, u32 *values) const {
    Mask lanes = wave->exec();
    if (!dpp.source_lane)
        return lanes;
    Marks own;
    std::copy_n(values, most_lanes, own.begin());
    each_active(wave->exec(), [&](int lane) {
        int neighbour = dpp.source_lane[lane];
        bool valid = neighbour >= 0 && (dpp.reads_inactive || has_lane(wave->exec(), neighbour));
        values[lane] = valid ? own[neighbour] : 0;
        if (!(valid || dpp.zero_fill) || !has_lane(dpp.row_mask, lane / 16) || !has_lane(dpp.bank_mask, lane / 4 % 4))
            lanes &= ~(Mask{1} << lane);
    });
    return lanes;
}

void WaveFlow::read_reals(const Instruction &instruction, int slot, Reals &reals) {
    const Operand &operand = instruction.sources[slot];
    Marks bits[2];
    for (u32 dword = 0; dword < 2; ++dword) {
        if (operand.kind == Operand::Vector)
            std::copy_n(wave->vector(operand.index + (dword && is_wide(operand.type))), most_lanes,
                        bits[dword].begin());
        else
            bits[dword].fill(is_wide(operand.type) ? wave->wide_scalar(operand) >> 32 * dword : wave->scalar(operand));
        if (slot == 0)
            permute(instruction.dpp, bits[dword].data());
    }
    read_whole(operand, reals.marks);
    if (slot == 0)
        written = permute(instruction.dpp, reals.marks.data());
    reals.read(operand, bits[0].data(), bits[1].data(), wave->lanes());
}

void WaveFlow::begin_real(const Instruction &instruction, const Rule &rule) {
    for (int slot = 0; slot < std::min<int>(instruction.source_count, 3); ++slot)
        read_reals(instruction, slot, sources[slot]);
    const Operand &relations = instruction.sources[2];
    Mask active = instruction.result.kind == Operand::Scalar ? 1 : written;
    if (rule.law == Law::Comparison) {
        // A test for NaN holds for all three orders of two numbers, or for none.
        bool orders = (relations.value & 7) % 7;
        set_flags(instruction, orders && is_close_call(sources[0], sources[1], active));
    } else {
        set_flags(instruction, false);
    }
    if (instruction.result.kind != Operand::Absent && instruction.result.type != Type::Flag)
        pending = rule.law;
}

void WaveFlow::end_real(const Instruction &instruction) {
    const Operand &result = instruction.result;
    bool is_scalar = result.kind == Operand::Scalar;
    const u32 *bits = is_scalar ? wave->s + result.index : wave->vector(result.index);
    int lanes = is_scalar ? 1 : std::bit_width(written);
    Reals computed;
    computed.read(result, bits, is_scalar ? bits : bits + most_lanes, lanes);
    propagate(*pending, sources.data(), std::min<int>(instruction.source_count, 3), computed, lanes);
    for (u32 dword = 0; dword <= is_wide(result.type); ++dword)
        write(result, dword, computed.marks, written);
}

// The low half of a 64-bit result comes from the low halves. The compiler counts on that, and leaves rubbish in others.
void WaveFlow::compute_bits(const Instruction &instruction, const Rule &rule) {
    const Operand &result = instruction.result;
    bool moves = rule.kind == Rule::Move;
    Marks joined[2] = {}, marks;
    Mask lanes = wave->exec();
    for (int slot = 0; slot < (moves ? 1 : instruction.source_count); ++slot) {
        const Operand &source = instruction.sources[slot];
        for (u32 dword = 0; dword <= is_wide(source.type); ++dword) {
            read(source, dword, marks);
            if (slot == 0)
                lanes = permute(instruction.dpp, marks.data());
            Marks &into = joined[dword && is_wide(result.type) && !rule.shifts_right];
            EACH_LANE(lane, most_lanes) into[lane] = join(into[lane], marks[lane]);
        }
    }
    if (!moves) {
        EACH_LANE(lane, most_lanes) {
            joined[1][lane] = repacked(join(joined[0][lane], joined[1][lane]));
            joined[0][lane] = repacked(joined[0][lane]);
        }
    }
    if (instruction.writes_flags) {
        // A loop round a compare-and-swap goes on until it has won, in whatever order.
        bool open = false, retries = result.kind == Operand::Absent;
        each_active(lanes, [&](int lane) {
            Mark mark = joined[1][lane];
            open |= is_inexact(mark) && !(retries && mark & contended && mark < anything);
        });
        set_flags(instruction, open);
    }
    for (u32 dword = 0; dword <= is_wide(result.type); ++dword)
        write(result, dword, joined[dword], lanes);
}

void WaveFlow::select(const Instruction &instruction) {
    const Operand &mask = instruction.sources[2];
    Mask seconds = wave->mask(mask.index) + mask.value;
    bool open = is_inexact(scalars[mask.index]);
    Marks marks, second;
    read(instruction.sources[0], 0, marks);
    read(instruction.sources[1], 0, second);
    Mask lanes = permute(instruction.dpp, marks.data());
    if (!open) {
        merge(marks.data(), second.data(), seconds);
        return write(instruction.result, 0, marks, lanes);
    }
    Instruction as_floats = instruction;
    for (int slot = 0; slot < 2; ++slot) {
        as_floats.sources[slot].type = Type::F32;
        read_reals(as_floats, slot, sources[slot]);
    }
    each_active(lanes, [&](int lane) {
        f64 apart = sources[0].values[lane] - sources[1].values[lane];
        marks[lane] = either(marks[lane], second[lane], apart, !is_half(instruction.result.type));
    });
    write(instruction.result, 0, marks, lanes);
}

void WaveFlow::compute_scalar(const Instruction &instruction, const Rule &rule) {
    if (const auto &[a, b, c, d] = instruction.sources; rule.selects) {
        f64 apart = real_of(Type::F32, wave->scalar(a), 0) - real_of(Type::F32, wave->scalar(b), 0);
        Mark mark = is_inexact(scalars[sgpr::scc]) ? either(scalars[a.index], scalars[b.index], apart, true)
                                                   : scalars[(wave->s[sgpr::scc] ? a : b).index];
        return write(instruction.result, 1, mark, 0);
    }
    Mark all = rule.reads_scc ? scalars[sgpr::scc] : rule.reads_vcc ? scalars[sgpr::vcc] : 0;
    for (const Operand &source : instruction.sources)
        for (u32 dword = 0; source.kind == Operand::Scalar && dword <= is_wide(source.type); ++dword)
            all = join(all, scalars[source.index + dword]);
    if ((rule.kind == Rule::Branch || rule.writes_exec) && is_inexact(all))
        wander();
    if (rule.writes_scc)
        scalars[sgpr::scc] = is_inexact(all) ? anything : 0;
    write(instruction.result, instruction.result.dwords, instruction.source_count > 1 ? repacked(all) : all, 0);
}

// A lane may get its value from any other.
void WaveFlow::cross_lanes(const Instruction &instruction, const Rule &rule) {
    const Operand &result = instruction.result, &first = instruction.sources[0], &second = instruction.sources[1];
    if (rule.kind == Rule::ReadLane || rule.kind == Rule::WriteLane) { // these also spill scalars, each to its own lane
        int lane = wave->scalar(second) & (wave->lanes() - 1);
        Mark mark = is_inexact(scalars[second.index]) ? anything
                    : rule.kind == Rule::ReadLane     ? mark_at(first.index, lane)
                                                      : scalars[first.index];
        return write(result, 1, mark, Mask{1} << lane);
    }
    Mark all = rule.kind == Rule::Swap ? across_lanes(result) : 0;
    for (const Operand &source : instruction.sources)
        all = join(all, across_lanes(source));
    write(result, result.dwords, all, wave->exec());
    if (rule.kind == Rule::Swap)
        write(first, 1, all, wave->exec());
}

void WaveFlow::multiply_matrices(const Instruction &instruction, const Rule &rule) {
    Extent extents[3];
    Mark all = 0;
    for (int slot = 0; slot < 3; ++slot) {
        const Operand &operand = instruction.sources[slot];
        Type type = slot < 2 ? rule.operands : rule.result;
        Mark mark = across_lanes(operand);
        Extent &extent = extents[slot];
        for (u32 dword = 0; operand.kind == Operand::Vector && dword < operand.dwords; dword += 1 + is_wide(type))
            for (int lane = 0; lane < wave->lanes(); ++lane) {
                const u32 *bits = wave->vector(operand.index + dword) + lane;
                extent.value = std::fmax(extent.value, std::abs(real_of(type, bits[0], bits[most_lanes])));
            }
        extent.error = error_of(mark) + (form_of(mark) == Packed && is_inexact(mark) ? extent.value * 0x1p-7 : 0);
        all = join(all, mark);
    }
    Mark mark = rule.result != Type::B32
                    ? mark_of_product(extents[0], extents[1], extents[2], rule.depth, rule.operands, rule.result)
                : is_inexact(all) ? anything
                                  : 0;
    write(instruction.result, instruction.result.dwords, mark, all_of(wave->lanes()));
}

void WaveFlow::begin(const Instruction &instruction) {
    workgroup->record->count_instruction();
    if (!is_followed() || instruction.effect == Effect::Fence)
        return;
    if (instruction.effect == Effect::Accesses) {
        arguments.begin_access(instruction);
        return workgroup->has_wandered ? void() : begin_access(instruction);
    }
    // What has no operands moves no marks.
    if (!instruction.compute && instruction.result.kind == Operand::Absent &&
        instruction.sources[0].kind == Operand::Absent && !instruction.ends_block)
        return;
    const Rule &rule = rule_of(instruction, workgroup->record->dispatch.program, wave->lanes());
    arguments.compute(instruction, rule);
    workgroup->record->has_teamwork |= rule.counts_lanes || instruction.dpp.source_lane || rule.kind == Rule::Matrix ||
                                       (rule.kind == Rule::CrossLane && instruction.result.kind == Operand::Vector);
    if (workgroup->has_wandered)
        return;
    switch (instruction.effect == Effect::Outside ? Rule::Opaque : rule.kind) {
    case Rule::Real:
        begin_real(instruction, rule);
        break;
    case Rule::Bits:
    case Rule::Move:
        compute_bits(instruction, rule);
        break;
    case Rule::Select:
        select(instruction);
        break;
    case Rule::Scalar:
    case Rule::Branch:
        compute_scalar(instruction, rule);
        break;
    case Rule::Matrix:
        multiply_matrices(instruction, rule);
        break;
    case Rule::Opaque:
        write(instruction.result, instruction.result.dwords, anything, wave->exec());
        break;
    case Rule::Lost: // which registers it moves is not followed
        wander();
        break;
    default:
        cross_lanes(instruction, rule);
    }
    if (is_inexact(scalars[sgpr::exec]))
        wander();
}

void WaveFlow::end(const Instruction &instruction) {
    if (pending)
        end_real(instruction);
    pending.reset();
}

} // namespace gfxisa::widths
