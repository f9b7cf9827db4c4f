#include "rules.h"

#include "instructions/lanewise.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

namespace gfxisa::widths {
namespace {

bool has(llvm::StringRef name, std::initializer_list<llvm::StringRef> words) {
    return std::ranges::any_of(words, [&](llvm::StringRef word) { return name.contains(word); });
}

// The rows of the vector tables, by their functions. Half of a dual instruction has no other name.
const VectorRow *row_of(LaneFunction *compute) {
    for (auto rows : {integer_rows(), float_rows(), extremum_rows(), conversion_rows(), comparison_rows()})
        for (const VectorRow &row : rows)
            if (row.operation.compute.best() == compute)
                return &row;
    return nullptr;
}

// As a matrix instruction names the format of a register.
Type type_named(llvm::StringRef name) {
    return name.starts_with("bf16")  ? Type::PackedBF16
           : name.starts_with("f16") ? Type::PackedF16
           : name.starts_with("f64") ? Type::F64
           : name.starts_with("i")   ? Type::B32
           : has(name, {"f32"})      ? Type::F32
                                     : Type::None;
}

using enum Rule::Bytes;

// clang-format off
constexpr struct {
    std::string_view names;
    Rule::Bytes bytes;
} field_rows[] = {
    {"s_mov_b32 s_mov_b64 v_mov_b16 v_mov_b32 v_mov_b64 v_pk_mov_b32 s_not_b32 v_not_b32 s_or_b32 v_or_b16 v_or_b32 "
     "s_xor_b32 v_xor_b16 v_xor_b32", Same},
    {"s_and_b32 s_and_b64 v_and_b16 v_and_b32", And},
    {"s_cselect_b32 s_cselect_b64 v_cndmask_b16 v_cndmask_b32", Chosen},
    {"s_lshl_b32 v_lshlrev_b16 v_lshlrev_b32", Left},
    {"s_lshr_b32 s_ashr_i32 v_lshrrev_b16 v_lshrrev_b32 v_ashrrev_i16 v_ashrrev_i32", Right},
    {"s_bfe_u32 s_bfe_i32 v_bfe_u32 v_bfe_i32", Field},
    {"s_bitcmp0_b32 s_bitcmp1_b32", Bit},
    {"s_sext_i32_i8 v_cvt_f32_ubyte0", LowByte},
    {"s_sext_i32_i16 s_pack_ll_b32_b16", LowHalf},
};
// clang-format on

Rule::Bytes bytes_of(std::string_view mnemonic) {
    auto *row = find_row(field_rows, mnemonic);
    return row ? row->bytes : All;
}

bool is_named(const Transfer &transfer, const Processor &processor, std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names,
                               [&](std::string_view name) { return find_transfer(name, processor) == &transfer; });
}

} // namespace

const Rule &rule_of(const Instruction &instruction, Program &program, int lanes) {
    static auto &rules = *new llvm::DenseMap<std::pair<void *, u32>, std::unique_ptr<Rule>>;
    // The matrix instructions share their handlers, and differ in their immediates.
    auto key = instruction.compute ? std::pair(reinterpret_cast<void *>(instruction.compute), 0u)
                                   : std::pair(reinterpret_cast<void *>(instruction.run),
                                               instruction.result.dwords > 2 ? u32(instruction.immediate) : 0);
    std::unique_ptr<Rule> &known = rules[key];
    if (known)
        return *known;
    Rule &rule = *(known = std::make_unique<Rule>());
    if (const VectorRow *row = instruction.compute ? row_of(instruction.compute) : nullptr) {
        llvm::StringRef name = llvm::StringRef(row->names).split(' ').first;
        bool real = is_real(row->operation.result) || is_real(row->operation.sources[0]);
        rule.kind = real                     ? Rule::Real
                    : has(name, {"_mov_"})   ? Rule::Move
                    : has(name, {"cndmask"}) ? Rule::Select
                                             : Rule::Bits;
        rule.law = law_of(name);
        rule.bytes = bytes_of(name);
        rule.shifts_right = name.contains("shr");
        rule.counts_lanes = name.starts_with("v_bcnt");
        return rule;
    }
    std::string assembly = program.assembly_at(instruction.address, lanes);
    llvm::StringRef name = llvm::StringRef(assembly).trim().split(' ').first;
    if (has(name, {"movrel", "gpr_idx"})) {
        rule.kind = Rule::Lost;
    } else if (name.starts_with("s_")) {
        rule.kind = has(name, {"branch", "setpc", "swappc", "set_pc", "swap_pc"}) ? Rule::Branch
                    : llvm::StringRef(assembly).contains("HW_ID")                 ? Rule::Opaque
                                                                                  : Rule::Scalar;
        rule.reads_scc = has(name, {"_scc", "cselect", "cmov", "addc", "subb", "_ci_"});
        rule.selects = name == "s_cselect_b32";
        rule.reads_vcc = name.contains("_vcc");
        rule.writes_scc =
            rule.kind == Rule::Scalar &&
            !has(name, {"mov", "cselect", "_mul", "_nc_", "_pack", "_sext", "_bfm", "_brev", "_ff", "_flbit", "_ctz",
                        "_cl", "_bitset", "pc_", "_call", "_set", "_mode", "_endpgm", "_barrier"});
        rule.writes_exec = name.contains("exec_b");
        rule.bytes = bytes_of(name);
        rule.counts_lanes = has(name, {"_bcnt", "_ff", "_ctz"});
    } else if (has(name, {"mfma", "wmma"})) {
        // Such as v_mfma_f32_32x32x8_f16, in which gfx90a leaves out the last underscore.
        auto [result, rest] = name.drop_front(7).split('_');
        rest = rest.split('x').second.split('x').second;
        rest.consumeInteger(10, rule.depth);
        rule.operands = type_named(rest.contains("b_") ? rest.split("b_").second : rest.ltrim('_'));
        rule.result = type_named(result);
        rule.kind = rule.operands == Type::None || rule.result == Type::None ? Rule::Opaque : Rule::Matrix;
    } else if (!name.starts_with("v_cvt")) { // 8-bit floats differ from one card to another
        rule.kind = name.contains("swap")        ? Rule::Swap
                    : name.contains("readlane")  ? Rule::ReadLane
                    : name.contains("writelane") ? Rule::WriteLane
                                                 : Rule::CrossLane;
    }
    return rule;
}

// These are kept, as a transfer is found by its name in a search.
const Habits &habits_of(const Transfer &transfer, const Processor &processor) {
    static auto &known = *new std::map<const Transfer *, Habits>;
    auto [found, is_new] = known.try_emplace(&transfer);
    if (is_new)
        found->second = {is_named(transfer, processor, {"store_d16_hi_b8", "store_d16_hi_b16"}),
                         is_named(transfer, processor, {"pk_add_f16"})    ? Type::PackedF16
                         : is_named(transfer, processor, {"pk_add_bf16"}) ? Type::PackedBF16
                         : transfer.bytes == 8                            ? Type::F64
                                                                          : Type::F32};
    return found->second;
}

} // namespace gfxisa::widths
