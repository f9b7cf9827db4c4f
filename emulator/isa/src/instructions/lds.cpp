// The ds_ instructions that reach the LDS.
#include "address_spaces.h"

namespace gfxisa {
namespace {

void lds(Wave &wave, const Instruction &instruction) {
    if (!wave.exec())
        return;
    alignas(64) u32 offsets[lanes];
    const u32 *address = wave.vector(instruction.sources[slot::address].index);
    u32 immediate = instruction.immediate;
    EACH_LANE(lane) offsets[lane] = address[lane] + immediate;
    access_lds(wave, instruction, offsets, wave.exec());
}

bool remove(std::string &name, std::string_view part, std::string_view replacement = "") {
    size_t at = name.find(part);
    if (at != name.npos)
        name.replace(at, part.size(), replacement);
    return at != name.npos;
}

// ds_read2 and ds_write2 run as two instructions. Their offsets count elements.
void split_pair(Statement &statement, Instruction first, u32 stride, Code &code) {
    Instruction second = first;
    first.immediate = statement.take_number("offset0") * first.transfer->bytes * stride;
    second.immediate = statement.take_number("offset1") * first.transfer->bytes * stride;
    if (first.transfer->kind == Transfer::Store) {
        second.sources[slot::data] = statement.operand(2, Operand::Vector);
    } else {
        second.result.index += first.transfer->bytes / 4;
        u16 address = first.sources[slot::address].index;
        if (address >= first.result.index && address < second.result.index) // the first would overwrite it
            std::swap(first, second);
    }
    code.push_back(first);
    code.push_back(second);
}

} // namespace

// ds_OP [result,] address, [data, [more data]]
bool lower_lds(Statement &statement, Code &code) {
    if (!statement.mnemonic.starts_with("ds_"))
        return false;
    std::string name(statement.mnemonic.substr(3));
    bool returns = remove(name, "_rtn");
    u32 pair_stride = remove(name, "2st64") ? 64 : remove(name, "2_", "_") ? 1 : 0;
    Instruction instruction;
    instruction.transfer = find_transfer(name, statement.processor);
    if (!instruction.transfer || (pair_stride && instruction.transfer->kind == Transfer::Atomic))
        return false;
    instruction.run = cloned<lds>.best();
    size_t next = 0;
    if (returns || instruction.transfer->kind == Transfer::Load)
        instruction.result = statement.operand(next++, Operand::Vector);
    instruction.sources[slot::address] = statement.operand(next++, Operand::Vector);
    if (name.starts_with("cmpst"))
        instruction.sources[slot::compare] = statement.operand(next++, Operand::Vector);
    if (instruction.transfer->kind != Transfer::Load)
        instruction.sources[slot::data] = statement.operand(next++, Operand::Vector);
    instruction.immediate = statement.take_number("offset");
    if (pair_stride)
        split_pair(statement, instruction, pair_stride, code);
    else
        code.push_back(instruction);
    return true;
}

} // namespace gfxisa
