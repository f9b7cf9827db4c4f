// How global, flat, scratch and buffer instructions form their addresses.
#include "address_spaces.h"
#include "fault.h"
#include "lanewise.h"

namespace gfxisa {
namespace {

const u32 *vector_address(Wave &wave, const Instruction &instruction) {
    return wave.vector(instruction.sources[slot::address].index);
}

// A 64-bit address in each lane, or a scalar base and a 32-bit offset in each lane.
void form_addresses(Wave &wave, const Instruction &instruction, u64 *addresses) {
    const u32 *address = vector_address(wave, instruction);
    u64 base = wave.wide_scalar(instruction.sources[slot::base]) + instruction.immediate;
    if (instruction.sources[slot::address].dwords == 2) {
        EACH_LANE(lane) addresses[lane] = base + read_lane<u64>(address, lane);
    } else {
        EACH_LANE(lane) addresses[lane] = base + address[lane];
    }
}

// The first lane's address, if the lanes are one range.
std::optional<u64> range_start(Wave &wave, const Instruction &instruction, Mask active) {
    const u32 *address = vector_address(wave, instruction);
    if (!is_one_range(instruction, address, active))
        return {};
    u64 base = wave.wide_scalar(instruction.sources[slot::base]) + instruction.immediate;
    if (instruction.sources[slot::address].dwords != 2)
        return base + address[0];
    u32 high = address[lanes], differences = 0;
    EACH_LANE(lane) differences |= address[lanes + lane] ^ high;
    return differences ? std::nullopt : std::optional(base + read_lane<u64>(address, 0));
}

template <bool watched> void global_lanes(Wave &wave, const Instruction &instruction, Mask active) {
    std::optional<u64> start = watched ? std::nullopt : range_start(wave, instruction, active);
    if (start && access_global_range(wave, instruction, *start))
        return;
    alignas(64) u64 addresses[lanes];
    form_addresses(wave, instruction, addresses);
    access_global<watched>(wave, instruction, addresses, active);
}

template <bool watched> void global(Wave &wave, const Instruction &instruction) {
    if (wave.exec())
        global_lanes<watched>(wave, instruction, wave.exec());
}

// Each lane's register picks its address space, before the offset is added.
template <bool watched> void flat(Wave &wave, const Instruction &instruction) {
    alignas(64) u32 offsets[lanes], is_lds[lanes], is_scratch[lanes];
    const u32 *address = vector_address(wave, instruction);
    u32 immediate = instruction.immediate;
    EACH_LANE(lane) {
        offsets[lane] = address[lane] + immediate;
        is_lds[lane] = address[lane + lanes] == lds_aperture ? ~0u : 0;
        is_scratch[lane] = address[lane + lanes] == scratch_aperture ? ~0u : 0;
    }
    Mask in_lds = compress(is_lds) & wave.exec(), in_scratch = compress(is_scratch) & wave.exec();
    if (Mask in_global = wave.exec() & ~in_lds & ~in_scratch)
        global_lanes<watched>(wave, instruction, in_global);
    if (in_lds)
        access_lds<watched>(wave, instruction, offsets, in_lds);
    if (in_scratch)
        access_scratch<watched>(wave, instruction, offsets, in_scratch);
}

template <bool watched> void scratch_from(Wave &wave, const Instruction &instruction, u32 base) {
    if (!wave.exec())
        return;
    base += instruction.immediate;
    if (instruction.sources[slot::address].kind == Operand::Absent)
        return access_scratch<watched>(wave, instruction, base, wave.exec());
    alignas(64) u32 offsets[lanes];
    const u32 *address = vector_address(wave, instruction);
    EACH_LANE(lane) offsets[lane] = base + address[lane];
    access_scratch<watched>(wave, instruction, offsets, wave.exec());
}

template <bool watched> void scratch(Wave &wave, const Instruction &instruction) {
    scratch_from<watched>(wave, instruction, wave.scalar(instruction.sources[slot::base]));
}

struct BufferResource {
    explicit BufferResource(const u32 *words)
        : base(u64(words[1] & 0xffff) << 32 | words[0]), stride(words[1] >> 16 & 0x3fff), records(words[2]),
          swizzled(words[1] >> 31), adds_lane(words[3] >> 23 & 1) {}
    u64 base;
    u32 stride, records;
    bool swizzled, adds_lane;
};

// Outside its resource's range a read gives zero and a write is dropped. Kernels rely on that, so it is no fault.
template <bool watched>
void access_buffer(Wave &wave, const Instruction &given, const BufferResource &resource, bool indexed) {
    const Operand &address = given.sources[slot::address];
    const u32 *registers = vector_address(wave, given);
    bool has_offset = address.kind == Operand::Vector && address.dwords > indexed;
    bool by_record = indexed && resource.stride;
    u64 scalar_offset = wave.scalar(given.sources[slot::buffer_offset]);
    u32 bytes = given.transfer->bytes, immediate = given.immediate;
    // A lane's room is how many of its bytes are in range. The scalar offset counts, though the manuals leave it out.
    alignas(64) u64 addresses[lanes];
    alignas(64) u32 room[lanes], offsets[lanes], fits[lanes], misses[lanes];
    u32 limit = resource.records - std::min<u64>(resource.records, scalar_offset);
    EACH_LANE(lane) {
        u32 index = indexed ? registers[lane] : 0;
        offsets[lane] = (has_offset ? registers[indexed * lanes + lane] : 0) + immediate;
        addresses[lane] = resource.base + scalar_offset + u64(index) * resource.stride + offsets[lane];
        room[lane] = by_record ? (index < resource.records ? bytes : 0) : limit - std::min(limit, offsets[lane]);
        fits[lane] = room[lane] >= bytes ? ~0u : 0;
        misses[lane] = room[lane] < std::min(bytes, 4u) ? ~0u : 0;
    }
    // An atomic's second operand follows its first. The slot for it has held the scalar offset until now.
    std::optional<Instruction> atomic;
    if (given.transfer->kind == Transfer::Atomic)
        atomic.emplace(given).sources[slot::compare] = vector_register(given.sources[slot::data].index + bytes / 4);
    const Instruction &instruction = atomic ? *atomic : given;
    Mask whole = compress(fits) & wave.exec(), cut = wave.exec() & ~whole;
    if (cut && instruction.result.kind == Operand::Vector) {
        alignas(64) constexpr u32 zeros[lanes] = {};
        for (Wave *reader : {&wave, watched ? sanitizer::twin_of(wave) : nullptr})
            for (u32 dword = 0; reader && dword * 4 < bytes; ++dword)
                merge(reader->vector(instruction.result.index + dword), zeros, cut);
    }
    bool moved = !watched && !by_record && is_one_range(instruction, offsets, whole) &&
                 access_global_range(wave, instruction, addresses[0]);
    if (whole && !moved)
        access_global<watched>(wave, instruction, addresses, whole);
    // The range is checked for each dword of a load or store.
    if (!(cut &= ~compress(misses)) || instruction.transfer->kind == Transfer::Atomic)
        return;
    Instruction part = instruction;
    part.transfer = find_transfer(part.transfer->kind == Transfer::Load ? "load_dword" : "store_dword", "");
    for (u32 end = 4; end < bytes; end += 4, ++part.result.index, ++part.sources[slot::data].index) {
        EACH_LANE(lane) fits[lane] = room[lane] >= end ? ~0u : 0;
        if (Mask inside = compress(fits) & cut)
            access_global<watched>(wave, part, addresses, inside);
        EACH_LANE(lane) addresses[lane] += 4;
    }
}

template <bool watched, bool indexed> void buffer(Wave &wave, const Instruction &instruction) {
    BufferResource resource(wave.s + instruction.sources[slot::base].index);
    // gfx90a reaches scratch through a swizzled resource, whose base and scalar offset count the bytes of all lanes.
    if (resource.swizzled && resource.adds_lane && !indexed && instruction.transfer->kind != Transfer::Atomic)
        return scratch_from<watched>(wave, instruction,
                                     (resource.base + wave.scalar(instruction.sources[slot::buffer_offset])) / lanes);
    if (resource.swizzled || resource.adds_lane)
        fail_lane(FaultKind::Unsupported, any_lane, "the emulator lacks swizzled buffers other than scratch");
    access_buffer<watched>(wave, instruction, resource, indexed);
}

// Consumes the cache policy, and says whether it asks for fresh data or for an atomic's old value.
bool take_cache_policy(Statement &statement) {
    for (std::string_view hint : {"slc", "nt"})
        statement.take(hint);
    bool coherent = false;
    for (std::string_view scope : {"glc", "scc", "sc0", "sc1"})
        coherent |= statement.take_flag(scope);
    return coherent;
}

// buffer_OP data, address, resource, offset
void bind_buffer(Statement &statement, Instruction &instruction) {
    Transfer::Kind kind = instruction.transfer->kind;
    const Operand &data = statement.operand(0, Operand::Vector);
    if (kind == Transfer::Load || (kind == Transfer::Atomic && (statement.has("glc") || statement.has("sc0"))))
        instruction.result = data;
    instruction.sources = {statement.operand(1), statement.operand(2, Operand::Scalar), data,
                           typed(statement.operand(3), Type::B32)};
    statement.take("offen");
    instruction.run = statement.take_flag("idxen") ? choose<buffer<false, true>, buffer<true, true>>()
                                                   : choose<buffer<false, false>, buffer<true, false>>();
}

// SPACE_OP [result,] address, [data,] [base]
void bind_flat(const Statement &statement, bool has_base, Instruction &instruction) {
    const Transfer &transfer = *instruction.transfer;
    bool has_data = transfer.kind != Transfer::Load;
    size_t next = 0;
    if (statement.operands.size() > 1u + has_data + has_base)
        instruction.result = statement.operand(next++, Operand::Vector);
    instruction.sources[slot::address] = statement.operand(next++);
    if (has_data) {
        const Operand &data = instruction.sources[slot::data] = statement.operand(next++, Operand::Vector);
        instruction.sources[slot::compare] = vector_register(data.index + transfer.bytes / 4);
    }
    if (has_base && statement.operand(next).kind != Operand::Absent)
        instruction.sources[slot::base] = statement.operand(next, Operand::Scalar);
}

// A load straight into the LDS is written with a modifier, or as load_lds_SIZE, and has no result.
// It runs as a load into the staged registers, and then a store from them.
bool take_lds_destination(Statement &statement, std::string &name) {
    bool named = name.starts_with("load_lds_");
    if (!named && !statement.take_flag("lds"))
        return false;
    if (named)
        name.replace(0, std::size("load_lds"), "load_");
    statement.operands.insert(statement.operands.begin(), vector_register(vgpr::staged));
    return true;
}

} // namespace

bool lower_vector_memory(Statement &statement, Code &code) {
    size_t split = statement.mnemonic.find('_');
    std::string_view space = statement.mnemonic.substr(0, split);
    if (space != "global" && space != "flat" && space != "scratch" && space != "buffer")
        return false;
    std::string name(statement.mnemonic.substr(split + 1));
    bool to_lds = take_lds_destination(statement, name);
    Instruction instruction;
    if (!(instruction.transfer = find_transfer(name, statement.processor)))
        return false;
    if (to_lds && instruction.transfer->kind != Transfer::Load)
        throw UnknownForm{};
    instruction.effect = Effect::Accesses;
    if (space == "buffer") {
        bind_buffer(statement, instruction);
    } else {
        bind_flat(statement, space != "flat", instruction);
        instruction.run = space == "global" ? choose<global<false>, global<true>>()
                          : space == "flat" ? choose<flat<false>, flat<true>>()
                                            : choose<scratch<false>, scratch<true>>();
    }
    instruction.immediate = statement.take_number("offset");
    instruction.coherent = take_cache_policy(statement);
    code.push_back(instruction);
    if (to_lds)
        code.push_back(store_staged_in_lds(instruction, space == "buffer"));
    return true;
}

} // namespace gfxisa
