// Lowers vector arithmetic: finds the row, binds the operands and reads the modifiers of each encoding.
#include "families.h"
#include "lanewise.h"

#include <unordered_map>

namespace gfxisa {
namespace {

using std::string_view;

constexpr Field low_half{0, 16}, high_half{16, 16};
Field half(bool high) { return high ? high_half : low_half; }

const VectorRow *find_vector_row(string_view name, bool saturates = false) {
    using Index = std::unordered_map<string_view, const VectorRow *>;
    // Never destroyed, because a kernel may still be running when the process exits.
    static const Index *const indexes = [] {
        auto *indexes = new Index[2];
        for (auto rows : {integer_rows(), float_rows(), conversion_rows(), comparison_rows()})
            for (const VectorRow &row : rows)
                for (size_t start = 0, end = 0; end != string_view::npos; start = end + 1) {
                    end = row.names.find(' ', start);
                    indexes[bool(row.traits & saturating)].emplace(row.names.substr(start, end - start), &row);
                }
        return indexes;
    }();
    auto found = indexes[saturates].find(name);
    return found == indexes[saturates].end() ? nullptr : found->second;
}

// `last` is a source that the instruction has but its statement does not show.
Instruction bind(const VectorRow &row, const Statement &statement, std::optional<Operand> last = {}) {
    const VectorOperation &operation = row.operation;
    Instruction instruction;
    instruction.compute = operation.compute.best();
    instruction.ignores_mode = row.traits & ignores_mode;
    size_t next = 0;
    if (operation.result != Type::Flag)
        instruction.result = typed(statement.operand(next++, Operand::Vector), operation.result);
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
        instruction.sources[slot] =
            typed(last && slot + 1 == count ? *last : statement.operand(next + slot), operation.sources[slot]);
    instruction.source_count = count;
    return instruction;
}

void emit(Instruction instruction, Code &code) {
    instruction.run = vector_handler(instruction);
    code.push_back(instruction);
}

void emit_move(u16 to, u16 from, Code &code) {
    Instruction move;
    move.compute = find_vector_row("v_mov_b32")->operation.compute.best();
    move.result = typed(vector_register(to), Type::B32);
    move.sources[move.source_count++] = typed(vector_register(from), Type::B32);
    emit(move, code);
}

Field take_sdwa_field(Statement &statement, string_view name) {
    string_view part = statement.take(name).value_or("DWORD"); // or BYTE_n, or WORD_n
    u8 bits = part == "DWORD" ? 32 : part.starts_with("WORD") ? 16 : 8;
    return {u8(bits == 32 ? 0 : (part.back() - '0') * bits), bits};
}

void take_sdwa(Statement &statement, Instruction &instruction) {
    instruction.sources[0].field = take_sdwa_field(statement, "src0_sel");
    instruction.sources[1].field = take_sdwa_field(statement, "src1_sel");
    instruction.result.field = take_sdwa_field(statement, "dst_sel");
    auto unused = statement.take("dst_unused");
    instruction.result.sign_extend = unused == "UNUSED_SEXT";
    instruction.result.preserve = unused == "UNUSED_PRESERVE";
}

// VOP3's op_sel has an item for each written source, then one for the destination.
void take_op_sel(Statement &statement, const VectorRow &row, Instruction &instruction) {
    u32 high = statement.take_list("op_sel");
    size_t written = statement.operands.size() - 1;
    for (size_t slot = 0; high && slot < written; ++slot)
        if (high >> slot & 1)
            instruction.sources[slot].field = high_half;
    if (row.traits & keeps_half || high >> written & 1) {
        instruction.result.field = half(high >> written & 1);
        instruction.result.preserve = true;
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
            else if (source.index != sgpr::zero || source.kind == Operand::Vector)
                source.index += select;
            else if (select)
                source.value >>= 32;
        }
    if (statement.mnemonic == "v_pk_mov_b32") // op_sel alone picks a dword of each source
        halves[1].sources[0] = halves[0].sources[1];
    if (dwords) {
        halves[1].result.index += 1;
    } else {
        halves[1].result.field = high_half;
        halves[1].result.preserve = true;
    }
    u16 destination = whole.result.index;
    bool overwrites_source = std::ranges::any_of(halves[1].sources, [&](const Operand &source) {
        return source.kind == Operand::Vector && source.index == destination;
    });
    for (Instruction &part : halves) {
        if (overwrites_source && part.result.index == destination)
            part.result.index = vgpr::spare;
        emit(part, code);
    }
    if (overwrites_source)
        emit_move(destination, vgpr::spare, code);
}

// In v_fma_mix, op_sel_hi marks the sources that are f16, and op_sel picks their half.
void take_mixed_precision(Statement &statement, Instruction &instruction) {
    u32 high = statement.take_list("op_sel"), narrow = statement.take_list("op_sel_hi");
    for (int slot = 0; slot < 3; ++slot)
        if (narrow >> slot & 1) {
            Operand &source = instruction.sources[slot] = typed(statement.operand(slot + 1), Type::F16);
            source.field = half(high >> slot & 1);
            source.widen = true;
        }
    if (instruction.result.type == Type::F16) {
        instruction.result.field = half(statement.mnemonic == "v_fma_mixhi_f16");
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
    bool is_class = condition == "class";
    const VectorRow *row = find_vector_row(std::string(is_class ? "v_cmp_class_" : "v_cmp_").append(type));
    if (!row || (!is_class && relations == conditions.size()))
        return false;
    Instruction instruction = is_class ? bind(*row, statement) : bind(*row, statement, constant(relations));
    instruction.writes_exec = name.starts_with("v_cmpx");
    take_sdwa(statement, instruction);
    emit(instruction, code);
    return true;
}

} // namespace

bool lower_vector(Statement &statement, Code &code) {
    string_view name = statement.mnemonic;
    if (name.starts_with("v_cmp"))
        return lower_comparison(statement, code);
    const VectorRow *row = find_vector_row(name);
    if (!row)
        return false;
    bool clamp = statement.take_flag("clamp"), clamps_float = clamp && is_float(row->operation.result);
    if (clamp && !clamps_float && !(row = find_vector_row(name, true)))
        throw UnknownForm{};
    std::optional<Operand> truth_table;
    if (name.starts_with("v_bitop3"))
        truth_table = constant(statement.take_number("bitop3"));
    Instruction instruction = bind(*row, statement, truth_table);
    instruction.clamp = clamps_float;
    if (name.starts_with("v_pk_")) {
        lower_packed(statement, instruction, code);
        return true;
    }
    if (name.starts_with("v_fma_mix")) {
        take_mixed_precision(statement, instruction);
    } else if (!name.starts_with("v_dot")) { // their op_sel, which compilers leave alone, is of the packed kind
        take_sdwa(statement, instruction);
        take_op_sel(statement, *row, instruction);
    }
    instruction.immediate = statement.take_number("mul", 1) / 2 - statement.take_number("div", 1) / 2;
    instruction.dpp = take_dpp(statement);
    emit(instruction, code);
    return true;
}

} // namespace gfxisa
