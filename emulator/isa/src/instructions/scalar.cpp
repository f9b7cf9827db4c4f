// Scalar arithmetic. A bool parameter is SCC, and a bool or Flagged result sets it.
#include "arithmetic.h"
#include "families.h"

#include <utility>

namespace gfxisa {
namespace {

struct Operation {
    Handler *run;
    Type result;
    std::array<Type, 3> sources;
};

template <class T> T read(const Wave &wave, const Operand &operand) {
    if constexpr (std::is_same_v<T, bool>)
        return wave.s[sgpr::scc];
    else if constexpr (sizeof(T) == 8)
        return wave.wide_scalar(operand);
    else
        return wave.scalar(operand);
}

template <class T> void write(Wave &wave, const Operand &operand, T value) {
    if constexpr (std::is_same_v<T, bool>) {
        wave.s[sgpr::scc] = value;
    } else if constexpr (is_flagged<T>) {
        write(wave, operand, value.value);
        write(wave, operand, value.flag);
    } else if constexpr (sizeof(T) == 8) {
        wave.set_pair(operand.index, value);
    } else {
        wave.s[operand.index] = value;
    }
}

template <class F, class... Sources, size_t... index> constexpr Handler *handler(std::index_sequence<index...>) {
    return [](Wave &wave, const Instruction &instruction) {
        write(wave, instruction.result, F{}(read<Sources>(wave, instruction.sources[index])...));
    };
}

template <class F, class Result, class... Sources> constexpr Operation describe(Result (F::*)(Sources...) const) {
    return {handler<F, Sources...>(std::index_sequence_for<Sources...>{}), type_of<Result>, {type_of<Sources>...}};
}

template <class F> constexpr Operation op(F) { return describe(&F::operator()); }

template <class T> Flagged<T> nonzero(T value) { return {value, value != 0}; }

// Sets EXEC to F(source, EXEC). The result is EXEC from before that if it `saves`, and otherwise from after.
template <class F, class T, bool saves> void update_exec(Wave &wave, const Instruction &instruction) {
    const Operand exec{.index = sgpr::exec};
    T before = read<T>(wave, exec), after = F{}(read<T>(wave, instruction.sources[0]), before);
    write(wave, instruction.result, saves ? before : after);
    write(wave, exec, nonzero(after));
}

using ExecHandlers = std::array<std::array<Handler *, 2>, 2>; // by whether it saves, and whether it has 64 bits

template <class F> constexpr ExecHandlers on_exec(F) {
    return {{{update_exec<F, u32, false>, update_exec<F, u64, false>},
             {update_exec<F, u32, true>, update_exec<F, u64, true>}}};
}

Flagged<i32> signed_sum(i64 exact) { return {i32(exact), exact != i32(exact)}; }
Flagged<u32> unsigned_sum(u64 exact) { return {u32(exact), exact >> 32 != 0}; }
u32 magnitude(u32 value) { return i32(value) < 0 ? -value : value; }

template <class T> Flagged<T> extract(T value, u32 field) {
    return nonzero(bit_field(value, field % width<T>, field >> 16 & 0x7f));
}

// The destination is also the first source.
constexpr bool in_place = true;

struct Row {
    std::string_view names;
    Operation operation;
    bool reads_result = false;
};

// clang-format off
constexpr Row table[] = {
    {"s_mov_b32", op([](u32 a) { return a; })},
    {"s_mov_b64", op([](u64 a) { return a; })},
    {"s_movk_i32", op([](i16 a) { return i32(a); })},
    {"s_cmov_b32", op([](u32 old, u32 a, bool scc) { return scc ? a : old; }), in_place},
    {"s_cmov_b64", op([](u64 old, u64 a, bool scc) { return scc ? a : old; }), in_place},
    {"s_cmovk_i32", op([](i32 old, i16 a, bool scc) { return scc ? a : old; }), in_place},
    {"s_cselect_b32", op([](u32 a, u32 b, bool scc) { return scc ? a : b; })},
    {"s_cselect_b64", op([](u64 a, u64 b, bool scc) { return scc ? a : b; })},

    {"s_add_u32 s_add_co_u32", op([](u32 a, u32 b) { return add_with_carry(a, b, false); })},
    {"s_addc_u32 s_add_co_ci_u32", op([](u32 a, u32 b, bool scc) { return add_with_carry(a, b, scc); })},
    {"s_sub_u32 s_sub_co_u32", op([](u32 a, u32 b) { return subtract_with_borrow(a, b, false); })},
    {"s_subb_u32 s_sub_co_ci_u32", op([](u32 a, u32 b, bool scc) { return subtract_with_borrow(a, b, scc); })},
    {"s_add_i32 s_add_co_i32", op([](i32 a, i32 b) { return signed_sum(i64(a) + b); })},
    {"s_addk_i32 s_addk_co_i32", op([](i32 a, i16 b) { return signed_sum(i64(a) + b); }), in_place},
    {"s_sub_i32 s_sub_co_i32", op([](i32 a, i32 b) { return signed_sum(i64(a) - b); })},
    {"s_lshl1_add_u32", op([](u32 a, u32 b) { return unsigned_sum((u64(a) << 1) + b); })},
    {"s_lshl2_add_u32", op([](u32 a, u32 b) { return unsigned_sum((u64(a) << 2) + b); })},
    {"s_lshl3_add_u32", op([](u32 a, u32 b) { return unsigned_sum((u64(a) << 3) + b); })},
    {"s_lshl4_add_u32", op([](u32 a, u32 b) { return unsigned_sum((u64(a) << 4) + b); })},
    {"s_mul_i32", op([](u32 a, u32 b) { return a * b; })},
    {"s_mulk_i32", op([](u32 a, i16 b) { return a * b; }), in_place},
    {"s_mul_hi_u32", op([](u32 a, u32 b) { return u32(u64(a) * b >> 32); })},
    {"s_mul_hi_i32", op([](i32 a, i32 b) { return i32(i64(a) * b >> 32); })},
    {"s_add_nc_u64", op([](u64 a, u64 b) { return a + b; })},
    {"s_sub_nc_u64", op([](u64 a, u64 b) { return a - b; })},
    {"s_mul_u64", op([](u64 a, u64 b) { return a * b; })},
    {"s_min_i32", op([](i32 a, i32 b) { return Flagged{least(a, b), a < b}; })},
    {"s_min_u32", op([](u32 a, u32 b) { return Flagged{least(a, b), a < b}; })},
    {"s_max_i32", op([](i32 a, i32 b) { return Flagged{greatest(a, b), a > b}; })},
    {"s_max_u32", op([](u32 a, u32 b) { return Flagged{greatest(a, b), a > b}; })},
    {"s_abs_i32", op([](u32 a) { return nonzero(magnitude(a)); })},
    {"s_absdiff_i32", op([](u32 a, u32 b) { return nonzero(magnitude(a - b)); })},

    {"s_not_b32", op([](u32 a) { return nonzero(~a); })},
    {"s_not_b64", op([](u64 a) { return nonzero(~a); })},
    {"s_and_b32", op([](u32 a, u32 b) { return nonzero(a & b); })},
    {"s_and_b64", op([](u64 a, u64 b) { return nonzero(a & b); })},
    {"s_or_b32", op([](u32 a, u32 b) { return nonzero(a | b); })},
    {"s_or_b64", op([](u64 a, u64 b) { return nonzero(a | b); })},
    {"s_xor_b32", op([](u32 a, u32 b) { return nonzero(a ^ b); })},
    {"s_xor_b64", op([](u64 a, u64 b) { return nonzero(a ^ b); })},
    {"s_andn2_b32 s_and_not1_b32", op([](u32 a, u32 b) { return nonzero(a & ~b); })},
    {"s_andn2_b64 s_and_not1_b64", op([](u64 a, u64 b) { return nonzero(a & ~b); })},
    {"s_orn2_b32 s_or_not1_b32", op([](u32 a, u32 b) { return nonzero(a | ~b); })},
    {"s_orn2_b64 s_or_not1_b64", op([](u64 a, u64 b) { return nonzero(a | ~b); })},
    {"s_nand_b32", op([](u32 a, u32 b) { return nonzero(~(a & b)); })},
    {"s_nand_b64", op([](u64 a, u64 b) { return nonzero(~(a & b)); })},
    {"s_nor_b32", op([](u32 a, u32 b) { return nonzero(~(a | b)); })},
    {"s_nor_b64", op([](u64 a, u64 b) { return nonzero(~(a | b)); })},
    {"s_xnor_b32", op([](u32 a, u32 b) { return nonzero(~(a ^ b)); })},
    {"s_xnor_b64", op([](u64 a, u64 b) { return nonzero(~(a ^ b)); })},

    {"s_lshl_b32", op([](u32 a, u32 b) { return nonzero(a << b % 32); })},
    {"s_lshl_b64", op([](u64 a, u32 b) { return nonzero(a << b % 64); })},
    {"s_lshr_b32", op([](u32 a, u32 b) { return nonzero(a >> b % 32); })},
    {"s_lshr_b64", op([](u64 a, u32 b) { return nonzero(a >> b % 64); })},
    {"s_ashr_i32", op([](i32 a, u32 b) { return nonzero(a >> b % 32); })},
    {"s_ashr_i64", op([](i64 a, u32 b) { return nonzero(a >> b % 64); })},
    {"s_bfm_b32", op([](u32 a, u32 b) { return ((1u << a % 32) - 1) << b % 32; })},
    {"s_bfm_b64", op([](u32 a, u32 b) { return ((u64(1) << a % 64) - 1) << b % 64; })},
    {"s_bfe_u32", op([](u32 a, u32 b) { return extract(a, b); })},
    {"s_bfe_i32", op([](i32 a, u32 b) { return extract(a, b); })},
    {"s_bfe_u64", op([](u64 a, u32 b) { return extract(a, b); })},
    {"s_bfe_i64", op([](i64 a, u32 b) { return extract(a, b); })},
    {"s_sext_i32_i8", op([](u32 a) { return i32(i8(a)); })},
    {"s_sext_i32_i16", op([](u32 a) { return i32(i16(a)); })},
    {"s_pack_ll_b32_b16", op([](u32 a, u32 b) { return (a & 0xffff) | b << 16; })},
    {"s_pack_lh_b32_b16", op([](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); })},
    {"s_pack_hl_b32_b16", op([](u32 a, u32 b) { return a >> 16 | b << 16; })},
    {"s_pack_hh_b32_b16", op([](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); })},
    {"s_brev_b32", op([](u32 a) { return reverse_bits(a); })},
    {"s_brev_b64", op([](u64 a) { return u64(reverse_bits(a)) << 32 | reverse_bits(a >> 32); })},
    {"s_bcnt0_i32_b32", op([](u32 a) { return nonzero(std::popcount(~a)); })},
    {"s_bcnt0_i32_b64", op([](u64 a) { return nonzero(std::popcount(~a)); })},
    {"s_bcnt1_i32_b32", op([](u32 a) { return nonzero(std::popcount(a)); })},
    {"s_bcnt1_i32_b64", op([](u64 a) { return nonzero(std::popcount(a)); })},
    {"s_ff0_i32_b32", op([](u32 a) { return lowest_one(~a); })},
    {"s_ff0_i32_b64", op([](u64 a) { return lowest_one(~a); })},
    {"s_ff1_i32_b32 s_ctz_i32_b32", op([](u32 a) { return lowest_one(a); })},
    {"s_ff1_i32_b64 s_ctz_i32_b64", op([](u64 a) { return lowest_one(a); })},
    {"s_flbit_i32_b32 s_clz_i32_u32", op([](u32 a) { return leading_zeros(a); })},
    {"s_flbit_i32_b64 s_clz_i32_u64", op([](u64 a) { return leading_zeros(a); })},
    {"s_flbit_i32 s_cls_i32", op([](i32 a) { return leading_signs(a); })},
    {"s_flbit_i32_i64 s_cls_i32_i64", op([](i64 a) { return leading_signs(a); })},
    {"s_bitset0_b32", op([](u32 old, u32 a) { return old & ~(1u << a % 32); }), in_place},
    {"s_bitset0_b64", op([](u64 old, u32 a) { return old & ~(u64(1) << a % 64); }), in_place},
    {"s_bitset1_b32", op([](u32 old, u32 a) { return old | 1u << a % 32; }), in_place},
    {"s_bitset1_b64", op([](u64 old, u32 a) { return old | u64(1) << a % 64; }), in_place},

