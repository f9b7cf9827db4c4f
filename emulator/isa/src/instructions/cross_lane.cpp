// Instructions that move data between lanes, and the lane patterns of DPP.
#include "families.h"

#include <mutex>
#include <set>

namespace gfxisa {
namespace {

using In = const Instruction &;

u32 *source(Wave &wave, In instruction, int slot = 0) { return wave.vector(instruction.sources[slot].index); }
u32 *result(Wave &wave, In instruction) { return wave.vector(instruction.result.index); }
u32 chosen_lane(const Wave &wave, In instruction) { return wave.scalar(instruction.sources[1]) % lanes; }

// Each active lane reads the lane that `neighbour` names. An inactive one reads as zero.
template <class F> void gather(Wave &wave, In instruction, const u32 *from, F neighbour) {
    alignas(64) u32 visible[lanes] = {}, values[lanes];
    merge(visible, from, wave.exec());
    for (u32 lane = 0; lane < lanes; ++lane)
        values[lane] = visible[neighbour(lane) % lanes];
    merge(result(wave, instruction), values, wave.exec());
}

void backward_permute(Wave &wave, In instruction) {
    const u32 *addresses = source(wave, instruction);
    gather(wave, instruction, source(wave, instruction, 1),
           [&](u32 lane) { return (addresses[lane] + instruction.immediate) / 4; });
}

// Where several lanes write to one, the highest wins.
void forward_permute(Wave &wave, In instruction) {
    alignas(64) u32 values[lanes] = {};
    const u32 *addresses = source(wave, instruction), *data = source(wave, instruction, 1);
    each_active(wave.exec(),
                [&](int lane) { values[(addresses[lane] + instruction.immediate) / 4 % lanes] = data[lane]; });
    merge(result(wave, instruction), values, wave.exec());
}

u32 within_quad(u32 lane, u32 pattern) { return (lane & ~3) | (pattern >> lane % 4 * 2 & 3); }

void swizzle(Wave &wave, In instruction) {
    u32 pattern = instruction.immediate;
    u32 keep = pattern & 31, set = pattern >> 5 & 31, flip = pattern >> 10 & 31;
    gather(wave, instruction, source(wave, instruction), [&](u32 lane) {
        return pattern & 0x8000 ? within_quad(lane, pattern) : ((lane & (keep | 32)) | set) ^ flip;
    });
}

// Swaps the odd `span`-lane rows of the destination with the even rows of the source.
template <int span> void swap_rows(Wave &wave, In instruction) {
    alignas(64) u32 first[lanes], second[lanes];
    u32 *a = result(wave, instruction), *b = source(wave, instruction);
    for (int lane = 0; lane < lanes; ++lane) {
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

struct Row {
    std::string_view names;
    Handler *run;
    std::array<Operand::Kind, 3> operands;
};

constexpr auto vector = Operand::Vector, scalar = Operand::Scalar;

// clang-format off
constexpr Row table[] = {
    {"v_readlane_b32", [](Wave &w, In i) { w.s[i.result.index] = source(w, i)[chosen_lane(w, i)]; }, {scalar, vector, scalar}},
    {"v_writelane_b32", [](Wave &w, In i) { result(w, i)[chosen_lane(w, i)] = w.scalar(i.sources[0]); }, {vector, scalar, scalar}},
    {"v_readfirstlane_b32", [](Wave &w, In i) { w.s[i.result.index] = source(w, i)[std::countr_zero(w.exec()) % lanes]; }, {scalar, vector}},
    {"v_swap_b32", swap_registers, {vector, vector}},
    {"v_permlane16_swap_b32", swap_rows<16>, {vector, vector}},
    {"v_permlane32_swap_b32", swap_rows<32>, {vector, vector}},
    {"ds_bpermute_b32", backward_permute, {vector, vector, vector}},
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
};
// clang-format on

// Patterns are few, and are shared by every code object for the life of the process.
const i8 *intern(const std::array<i8, lanes> &pattern) {
    static std::mutex mutex;
    static auto &patterns = *new std::set<std::array<i8, lanes>>;
    std::lock_guard lock(mutex);
    return patterns.insert(pattern).first->data();
}

} // namespace

Dpp take_dpp(Statement &statement) {
    for (const auto &control : dpp_controls) {
        if (!statement.has(control.name))
            continue;
        int argument = control.name == "quad_perm"        ? statement.take_list(control.name, 0, 2)
                       : control.name.ends_with("mirror") ? statement.take_flag(control.name)
                                                          : statement.take_number(control.name);
        std::array<i8, lanes> pattern;
        for (int lane = 0; lane < lanes; ++lane)
            pattern[lane] = control.neighbour(lane, argument);
        return {intern(pattern), u8(statement.take_number("row_mask", 0xf)),
                u8(statement.take_number("bank_mask", 0xf)), statement.take_flag("bound_ctrl")};
    }
    return {};
}

bool lower_cross_lane(Statement &statement, Code &code) {
    const Row *row = find_row(table, statement.mnemonic);
    if (!row)
        return false;
    Instruction instruction;
    instruction.run = row->run;
    for (size_t index = 0; index < 3 && row->operands[index] != Operand::Absent; ++index) {
        Operand operand = typed(statement.operand(index), Type::B32);
        if (operand.kind != row->operands[index])
            throw UnknownForm{};
        (index == 0 ? instruction.result : instruction.sources[index - 1]) = operand;
    }
    if (statement.take("offset"))
        instruction.immediate = statement.low_bits;
    if (row->run == swizzle && instruction.immediate >= 0xc000) // the rotate and FFT modes
        throw UnknownForm{};
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
