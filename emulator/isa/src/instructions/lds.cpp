// The ds_ instructions that reach the LDS.
#include "address_spaces.h"
#include "fault.h"

namespace gfxisa {
namespace {

// With `may_miss`, a lane whose address is far out of range does nothing.
template <bool may_miss> struct Lds {
    template <int lanes, bool watched> static void run(Wave &wave, const Instruction &instruction) {
        alignas(64) u32 offsets[most_lanes];
        const u32 *address = wave.vector(instruction.sources[slot::address].index);
        u32 immediate = instruction.immediate;
        EACH_LANE(lane, lanes) offsets[lane] = address[lane] + immediate;
        Mask active = wave.exec<lanes>();
        if (may_miss)
            each_active(active, [&](int lane) { active ^= Mask(is_meant_to_miss_lds(offsets[lane])) << lane; });
        if (active)
            access_lds<lanes, watched>(wave, instruction, offsets, active);
    }
};

// M0 has the wave's offset. Each lane gets a dword, or four for a load of three or four.
template <u32 m0_bits> struct AtM0 {
    template <int lanes, bool watched> static void run(Wave &wave, const Instruction &instruction) {
        u32 m0 = wave.s[sgpr::m0], stride = instruction.transfer->bytes > 4 ? 16 : 4;
        if (!wave.exec<lanes>() || is_meant_to_miss_lds(m0))
            return;
        alignas(64) u32 offsets[most_lanes];
        u32 start = (m0 & m0_bits) + instruction.immediate;
        EACH_LANE(lane, lanes) offsets[lane] = start + lane * stride;
        access_lds<lanes, watched>(wave, instruction, offsets, wave.exec<lanes>());
    }
};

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

Instruction store_staged_at_m0(const Statement &statement, const Instruction &load, bool from_buffer) {
    Instruction store;
    store.run = from_buffer ? choose<AtM0<0x3ffff>>(statement) : choose<AtM0<0x3fffc>>(statement);
    store.effect = Effect::Accesses;
    store.transfer = find_transfer(text("store_b%u", std::max(load.transfer->bytes * 8, 32)), statement.processor);
    store.sources[slot::base] = scalar_register(sgpr::m0);
    store.sources[slot::data] = load.result;
    store.immediate = load.immediate;
    return store;
}

Instruction stage_by_lane(const Statement &statement, const Instruction &global, const Operand &lds_address) {
    bool stores = global.transfer->kind == Transfer::Load;
    u32 bits = global.transfer->bytes * 8;
    Instruction part;
    part.run = stores ? choose<Lds<true>>(statement) : choose<Lds<false>>(statement);
    part.effect = Effect::Accesses;
    part.transfer = find_transfer(text("%s%u",
                                       stores      ? "store_b"
                                       : bits == 8 ? "load_u"
                                                   : "load_b",
                                       bits),
                                  statement.processor);
    part.sources[slot::address] = lds_address;
    (stores ? part.sources[slot::data] : part.result) = vector_register(vgpr::staged);
    part.immediate = global.immediate;
    return part;
}

// ds_OP [result,] address, [data, [more data]]
bool lower_lds(Statement &statement, Code &code) {
    if (!statement.mnemonic.starts_with("ds_"))
        return false;
    std::string name(statement.mnemonic.substr(3));
    bool returns = remove_part(name, "_rtn");
    u32 pair_stride = remove_part(name, "2st64") || remove_part(name, "_2addr_stride64") ? 64
                      : remove_part(name, "_2addr") || remove_part(name, "2_", "_")      ? 1
                                                                                         : 0;
    Instruction instruction;
    instruction.transfer = find_transfer(name, statement.processor);
    if (!instruction.transfer || (pair_stride && instruction.transfer->kind == Transfer::Atomic))
        return false;
    instruction.run = choose<Lds<false>>(statement);
    instruction.effect = Effect::Accesses;
    size_t next = 0;
    if (returns || instruction.transfer->kind == Transfer::Load)
        instruction.result = statement.operand(next++, Operand::Vector);
    instruction.sources[slot::address] = statement.operand(next++, Operand::Vector);
    // gfx11 renamed it, and swapped its operands.
    if (name.starts_with("cmpst_"))
        instruction.sources[slot::compare] = statement.operand(next++, Operand::Vector);
    if (instruction.transfer->kind != Transfer::Load)
        instruction.sources[slot::data] = statement.operand(next++, Operand::Vector);
    if (name.starts_with("cmpstore_"))
        instruction.sources[slot::compare] = statement.operand(next++, Operand::Vector);
    instruction.immediate = statement.take_number("offset");
    if (pair_stride)
        split_pair(statement, instruction, pair_stride, code);
    else
        code.push_back(instruction);
    return true;
}

} // namespace gfxisa