    {"s_cmp_eq_i32 s_cmp_eq_u32", op([](u32 a, u32 b) { return a == b; })},
    {"s_cmp_lg_i32 s_cmp_lg_u32", op([](u32 a, u32 b) { return a != b; })},
    {"s_cmp_eq_u64", op([](u64 a, u64 b) { return a == b; })},
    {"s_cmp_lg_u64", op([](u64 a, u64 b) { return a != b; })},
    {"s_cmp_lt_i32", op([](i32 a, i32 b) { return a < b; })},
    {"s_cmp_le_i32", op([](i32 a, i32 b) { return a <= b; })},
    {"s_cmp_gt_i32", op([](i32 a, i32 b) { return a > b; })},
    {"s_cmp_ge_i32", op([](i32 a, i32 b) { return a >= b; })},
    {"s_cmp_lt_u32", op([](u32 a, u32 b) { return a < b; })},
    {"s_cmp_le_u32", op([](u32 a, u32 b) { return a <= b; })},
    {"s_cmp_gt_u32", op([](u32 a, u32 b) { return a > b; })},
    {"s_cmp_ge_u32", op([](u32 a, u32 b) { return a >= b; })},
    {"s_cmpk_eq_i32", op([](i32 a, i16 b) { return a == b; })},
    {"s_cmpk_lg_i32", op([](i32 a, i16 b) { return a != b; })},
    {"s_cmpk_lt_i32", op([](i32 a, i16 b) { return a < b; })},
    {"s_cmpk_le_i32", op([](i32 a, i16 b) { return a <= b; })},
    {"s_cmpk_gt_i32", op([](i32 a, i16 b) { return a > b; })},
    {"s_cmpk_ge_i32", op([](i32 a, i16 b) { return a >= b; })},
    {"s_cmpk_eq_u32", op([](u32 a, u16 b) { return a == b; })},
    {"s_cmpk_lg_u32", op([](u32 a, u16 b) { return a != b; })},
    {"s_cmpk_lt_u32", op([](u32 a, u16 b) { return a < b; })},
    {"s_cmpk_le_u32", op([](u32 a, u16 b) { return a <= b; })},
    {"s_cmpk_gt_u32", op([](u32 a, u16 b) { return a > b; })},
    {"s_cmpk_ge_u32", op([](u32 a, u16 b) { return a >= b; })},
    {"s_bitcmp0_b32", op([](u32 a, u32 b) { return (a >> b % 32 & 1) == 0; })},
    {"s_bitcmp0_b64", op([](u64 a, u32 b) { return (a >> b % 64 & 1) == 0; })},
    {"s_bitcmp1_b32", op([](u32 a, u32 b) { return (a >> b % 32 & 1) == 1; })},
    {"s_bitcmp1_b64", op([](u64 a, u32 b) { return (a >> b % 64 & 1) == 1; })},
};

