// Instructions that move data between lanes, and the lane patterns of DPP.
#include "arithmetic.h"
#include "families.h"
#include "fault.h"

#include <mutex>
#include <set>

namespace gfxisa {
namespace {

using In = const Instruction &;

u32 *source(Wave &wave, In instruction, int slot = 0) { return wave.vector(instruction.sources[slot].index); }
u32 *result(Wave &wave, In instruction) { return wave.vector(instruction.result.index); }
u32 chosen_lane(const Wave &wave, In instruction) { return wave.scalar(instruction.sources[1]) & (wave.lanes() - 1); }

// Each active lane reads the lane that `neighbour` names. An inactive one reads as zero, unless it `reads_inactive`.
template <class F> void gather(Wave &wave, In instruction, const u32 *from, F neighbour, bool reads_inactive = false) {
    alignas(64) u32 visible[most_lanes] = {}, values[most_lanes] = {};
    merge(visible, from, reads_inactive ? all_of(most_lanes) : wave.exec());
    for (u32 lane = 0, lanes = wave.lanes(); lane < lanes; ++lane)
        values[lane] = visible[neighbour(lane) & (lanes - 1)];
    merge(result(wave, instruction), values, wave.exec());
}

// The lane that a permutation's address names.
auto addressed(Wave &wave, In instruction) {
    u32 reach = (wave.processor->has(Capability::HalfWavePermute) ? 32 : wave.lanes()) - 1;
    return [addresses = source(wave, instruction), offset = instruction.immediate, reach](u32 lane) {
        return (lane & ~reach) | ((addresses[lane] + offset) / 4 & reach);
    };
}

template <bool reads_inactive> void backward_permute(Wave &wave, In instruction) {
    gather(wave, instruction, source(wave, instruction, 1), addressed(wave, instruction), reads_inactive);
}

// Where several lanes write to one, the highest wins.
void forward_permute(Wave &wave, In instruction) {
    alignas(64) u32 values[most_lanes] = {};
    const u32 *data = source(wave, instruction, 1);
    each_active(wave.exec(),
                [&, target = addressed(wave, instruction)](int lane) { values[target(lane)] = data[lane]; });
    merge(result(wave, instruction), values, wave.exec());
}

// Each lane reads one of its own row of 16, or of the next if it `crosses`. Four bits say which: its own, or its share
// of two scalars. Without the first bit of op_sel an inactive lane is not read, and then the second asks for a zero.
template <bool crosses> void permute_rows(Wave &wave, In instruction) {
    auto &[data, low, high, _] = instruction.sources;
    alignas(64) u32 values[most_lanes] = {};
    Mask written = wave.exec();
    each_active(written, [&](int lane) {
        u32 chosen = low.kind == Operand::Vector ? wave.vector(low.index)[lane]
                                                 : wave.scalar(lane & 8 ? high : low) >> lane % 8 * 4;
        int neighbour = ((lane & 48) ^ (crosses ? 16 : 0)) | (chosen & 15);
        if (instruction.immediate & 1 || has_lane(wave.exec(), neighbour))
            values[lane] = wave.vector(data.index)[neighbour];
        else if (!(instruction.immediate & 2))
            written ^= Mask{1} << lane;
    });
    merge(result(wave, instruction), values, written);
}

void swap_wave_halves(Wave &wave, In instruction) {
    if (wave.lanes() == 64)
        gather(wave, instruction, source(wave, instruction), [](u32 lane) { return lane ^ 32; }, true);
}

// M0 is added to the number of the source, of the result, or of both.
template <bool from, bool to> void move_relative(Wave &wave, In instruction) {
    u32 m0 = wave.s[sgpr::m0], limit = wave.processor->has(Capability::RegisterBanks) ? vgpr::lane_id : vgpr::bank;
    auto moved = [&](const Operand &operand, bool relative) {
        if (relative && u64(operand.index) + m0 >= limit)
            fail_lane(FaultKind::BadAccess, any_lane, "index %u is outside the vector registers", m0);
        return wave.vector(operand.index + (relative ? m0 : 0));
    };
    if (!wave.exec())
        return;
    alignas(64) u32 constants[most_lanes];
    const Operand &value = instruction.sources[0];
    if (value.kind != Operand::Vector)
        splat(constants, wave.scalar(value));
    merge(moved(instruction.result, to), value.kind == Operand::Vector ? moved(value, from) : constants, wave.exec());
}

u32 within_quad(u32 lane, u32 pattern) { return (lane & ~3) | (pattern >> lane % 4 * 2 & 3); }

// The top bits of the pattern choose among four ways to permute 32 lanes.
u32 swizzled(u32 lane, u32 pattern) {
    u32 keep = pattern & 31, amount = pattern >> 5 & 31;
    if (pattern >= 0xe000) // for an FFT
        return reverse_bits(lane) >> 27 >> std::popcount(keep) | (lane & keep);
    if (pattern >= 0xc000) // a rotation, either way
        return (lane & keep) | ((pattern & 0x400 ? lane - amount : lane + amount) & ~keep & 31);
    return pattern & 0x8000 ? within_quad(lane, pattern) : ((lane & keep) | amount) ^ (pattern >> 10 & 31);
}

void swizzle(Wave &wave, In instruction) {
    gather(wave, instruction, source(wave, instruction),
           [&](u32 lane) { return (lane & 32) | swizzled(lane & 31, instruction.immediate); });
}

// Swaps the odd `span`-lane rows of the destination with the even rows of the source.
template <int span> void swap_rows(Wave &wave, In instruction) {
    alignas(64) u32 first[most_lanes], second[most_lanes];
    u32 *a = result(wave, instruction), *b = source(wave, instruction);
    for (int lane = 0; lane < most_lanes; ++lane) {
        first[lane] = lane & span ? b[lane - span] : a[lane];
        second[lane] = lane & span ? b[lane] : a[lane + span];
    }
    merge(a, first, wave.exec());
    merge(b, second, wave.exec());
}

void swap_registers(Wave &wave, In instruction) {
    u32 *a = result(wave, instruction), *b = source(wave, instruction);
    each_active(wave.exec(), [&](int lane) { std::swap(a[lane], b[lane]); });
}

void swap_halves(Wave &wave, In instruction) {
    auto half_of = [&](const Operand &operand, int lane) {
        return reinterpret_cast<std::byte *>(wave.vector(operand.index) + lane) + operand.field.shift / 8;
    };
    each_active(wave.exec(), [&](int lane) {
        std::byte *a = half_of(instruction.result, lane), *b = half_of(instruction.sources[0], lane);
        if (a != b)
            std::swap_ranges(a, a + 2, b);
    });
}

struct Row {
    std::string_view names;
    Handler *run;
    std::array<Operand::Kind, 4> operands;
};

constexpr auto vector = Operand::Vector, scalar = Operand::Scalar, either = Operand::Symbol;

// clang-format off
constexpr Row table[] = {
    {"v_readlane_b32", [](Wave &w, In i) { w.s[i.result.index] = source(w, i)[chosen_lane(w, i)]; }, {scalar, vector, scalar}},
    {"v_writelane_b32", [](Wave &w, In i) { result(w, i)[chosen_lane(w, i)] = w.scalar(i.sources[0]); }, {vector, scalar, scalar}},
    {"v_readfirstlane_b32", [](Wave &w, In i) { w.s[i.result.index] = source(w, i)[std::countr_zero(w.mask(sgpr::exec)) % most_lanes]; }, {scalar, vector}},
    {"v_swap_b32", swap_registers, {vector, vector}},
    {"v_permlane16_swap_b32", swap_rows<16>, {vector, vector}},
    {"v_permlane32_swap_b32", swap_rows<32>, {vector, vector}},
    {"v_swap_b16", swap_halves, {vector, vector}},
    {"v_permlane16_b32", permute_rows<false>, {vector, vector, scalar, scalar}},
    {"v_permlanex16_b32", permute_rows<true>, {vector, vector, scalar, scalar}},
    {"v_permlane16_var_b32", permute_rows<false>, {vector, vector, vector}},
    {"v_permlanex16_var_b32", permute_rows<true>, {vector, vector, vector}},
    {"v_permlane64_b32", swap_wave_halves, {vector, vector}},
    {"v_movrels_b32", move_relative<true, false>, {vector, vector}},
    {"v_movreld_b32", move_relative<false, true>, {vector, either}},
    {"v_movrelsd_b32", move_relative<true, true>, {vector, vector}},
    {"ds_bpermute_fi_b32", backward_permute<true>, {vector, vector, vector}},
    {"ds_bpermute_b32", backward_permute<false>, {vector, vector, vector}},
    {"ds_permute_b32", forward_permute, {vector, vector, vector}},
    {"ds_swizzle_b32", swizzle, {vector, vector}},
};

// The lane that a lane reads, given the control's argument. A row is 16 lanes.
constexpr struct {
    std::string_view name;
    int (*neighbour)(int lane, int n);
} dpp_controls[] = {
    {"quad_perm", [](int lane, int n) { return int(within_quad(lane, n)); }},
    {"row_shl", [](int lane, int n) { return lane % 16 + n < 16 ? lane + n : -1; }},
    {"row_shr", [](int lane, int n) { return lane % 16 >= n ? lane - n : -1; }},
    {"row_ror", [](int lane, int n) { return (lane & 48) | ((lane - n) & 15); }},
    {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : -1; }},
    {"wave_shr", [](int lane, int) { return lane - 1; }},
    {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
    {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
    {"row_mirror", [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
    {"row_bcast", [](int lane, int n) { return lane <= n ? -1 : n == 15 ? (lane & 48) - 1 : 31; }},
    {"row_newbcast", [](int lane, int n) { return (lane & 48) | n; }},
    {"row_share", [](int lane, int n) { return (lane & 48) | n; }},
    {"row_xmask", [](int lane, int n) { return lane ^ n; }},
    {"dpp8", [](int lane, int n) { return (lane & 56) | (n >> lane % 8 * 3 & 7); }},
};
// clang-format on

// Patterns are few, and are shared by every code object for the life of the process.
const i8 *intern(const std::array<i8, most_lanes> &pattern) {
    static std::mutex mutex;
    static auto &patterns = *new std::set<std::array<i8, most_lanes>>;
    std::lock_guard lock(mutex);
    return patterns.insert(pattern).first->data();
}

} // namespace

Dpp take_dpp(Statement &statement) {
    for (const auto &control : dpp_controls) {
        if (!statement.has(control.name))
            continue;
        int argument = control.name == "quad_perm"        ? statement.take_list(control.name, 0, 2)
                       : control.name == "dpp8"           ? statement.take_list(control.name, 0, 3)
                       : control.name.ends_with("mirror") ? statement.take_flag(control.name)
                                                          : statement.take_number(control.name);
        std::array<i8, most_lanes> pattern;
        for (int lane = 0; lane < most_lanes; ++lane)
            pattern[lane] = control.neighbour(lane, argument);
        return {intern(pattern), u8(statement.take_number("row_mask", 0xf)),
                u8(statement.take_number("bank_mask", 0xf)),
                statement.take_flag("bound_ctrl") || control.name == "dpp8", statement.take_flag("fi")};
    }
    return {};
}

bool lower_cross_lane(Statement &statement, Code &code) {
    const Row *row = find_row(table, statement.mnemonic);
    if (!row)
        return false;
    Instruction instruction;
    instruction.run = row->run;
    for (size_t index = 0; index < 4 && row->operands[index] != Operand::Absent; ++index) {
        Operand operand = index == 0 ? statement.operand(0) : typed(statement.operand(index), Type::B32);
        if (operand.kind != row->operands[index] && row->operands[index] != either)
            throw UnknownForm{};
        (index == 0 ? instruction.result : instruction.sources[index - 1]) = operand;
    }
    if (statement.take("offset"))
        instruction.immediate = statement.low_bits;
    if (row->run == permute_rows<false> || row->run == permute_rows<true>)
        instruction.immediate = statement.take_list("op_sel");
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
