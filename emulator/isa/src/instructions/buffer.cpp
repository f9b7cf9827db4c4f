// Buffer instructions, whose addresses come from a resource that also bounds them.
#include "address_spaces.h"
#include "fault.h"

namespace gfxisa {
namespace {

struct Resource {
    // What must be in range: the index of a record, an offset within a record, or an offset within the whole.
    enum Check : u8 { Index = 1, InRecord = 2, InWhole = 4 };

    Resource(const u32 *words, const Processor &processor, bool indexed) {
        u64 low = u64(words[1]) << 32 | words[0], high = u64(words[3]) << 32 | words[2];
        if (processor.has(Capability::WideResources)) {
            base = low << 7 >> 7;
            records = (low >> 57 | high << 7) << 19 >> 19;
            if (indexed || words[3] >> 28)
                fail_lane(FaultKind::Unsupported, any_lane, "the emulator lacks this card's structured buffers");
            return;
        }
        base = low << 16 >> 16;
        stride = words[1] >> 16 & 0x3fff;
        records = words[2];
        swizzled = words[1] >> 31;
        adds_lane = words[3] >> 23 & 1;
        if (processor.has(Capability::RangeCheckModes)) {
            // So flags that were written for a 64-lane card, which leave these bits zero, put everything out of range.
            constexpr u8 modes[] = {Index | InRecord, Index, 0, InWhole};
            checks = records ? modes[words[3] >> 28 & 3] : u8(InWhole);
            swizzled = words[1] >> 30;
        } else if (indexed && stride) {
            checks = Index;
        }
    }

    u64 base, records;
    u32 stride = 0;
    u8 checks = InWhole;
    bool swizzled = false, adds_lane = false;
};

// Outside its resource's range a read gives zero and a write is dropped. Kernels rely on that, so it is no fault.
template <int lanes, bool watched>
void access_buffer(Wave &wave, const Instruction &given, const Resource &resource, bool indexed) {
    const Operand &address = given.sources[slot::address];
    const u32 *registers = wave.vector(address.index);
    bool has_offset = address.kind == Operand::Vector && address.dwords > indexed;
    u64 scalar_offset = wave.scalar(given.sources[slot::buffer_offset]);
    u32 bytes = given.transfer->bytes, immediate = given.immediate;
    // A lane's room is how many of its bytes are in range. The scalar offset counts, though the manuals leave it out.
    alignas(64) u64 addresses[most_lanes];
    alignas(64) u32 room[lanes], offsets[lanes], fits[lanes], misses[lanes];
    u64 end = resource.checks & Resource::InWhole    ? resource.records - std::min(resource.records, scalar_offset)
              : resource.checks & Resource::InRecord ? resource.stride
                                                     : UINT32_MAX;
    u32 limit = std::min<u64>(end, UINT32_MAX), last = resource.checks & Resource::Index ? resource.records - 1 : ~0u;
    EACH_LANE(lane, lanes) {
        u32 index = indexed ? registers[lane] : 0;
        offsets[lane] = (has_offset ? registers[indexed * most_lanes + lane] : 0) + immediate;
        addresses[lane] = resource.base + scalar_offset + u64(index) * resource.stride + offsets[lane];
        room[lane] = index <= last ? limit - std::min(limit, offsets[lane]) : 0;
        fits[lane] = room[lane] >= bytes ? ~0u : 0;
        misses[lane] = room[lane] < std::min(bytes, 4u) ? ~0u : 0;
    }
    // An atomic's second operand follows its first. The slot for it has held the scalar offset until now.
    std::optional<Instruction> atomic;
    if (given.transfer->kind == Transfer::Atomic)
        atomic.emplace(given).sources[slot::compare] = vector_register(given.sources[slot::data].index + bytes / 4);
    const Instruction &instruction = atomic ? *atomic : given;
    Mask whole = compress<lanes>(fits) & wave.exec<lanes>(), cut = wave.exec<lanes>() & ~whole;
    if (cut && instruction.result.kind == Operand::Vector)
        for (Wave *reader : {&wave, watched ? sanitizer::twin_of(wave) : nullptr})
            if (reader)
                load_zeros(*reader, instruction, cut);
    bool moved = !watched && !indexed && is_one_range<lanes>(instruction, offsets, whole, bytes) &&
                 access_global_range<lanes>(wave, instruction, addresses[0]);
    if (whole && !moved)
        access_global<lanes, watched>(wave, instruction, addresses, whole);
    // The range is checked for each dword of a load or store.
    if (!(cut &= ~compress<lanes>(misses)) || instruction.transfer->kind == Transfer::Atomic)
        return;
    Instruction part = instruction;
    part.transfer = find_transfer(part.transfer->kind == Transfer::Load ? "load_b32" : "store_b32", *wave.processor);
    for (u32 done = 4; done < bytes; done += 4, ++part.result.index, ++part.sources[slot::data].index) {
        EACH_LANE(lane, lanes) fits[lane] = room[lane] >= done ? ~0u : 0;
        if (Mask inside = compress<lanes>(fits) & cut)
            access_global<lanes, watched>(wave, part, addresses, inside);
        EACH_LANE(lane, lanes) addresses[lane] += 4;
    }
}

template <bool indexed> struct Buffer {
    template <int lanes, bool watched> static void run(Wave &wave, const Instruction &instruction) {
        Resource resource(wave.s + instruction.sources[slot::base].index, *wave.processor, indexed);
        // Older cards reach scratch through a swizzled resource, whose base and scalar offset count all lanes' bytes.
        if (resource.swizzled && resource.adds_lane && !indexed && instruction.transfer->kind != Transfer::Atomic)
            return scratch_from<lanes, watched>(
                wave, instruction,
                (resource.base + wave.scalar(instruction.sources[slot::buffer_offset])) / wave.lanes());
        if (resource.swizzled || resource.adds_lane)
            fail_lane(FaultKind::Unsupported, any_lane, "the emulator lacks swizzled buffers other than scratch");
        access_buffer<lanes, watched>(wave, instruction, resource, indexed);
    }
};

} // namespace

// buffer_OP data, address, resource, offset
void bind_buffer(Statement &statement, bool returns, Instruction &instruction) {
    Transfer::Kind kind = instruction.transfer->kind;
    const Operand &data = statement.operand(0, Operand::Vector);
    if (kind == Transfer::Load || (kind == Transfer::Atomic && returns))
        instruction.result = data;
    instruction.sources = {statement.operand(1), statement.operand(2, Operand::Scalar), data,
                           typed(statement.operand(3), Type::B32)};
    statement.take("offen");
    instruction.run = statement.take_flag("idxen") ? choose<Buffer<true>>(statement) : choose<Buffer<false>>(statement);
}

} // namespace gfxisa
