// Lowers vector arithmetic: finds the row, binds the operands and reads the modifiers of each encoding.
#include "families.h"
#include "lanewise.h"

#include <unordered_map>

namespace gfxisa {
namespace {

using std::string_view;

const VectorRow *find_vector_row(string_view name, bool saturates = false) {
    using Index = std::unordered_map<string_view, const VectorRow *>;
    // Never destroyed, because a kernel may still be running when the process exits.
    static const Index *const indexes = [] {
        auto *indexes = new Index[2];
        for (auto rows : {integer_rows(), float_rows(), extremum_rows(), conversion_rows(), comparison_rows()})
            for (const VectorRow &row : rows)
                for (size_t start = 0, end = 0; end != string_view::npos; start = end + 1) {
                    end = row.names.find(' ', start);
                    indexes[bool(row.traits & saturating)].emplace(row.names.substr(start, end - start), &row);
                    if (row.traits & always_saturates)
                        indexes[true].emplace(row.names.substr(start, end - start), &row);
                }
        return indexes;
    }();
    auto found = indexes[saturates].find(name);
    return found == indexes[saturates].end() ? nullptr : found->second;
}

Operand source_of(const Statement &statement, const Operand &written, Type type) {
    Operand source = typed(written, type);
    if (written.kind != Operand::Real)
        return source;
    if (type == Type::BF16 && statement.processor.has(Capability::HighBf16Constants)) {
        source.value <<= 16;
        source.high_only = true;
    } else if ((type == Type::PackedF16 || type == Type::PackedBF16 || statement.mnemonic == "v_pk_fmac_f16") &&
               statement.processor.has(Capability::True16)) {
        // These have no op_sel to reach a constant with, and get it in both halves. The other dot products differ.
        if (!statement.mnemonic.starts_with("v_dot2acc") && statement.mnemonic != "v_pk_fmac_f16" &&
            statement.mnemonic != "v_dot2_f32_bf16")
            throw UnknownForm{};
        source.value *= 0x10001;
    }
    return source;
}

// `last` is a source that the instruction has but its statement does not show.
Instruction bind(const VectorRow &row, const Statement &statement, std::optional<Operand> last = {}) {
    const VectorOperation &operation = row.operation;
    Instruction instruction;
    instruction.compute = operation.compute.best();
    instruction.ignores_mode = row.traits & ignores_mode;
    size_t next = 0;
    if (operation.result != Type::Flag)
        (instruction.result = statement.operand(next++)).type = operation.result;
    if (operation.flagged) {
        instruction.writes_flags = true;
        instruction.flags_index = statement.operand(next++, Operand::Scalar).index;
    }
    if (row.traits & accumulates)
        last = instruction.result;
    else if (row.traits & reads_vcc)
        last = scalar_register(sgpr::vcc);
    else if (row.traits & reads_lane_id)
        last = vector_register(vgpr::lane_id);
    size_t count = std::ranges::find(operation.sources, Type::None) - operation.sources.begin();
    if (next + count != statement.operands.size() + last.has_value())
        throw UnknownForm{};
    for (size_t slot = 0; slot < count; ++slot)
        instruction.sources[slot] = source_of(
            statement, last && slot + 1 == count ? *last : statement.operand(next + slot), operation.sources[slot]);
    instruction.source_count = count;
    return instruction;
}

void emit(const Statement &statement, Instruction instruction, Code &code) {
    // LLVM 22 takes such a constant to be in the low half. Neither its meaning nor the card's zero would be right.
    if (std::ranges::any_of(instruction.sources,
                            [](const Operand &source) { return source.high_only && !source.field.shift; }))
        throw UnknownForm{};
    if (instruction.result.kind == Operand::Scalar) {
        instruction.run = compute_scalar;
    } else {
        // Flags that go to `null` are left where they were raised.
        instruction.writes_flags &= instruction.flags_index != sgpr::discarded || instruction.writes_exec;
        instruction.run = vector_handler(instruction, statement.context.lanes);
    }
    code.push_back(instruction);
}

void emit_move(const Statement &statement, u16 to, u16 from, Code &code) {
    Instruction move;
    move.compute = find_vector_row("v_mov_b32")->operation.compute.best();
    move.result = typed(vector_register(to), Type::B32);
    move.sources[move.source_count++] = typed(vector_register(from), Type::B32);
    emit(statement, move, code);
}

Field take_sdwa_field(Statement &statement, string_view name) {
    string_view part = statement.take(name).value_or("DWORD"); // or BYTE_n, or WORD_n
    u8 bits = part == "DWORD" ? 32 : part.starts_with("WORD") ? 16 : 8;
    return {u8(bits == 32 ? 0 : (part.back() - '0') * bits), bits};
}

void take_sdwa(Statement &statement, Instruction &instruction) {
    if (!statement.has("src0_sel"))
        return;
    instruction.sources[0].field = take_sdwa_field(statement, "src0_sel");
    instruction.sources[1].field = take_sdwa_field(statement, "src1_sel");
    instruction.result.field = take_sdwa_field(statement, "dst_sel");
    auto unused = statement.take("dst_unused");
    instruction.result.sign_extend = unused == "UNUSED_SEXT";
    instruction.result.preserve = unused == "UNUSED_PRESERVE";
}

// VOP3's op_sel has an item for each source, then one for the destination. With true16 a register's name says it too.
void take_op_sel(Statement &statement, const VectorRow &row, Instruction &instruction) {
    int sources = std::max(statement.length_of("op_sel") - 1, 0);
    u32 high = statement.take_list("op_sel");
    for (int slot = 0; slot < sources; ++slot)
        if (high >> slot & 1)
            instruction.sources[slot].field = half(true);
    Operand &result = instruction.result;
    bool to_high = high >> sources & 1 || result.field.shift;
    bool keeps = row.traits & keeps_half || (statement.processor.has(Capability::True16) && is_half(result.type));
    if (result.kind == Operand::Vector && (keeps || high >> sources & 1)) {
        result.field = half(to_high);
        result.preserve = true;
        if (row.traits & accumulates)
            instruction.sources[instruction.source_count - 1].field = result.field;
    }
}

// A packed instruction runs as two, one for each half. Its row describes one half.
void lower_packed(Statement &statement, const Instruction &whole, Code &code) {
    u32 selects[] = {statement.take_list("op_sel"), statement.take_list("op_sel_hi", 7)};
    u32 negates[] = {statement.take_list("neg_lo"), statement.take_list("neg_hi")};
    bool dwords = whole.result.dwords == 2;
    Instruction halves[] = {whole, whole};
    for (int high = 0; high < 2; ++high)
        for (int slot = 0; slot < whole.source_count; ++slot) {
            Operand &source = halves[high].sources[slot];
            bool select = selects[high] >> slot & 1;
            source.negate = negates[high] >> slot & 1;
            if (!dwords)
                source.field = half(select);
            else if (source.kind == Operand::Vector)
                source.index += select;
            else if (source.index != sgpr::zero)
                source.index += select && !statement.processor.has(Capability::OneScalarPerPair);
            else if (select)
                source.value >>= 32;
        }
    if (statement.mnemonic == "v_pk_mov_b32") // op_sel alone picks a dword of each source
        halves[1].sources[0] = halves[0].sources[1];
    if (dwords) {
        halves[1].result.index += 1;
    } else {
        halves[1].result.field = half(true);
        halves[1].result.preserve = true;
    }
    u16 destination = whole.result.index;
    bool overwrites_source = std::ranges::any_of(halves[1].sources, [&](const Operand &source) {
        return source.kind == Operand::Vector && source.index == destination;
    });
    for (Instruction &part : halves) {
        if (overwrites_source && part.result.index == destination)
            part.result.index = vgpr::spare;
        emit(statement, part, code);
    }
    if (overwrites_source)
        emit_move(statement, destination, vgpr::spare, code);
}

// In v_fma_mix, op_sel_hi marks the sources that are 16 bits, and op_sel picks their half.
void take_mixed_precision(Statement &statement, Instruction &instruction) {
    u32 high = statement.take_list("op_sel"), narrow = statement.take_list("op_sel_hi");
    Type type = statement.mnemonic.ends_with("bf16") ? Type::BF16 : Type::F16;
    for (int slot = 0; slot < 3; ++slot)
        if (narrow >> slot & 1) {
            Operand &source = instruction.sources[slot] = source_of(statement, statement.operand(slot + 1), type);
            source.field = half(high >> slot & 1);
            source.widen = true;
        }
    if (is_half(instruction.result.type)) {
        instruction.result.field = half(statement.mnemonic.starts_with("v_fma_mixhi"));
        instruction.result.preserve = true;
    }
}

// A comparison is v_cmp[x]_CONDITION_TYPE. A condition's place in its list is the set of relations that satisfy it.
bool lower_comparison(Statement &statement, Code &code) {
    static constexpr string_view of_floats[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                                "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};
    static constexpr string_view of_integers[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
    string_view name = statement.mnemonic;
    size_t start = name.find('_', 2) + 1, end = name.rfind('_');
    string_view condition = name.substr(start, end - start), type = name.substr(end + 1);
    auto conditions = type[0] == 'f' ? std::span<const string_view>(of_floats) : of_integers;
    size_t relations = std::ranges::find(conditions, condition) - conditions.begin();
    if (condition == "t")
        relations = conditions.size() - 1;
    bool is_class = condition == "class";
    const VectorRow *row = find_vector_row(std::string(is_class ? "v_cmp_class_" : "v_cmp_").append(type));
    if (!row || (!is_class && relations == conditions.size()))
        return false;
    bool is_scalar = name.starts_with("s_");
    if (statement.operands.size() == 2) // it names no result
        statement.operands.insert(statement.operands.begin(), scalar_register(is_scalar ? sgpr::scc : sgpr::exec));
    Instruction instruction = is_class ? bind(*row, statement) : bind(*row, statement, constant(relations));
    instruction.writes_exec = name.starts_with("v_cmpx");
    if (is_scalar) {
        instruction.result = typed(scalar_register(sgpr::scc), Type::Flag);
        instruction.writes_flags = false;
    }
    take_sdwa(statement, instruction);
    take_op_sel(statement, *row, instruction);
    instruction.dpp = take_dpp(statement);
    emit(statement, instruction, code);
    return true;
}

// The row, for this use of the clamp modifier, with the operands bound.
Instruction bind_clamped(const VectorRow *&row, string_view name, Statement &statement) {
    bool clamp = statement.take_flag("clamp"), clamps_float = clamp && is_float(row->operation.result);
    if (clamp && !clamps_float && !(row = find_vector_row(name, true)))
        throw UnknownForm{};
    std::optional<Operand> last;
    if (name.starts_with("v_bitop"))
        last = constant(statement.take_number("bitop3"));
    else if (name.find("_iu") != name.npos)
        last = constant(statement.take_list("neg_lo")); // which sources are signed
    else if (name == "v_cndmask_b32" && statement.operands.size() == 3)
        last = scalar_register(sgpr::vcc);
    Instruction instruction = bind(*row, statement, last);
    instruction.clamp = clamps_float;
    return instruction;
}

bool lower_named(string_view name, Statement &statement, Code &code) {
    const VectorRow *row = find_vector_row(name);
    if (!row)
        return false;
    Instruction instruction = bind_clamped(row, name, statement);
    if (name.starts_with("v_pk_")) {
        lower_packed(statement, instruction, code);
        return true;
    }
    if (name.starts_with("v_fma_mix")) {
        take_mixed_precision(statement, instruction);
    } else if (!name.starts_with("v_dot") || is_half(instruction.result.type)) {
        // The other dot products' op_sel, which compilers leave alone, is of the packed kind.
        take_sdwa(statement, instruction);
        take_op_sel(statement, *row, instruction);
    }
    instruction.immediate = statement.take_number("mul", 1) / 2 - statement.take_number("div", 1) / 2;
    instruction.dpp = take_dpp(statement);
    emit(statement, instruction, code);
    return true;
}

// s_add_f32 and v_s_exp_f32 mean what v_add_f32 and v_exp_f32 do.
bool lower_scalar_float(Statement &statement, Code &code) {
    std::string name(statement.mnemonic);
    if (name.starts_with("s_cmp_"))
        return lower_comparison(statement, code);
    if (remove_part(name, "_hi_", "_"))
        statement.operands.back().field = half(true);
    return lower_named("v" + name.substr(name.find("s_") + 1), statement, code);
}

bool reads(const Instruction &instruction, const Operand &written) {
    return std::ranges::any_of(instruction.sources, [&](const Operand &source) {
        return source.kind == Operand::Vector && source.index < written.index + written.dwords &&
               written.index < source.index + source.dwords;
    });
}

} // namespace

bool lower_vector(Statement &statement, Code &code) {
    string_view name = statement.mnemonic;
    if (name.starts_with("s_") || name.starts_with("v_s_"))
        return (name.find("_f32") != name.npos || name.find("_f16") != name.npos) &&
               lower_scalar_float(statement, code);
    return name.starts_with("v_cmp") ? lower_comparison(statement, code) : lower_named(name, statement, code);
}

// Both read their sources before either writes.
void lower_dual(Statement &first, Statement &second, Code &code) {
    for (Statement *part : {&first, &second}) {
        std::string name(part->mnemonic);
        remove_part(name, "dual_");
        string_view written = std::exchange(part->mnemonic, name);
        bool known = lower_named(name, *part, code);
        part->mnemonic = written;
        if (!known)
            throw UnknownForm{};
    }
    Instruction &one = code.end()[-2], &other = code.back();
    if (!reads(other, one.result))
        return;
    if (!reads(one, other.result))
        return std::swap(one, other);
    Operand result = one.result;
    one.result.index = vgpr::spare;
    for (u16 dword = 0; dword < result.dwords; ++dword)
        emit_move(first, result.index + dword, vgpr::spare + dword, code);
}

} // namespace gfxisa