// These names go on with _saveexec or _wrexec, and a size.
constexpr struct {
    std::string_view names;
    ExecHandlers run;
} exec_table[] = {
    {"s_and", on_exec([](Mask a, Mask exec) { return a & exec; })},
    {"s_or", on_exec([](Mask a, Mask exec) { return a | exec; })},
    {"s_xor", on_exec([](Mask a, Mask exec) { return a ^ exec; })},
    {"s_andn1 s_and_not0", on_exec([](Mask a, Mask exec) { return ~a & exec; })},
    {"s_andn2 s_and_not1", on_exec([](Mask a, Mask exec) { return a & ~exec; })},
    {"s_orn1 s_or_not0", on_exec([](Mask a, Mask exec) { return ~a | exec; })},
    {"s_orn2 s_or_not1", on_exec([](Mask a, Mask exec) { return a | ~exec; })},
    {"s_nand", on_exec([](Mask a, Mask exec) { return ~(a & exec); })},
    {"s_nor", on_exec([](Mask a, Mask exec) { return ~(a | exec); })},
    {"s_xnor", on_exec([](Mask a, Mask exec) { return ~(a ^ exec); })},
};
// clang-format on

bool lower_exec_update(const Statement &statement, Code &code) {
    std::string name(statement.mnemonic);
    bool wide = remove_part(name, "exec_b64"), updates = wide || remove_part(name, "exec_b32");
    bool saves = remove_part(name, "_save");
    auto *row = updates && (saves || remove_part(name, "_wr")) ? find_row(exec_table, name) : nullptr;
    if (!row)
        return false;
    Instruction instruction;
    instruction.run = row->run[saves][wide];
    instruction.result = statement.operand(0, Operand::Scalar);
    instruction.sources[instruction.source_count++] = typed(statement.operand(1), wide ? Type::B64 : Type::B32);
    code.push_back(instruction);
    return true;
}

} // namespace

bool lower_scalar(Statement &statement, Code &code) {
    const Row *row = find_row(table, statement.mnemonic);
    if (!row)
        return lower_exec_update(statement, code);
    Instruction instruction;
    instruction.run = row->operation.run;
    size_t next = 0;
    if (row->operation.result != Type::Flag) {
        instruction.result = statement.operand(0, Operand::Scalar);
        next = row->reads_result ? 0 : 1;
    }
    for (Type type : row->operation.sources)
        if (type != Type::None && type != Type::Flag)
            instruction.sources[instruction.source_count++] = typed(statement.operand(next++), type);
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
