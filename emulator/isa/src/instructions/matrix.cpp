// Lowers the dense matrix instructions. A mnemonic spells out its form: v_mfma_f32_32x32x8_f16 has 32 rows and columns,
// a depth of 8 and f16 inputs.
#include "matrix.h"

#include "families.h"

#include <cstdio>

namespace gfxisa {
namespace {

void read_formats(std::string_view names, Statement &statement, MatrixForm &form) {
    if (names == "f8f6f4") { // cbsz and blgp are the formats
        i64 a = statement.take_number("cbsz"), b = statement.take_number("blgp");
        if (std::max(a, b) > i64(Number::Fp4))
            throw UnknownForm{};
        form.a = Number(a);
        form.b = Number(b);
        return;
    }
    const Processor &processor = statement.processor;
    size_t split = names.find('_');
    auto a = number_named(names.substr(0, split), processor), b = number_named(names.substr(split + 1), processor);
    if (!a || !b)
        throw UnknownForm{};
    form.a = *a;
    form.b = *b;
    form.flushes = processor.has(Capability::FlushesMatrixDenormals) && bits_in(*a) == 16;
}

void take_lane_patterns(Statement &statement, MatrixForm &form) {
    i64 size = statement.take_number("cbsz"), block = statement.take_number("abid");
    i64 pattern = statement.take_number("blgp");
    if (form.a == Number::F64) { // it ignores all three, and gfx942 writes its blgp as neg
        form.pattern = statement.take_list("neg");
        return;
    }
    // The manuals leave these undefined.
    if (1 << size > form.blocks || (size && block >> size))
        throw UnknownForm{};
    form.broadcast_size = size;
    form.broadcast_block = block;
    form.pattern = pattern;
}

void lower_scales(Statement &statement, Code &code) {
    u32 low = statement.take_list("op_sel"), high = statement.take_list("op_sel_hi");
    Instruction &load = code.emplace_back();
    load.run = load_matrix_scales;
    for (int slot = 0; slot < 2; ++slot) {
        const Operand &written = statement.operand(4 + slot);
        Operand &scale = load.sources[load.source_count++] = typed(written, Type::F32);
        u32 byte = (low >> slot & 1) | (high >> slot & 1) << 1;
        scale.field = {u8(written.kind == Operand::Real ? 23 : 8 * byte), 8};
    }
}

} // namespace

bool lower_matrix(Statement &statement, Code &code) {
    if (!statement.mnemonic.starts_with("v_mfma_"))
        return false;
    MatrixForm form{};
    form.scaled = statement.mnemonic.starts_with("v_mfma_scale_");
    std::string name(statement.mnemonic.substr(form.scaled ? 13 : 7));
    int size, depth, length;
    if (std::sscanf(name.c_str(), "%*3s_%dx%*dx%d%n", &size, &depth, &length) != 2)
        return false;
    // gfx90a puts nothing between the shape and the format, and later processors may put the number of blocks.
    size_t count_end = name.find("b_");
    std::string_view formats =
        std::string_view(name).substr(count_end != name.npos ? count_end + 2 : length + (name[length] == '_'));
    if (formats.ends_with("_1k"))
        formats.remove_suffix(3);
    read_formats(formats, statement, form);

    Instruction instruction;
    bool wide = form.a == Number::F64;
    instruction.run = matrix_handler(form.a, size);
    instruction.result = statement.operand(0, Operand::Vector);
    instruction.sources = {statement.operand(1, Operand::Vector), statement.operand(2, Operand::Vector),
                           typed(statement.operand(3), wide ? Type::F64 : Type::F32)};
    instruction.source_count = 3;
    form.blocks = instruction.result.dwords * most_lanes / (size * size * (wide ? 2 : 1));
    form.elements = depth * size * form.blocks / most_lanes;
    take_lane_patterns(statement, form);
    if (form.scaled)
        lower_scales(statement, code);
    instruction.immediate = std::bit_cast<i32>(form);
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
