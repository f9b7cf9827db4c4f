// The ds_ instructions that reach the LDS.
#include "address_spaces.h"
#include "lanewise.h"

namespace gfxisa {
namespace {

template <bool watched> void lds(Wave &wave, const Instruction &instruction) {
    if (!wave.exec())
        return;
    alignas(64) u32 offsets[lanes];
    const u32 *address = wave.vector(instruction.sources[slot::address].index);
    u32 immediate = instruction.immediate;
    EACH_LANE(lane) offsets[lane] = address[lane] + immediate;
    access_lds<watched>(wave, instruction, offsets, wave.exec());
}

// M0 has the wave's offset. Each lane gets a dword, or four for a load of three or four.
template <bool watched, u32 m0_bits> void store_staged(Wave &wave, const Instruction &instruction) {
    u32 m0 = wave.s[sgpr::m0], stride = instruction.transfer->bytes > 4 ? 16 : 4;
    if (!wave.exec() || is_meant_to_miss_lds(m0))
        return;
    alignas(64) u32 offsets[lanes];
    u32 start = (m0 & m0_bits) + instruction.immediate;
    EACH_LANE(lane) offsets[lane] = start + lane * stride;
    access_lds<watched>(wave, instruction, offsets, wave.exec());
}

// The elements that 16 lanes have read, in the order of the lanes, are the rows of a matrix that is 16 wide.
// Each of those lanes gets a column.
template <int bits> void transpose_staged(Wave &wave, const Instruction &instruction) {
    constexpr int dwords = bits == 6 ? 3 : 2, count = 32 * dwords / bits;
    using Elements = std::conditional_t<dwords == 3, unsigned __int128, u64>;
    Elements read[lanes] = {};
    for (int dword = 0; dword < dwords; ++dword)
        EACH_LANE(lane) read[lane] |= Elements(wave.vector(vgpr::staged + dword)[lane]) << 32 * dword;
    alignas(64) u32 columns[dwords][lanes];
    for (int lane = 0; lane < lanes; ++lane) {
        Elements column = 0;
        for (int row = 0; row < count; ++row) {
            int element = row * 16 + lane % 16;
            Elements source = read[lane / 16 * 16 + element / count];
            column |= (source >> element % count * bits & ((1 << bits) - 1)) << row * bits;
        }
        for (int dword = 0; dword < dwords; ++dword)
            columns[dword][lane] = column >> 32 * dword;
    }
    for (int dword = 0; dword < dwords; ++dword)
        merge(wave.vector(instruction.result.index + dword), columns[dword], wave.exec());
}

// ds_read_bM_tr_bN runs as a plain read into the staged registers, and then their transposition.
void split_transposing(Instruction read, Handler *transposition, Code &code) {
    Instruction transpose;
    transpose.run = transposition;
    transpose.result = read.result;
    read.result.index = vgpr::staged;
    transpose.sources[0] = read.result;
    code.push_back(read);
    code.push_back(transpose);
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

Instruction store_staged_in_lds(const Instruction &load, bool from_buffer) {
    constexpr std::string_view stores[] = {"store_dword", "store_dwordx2", "store_dwordx3", "store_dwordx4"};
    Instruction store;
    store.run = from_buffer ? choose<store_staged<false, 0x3ffff>, store_staged<true, 0x3ffff>>()
                            : choose<store_staged<false, 0x3fffc>, store_staged<true, 0x3fffc>>();
    store.effect = Effect::Accesses;
    store.transfer = find_transfer(stores[(load.transfer->bytes - 1) / 4], "");
    store.sources[slot::base] = scalar_register(sgpr::m0);
    store.sources[slot::data] = load.result;
    store.immediate = load.immediate;
    return store;
}

// ds_OP [result,] address, [data, [more data]]
bool lower_lds(Statement &statement, Code &code) {
    if (!statement.mnemonic.starts_with("ds_"))
        return false;
    std::string name(statement.mnemonic.substr(3));
    bool returns = remove(name, "_rtn");
    Handler *transposition = remove(name, "_tr_b16")  ? transpose_staged<16>
                             : remove(name, "_tr_b8") ? transpose_staged<8>
                             : remove(name, "_tr_b6") ? transpose_staged<6>
                             : remove(name, "_tr_b4") ? transpose_staged<4>
                                                      : nullptr;
    u32 pair_stride = remove(name, "2st64") ? 64 : remove(name, "2_", "_") ? 1 : 0;
    Instruction instruction;
    instruction.transfer = find_transfer(name, statement.processor);
    if (!instruction.transfer || (pair_stride && instruction.transfer->kind == Transfer::Atomic))
        return false;
    instruction.run = choose<lds<false>, lds<true>>();
    instruction.effect = Effect::Accesses;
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
    else if (transposition)
        split_transposing(instruction, transposition, code);
    else
        code.push_back(instruction);
    return true;
}

} // namespace gfxisa
