#include "twin.h"

#include "fault.h"
#include "instructions/address_spaces.h"

namespace gfxisa::sanitizer {
namespace {

// What a twin reads in place of poison. As f16, f32 and f64 these are ordinary numbers, which arithmetic changes.
// Their signs alternate, so that neither a minimum nor a maximum hides them all.
constexpr u32 unwritten_global = 0x40884088, unwritten_lds = 0x416a416a, signs = 0x80008000;
// And from an inactive lane, in place of the zero that the card gives.
constexpr u32 unanswered_shuffle = 0x4d884d88;

u32 pattern_at(u32 pattern, u64 address) { return address & 8 ? pattern ^ signs : pattern; }

bool is_byte_of(u32 pattern, u8 byte) {
    return byte == u8(pattern) || byte == u8(pattern >> 8) || byte == u8((pattern ^ signs) >> 8);
}

// What a lane moves, at an address of its own.
struct Elements {
    Elements() { EACH_LANE(lane, most_lanes) addresses[lane] = reinterpret_cast<u64>(bytes[lane]); }
    alignas(16) u8 bytes[most_lanes][16];
    u64 addresses[most_lanes];
};

// Whether the bytes that differ are just those of an unwritten dword, moved but not computed on.
bool is_copy(u32 pattern, const u8 *real, const u8 *twin, u32 count) {
    for (u32 byte = 0; byte < count; ++byte)
        if (real[byte] != twin[byte] && !(is_byte_of(poison, real[byte]) && is_byte_of(pattern, twin[byte])))
            return false;
    return true;
}

// Whether the bits that differ are still those of the unwritten memory at `address`.
bool keeps_bits(u64 address, const u8 *real, const u8 *twin, u32 count) {
    for (u32 byte = 0; byte < count; ++byte, ++address) {
        u32 shift = address % 4 * 8, differing = real[byte] ^ twin[byte];
        if (differing &
            ((real[byte] ^ poison >> shift) | (twin[byte] ^ pattern_at(unwritten_global, address) >> shift)))
            return false;
    }
    return true;
}

u32 registers_moved(const Instruction &instruction) { return (instruction.transfer->bytes + 3) / 4; }

// The LDS has a 32-bit address, and so has scratch, unless a buffer reaches it.
bool may_write_global(const Instruction &instruction) {
    return instruction.transfer && instruction.transfer->kind != Transfer::Load &&
           (instruction.sources[slot::address].dwords > 1 || instruction.sources[slot::base].dwords > 1);
}

} // namespace

void TwinLds::start(std::span<const u32> real) {
    dwords.assign(real.size(), 0);
    // The second half of the tail is for reads that mean to get zero.
    for (size_t index = 0; index < real.size() - lds_tail_bytes / 2 / sizeof(u32); ++index)
        dwords[index] = pattern_at(unwritten_lds, index * sizeof(u32));
    distance = reinterpret_cast<u64>(dwords.data()) - reinterpret_cast<u64>(real.data());
    stored = {};
}

void Twin::start(Wave &followed, WorkgroupRaces &of, TwinLds &twin_lds) {
    real = &followed;
    workgroup = &of;
    lds = &twin_lds;
    wave = nullptr;
}

void Twin::split() {
    if (wave)
        return;
    if (!storage)
        storage = std::make_unique<Wave>();
    wave = storage.get();
    std::memcpy(static_cast<void *>(wave), real, offsetof(Wave, v));
    wave->watch = nullptr;
    const Dispatch &dispatch = workgroup->launch->dispatch;
    for (auto [first, count] : {std::pair<u32, u32>{0, dispatch.vgprs},
                                {vgpr::accumulators, dispatch.agprs},
                                {vgpr::lane_id, vgpr::count - vgpr::lane_id}})
        std::copy_n(real->vector(first), count * most_lanes, wave->vector(first));
    if (u32 rows = real->scratch_bytes / 4) {
        scratch.resize(std::max<size_t>(scratch.size(), rows * most_lanes + rows));
        wave->scratch = scratch.data();
        wave->scratch_touched = reinterpret_cast<bool *>(scratch.data() + rows * most_lanes);
        for (u32 row = 0; row < rows; ++row)
            if ((wave->scratch_touched[row] = real->scratch_touched[row]))
                std::copy_n(real->scratch + row * most_lanes, most_lanes, wave->scratch + row * most_lanes);
    }
    origins.assign(vgpr::count, {});
    of_scalars = of_scratch = {};
}

Mask Twin::differing(u16 first, u32 count) const {
    Mask found = 0;
    alignas(64) u32 flags[most_lanes];
    for (u32 index = first; index < std::min<u32>(first + count, vgpr::count); ++index) {
        const u32 *one = real->vector(index), *other = wave->vector(index);
        if (std::memcmp(one, other, most_lanes * sizeof(u32)) == 0)
            continue;
        EACH_LANE(lane, most_lanes) flags[lane] = one[lane] != other[lane] ? ~0u : 0;
        found |= compress(flags);
    }
    return found & all_of(real->lanes());
}

bool Twin::differs(const Operand &operand, Mask among) const {
    if (operand.kind == Operand::Vector)
        return differing(operand.index, operand.dwords) & among;
    return among && operand.kind == Operand::Scalar &&
           !std::equal(real->s + operand.index, real->s + operand.index + operand.dwords, wave->s + operand.index);
}

// Two values do not show that a comparison could go either way. These are the lanes in which it could: a float differs
// at all, or an integer in its highest byte. Lower bytes may be padding beside the field that is tested.
Mask Twin::undecided(const Instruction &comparison) const {
    Mask found = 0;
    for (const Operand &source : std::span(comparison.sources).first(2)) {
        u32 width = std::min<u32>(source.field.bits, is_half(source.type) ? 16 : 32);
        u32 decisive = (is_float(source.type) ? ~0u >> (32 - width) : 0xffu << (width - 8)) << source.field.shift;
        u16 top = source.index + is_wide(source.type);
        if (source.kind == Operand::Vector)
            each_active(differing(top, 1), [&](int lane) {
                found |= Mask(((real->vector(top)[lane] ^ wave->vector(top)[lane]) & decisive) != 0) << lane;
            });
        else if ((real->s[top] ^ wave->s[top]) & decisive)
            found = all_of(real->lanes());
    }
    return found & real->exec() & wave->exec();
}

Origin Twin::origin_of(std::span<const Operand> operands) const {
    for (const Operand &operand : operands)
        for (u32 index = operand.index; operand.kind == Operand::Vector && index < operand.index + operand.dwords;
             ++index)
            if (index < vgpr::count && origins[index].site)
                return origins[index];
    return of_scalars.site ? of_scalars : latest;
}

void Twin::mark(const Operand &result, u32 count, const Origin &origin) {
    for (u32 index = result.index; index < std::min<u32>(result.index + count, vgpr::count); ++index) {
        if (Mask found = differing(index, 1); !found)
            origins[index] = {};
        else if (found & real->exec() || !origins[index].site)
            origins[index] = origin;
    }
}

void Twin::compute(const Instruction &instruction) {
    if (instruction.effect == Effect::Outside) {
        instruction.run(*real, instruction);
        if (instruction.result.kind == Operand::Scalar)
            std::copy_n(real->s + instruction.result.index, instruction.result.dwords,
                        wave->s + instruction.result.index);
        return;
    }
    Origin origin = origin_of(instruction.sources);
    bool compares = instruction.writes_flags && instruction.result.kind != Operand::Vector;
    Mask flipped = compares ? undecided(instruction) : 0;
    wave->pc = real->pc;
    instruction.run(*real, instruction);
    try {
        instruction.run(*wave, instruction);
    } catch (const LaneFault &) {
        return report(instruction, "is used as an index", origin);
    }
    // The spare lanes of a reduction branch on what they read, to no effect on the others. The twin cannot follow.
    if (wave->pc != real->pc && origin.space == Origin::SomeLanes)
        return void(wave = nullptr);
    if (wave->pc != real->pc)
        return report(instruction, "decides a branch", origin);
    if (origin.space == Origin::Global && differs(instruction.result, real->exec())) {
        LaunchWatch &launch = *workgroup->launch;
        origin.masked = origin.masked || launch.all.sites.masks(launch.dispatch, instruction);
        origin.rounded |= is_float(instruction.result.type);
    }
    if (u16 flags = instruction.flags_index; flipped) {
        wave->set_mask(flags, (wave->mask(flags) & ~flipped) | (~real->mask(flags) & flipped));
        if (instruction.writes_exec)
            wave->set_mask(sgpr::exec, wave->mask(flags));
    }
    if (instruction.result.kind == Operand::Vector)
        mark(instruction.result, instruction.result.dwords, origin);
    if (instruction.writes_flags
            ? wave->mask(instruction.flags_index) != real->mask(instruction.flags_index)
            : instruction.result.kind == Operand::Scalar && differs(instruction.result, all_of(real->lanes())))
        of_scalars = origin;
}

void Twin::check_addresses(const Instruction &instruction) {
    Mask both = instruction.transfer ? real->exec() & wave->exec() : all_of(real->lanes());
    const Operand &offset = instruction.sources[slot::buffer_offset];
    if (differs(instruction.sources[slot::address], both) || differs(instruction.sources[slot::base], both) ||
        (offset.kind == Operand::Scalar && differs(offset, both)))
        report(instruction, "is used as an address", origin_of(std::span(instruction.sources).first(1)));
    else if (real->exec() != wave->exec() && may_write_global(instruction))
        report(instruction, "decides whether a write happens", origin_of({}));
}

bool Twin::check_data(const Instruction &instruction, const u64 *addresses, Mask active) {
    const Transfer &transfer = *instruction.transfer;
    Operand data = instruction.sources[slot::data];
    data.dwords = registers_moved(instruction) * (transfer.update == Transfer::CompareSwap ? 2 : 1);
    Mask suspect = wave ? differing(data.index, data.dwords) & active : 0;
    if (!suspect)
        return false;
    Origin origin = origin_of({&data, 1});
    if (transfer.kind == Transfer::Atomic) {
        report(instruction, "goes into an atomic update", origin);
        return false;
    }
    Elements ours, theirs;
    transfer.run({ours.addresses, suspect, nullptr, real->vector(data.index)});
    transfer.run({theirs.addresses, suspect, nullptr, wave->vector(data.index)});
    // A bit-field is assigned by writing the bits round it back to where they came from.
    bool assigns = origin.space == Origin::Global && origin.masked && !origin.rounded;
    each_active(assigns ? suspect : 0, [&](int lane) {
        const Region &region = workgroup->launch->region_of(*real->workgroup->allocation_at(addresses[lane]));
        assigns &= workgroup->waves[real->number].own_read(region, addresses[lane]) &&
                   keeps_bits(addresses[lane], ours.bytes[lane], theirs.bytes[lane], transfer.bytes);
    });
    if (assigns)
        return false;
    bool computed = false, all_from_lds = false;
    each_active(suspect, [&](int lane) {
        const u8 *one = ours.bytes[lane], *other = theirs.bytes[lane];
        for (u32 at = 0, count = std::min<u32>(transfer.bytes, 4); at < transfer.bytes; at += 4)
            computed |= !is_copy(unwritten_global, one + at, other + at, count) &&
                        !is_copy(unwritten_lds, one + at, other + at, count);
        // A copy of global memory stays unwritten, and is found when it is used. Padding lies beside written bytes.
        all_from_lds |= std::equal(one, one + transfer.bytes, other, std::not_equal_to{}) &&
                        is_copy(unwritten_lds, one, other, transfer.bytes);
    });
    if (computed || all_from_lds)
        report(instruction, computed ? "goes into a result" : "is written out", origin);
    return wave != nullptr;
}

void Twin::report_atomic(const Instruction &instruction, u64 address) {
    report(instruction, "is updated by an atomic", {instruction.site, Origin::Global, real->number, address});
}

u32 Twin::twin_dword(u64 dword) const {
    const Allocation *allocation = real->workgroup->allocation_at(dword);
    bool unwritten = allocation && workgroup->launch->region_of(*allocation).is_unwritten(dword);
    return unwritten ? pattern_at(unwritten_global, dword) : *reinterpret_cast<const u32 *>(dword);
}

void Twin::follow_load(const Instruction &instruction, const u64 *addresses, Mask active, Mask unwritten) {
    if (unwritten) {
        split();
        latest = {instruction.site, Origin::Global, real->number, addresses[std::countr_zero(unwritten)]};
    }
    if (!wave || instruction.result.kind != Operand::Vector)
        return;
    u32 count = registers_moved(instruction), *result = wave->vector(instruction.result.index);
    for (u32 dword = 0; dword < count; ++dword)
        merge(result + dword * most_lanes, real->vector(instruction.result.index + dword), active & wave->exec());
    if (unwritten &= wave->exec()) {
        Elements elements;
        each_active(unwritten, [&](int lane) {
            u32 dwords[5];
            u64 start = addresses[lane], skipped = start % 4;
            for (u32 at = 0; at < skipped + instruction.transfer->bytes; at += 4)
                dwords[at / 4] = twin_dword(start - skipped + at);
            std::memcpy(elements.bytes[lane], reinterpret_cast<u8 *>(dwords) + skipped, instruction.transfer->bytes);
        });
        instruction.transfer->run({elements.addresses, unwritten, result, nullptr, nullptr, real->sramecc});
    }
    mark(instruction.result, count, latest);
}

void Twin::follow_scalar_load(const Instruction &instruction, u64 address, u32 bytes, bool unwritten) {
    if (unwritten) {
        split();
        of_scalars = latest = {instruction.site, Origin::Global, real->number, address};
    }
    for (u32 dword = 0, index = instruction.result.index; wave && dword < instruction.result.dwords; ++dword, ++index)
        wave->s[index] = unwritten && dword < bytes / 4 ? twin_dword(address + dword * 4) : real->s[index];
}

void Twin::follow_scratch(const Instruction &instruction) {
    const Operand &data = instruction.sources[slot::data];
    if (instruction.transfer->kind == Transfer::Load)
        mark(instruction.result, registers_moved(instruction), of_scratch.site ? of_scratch : latest);
    else if (differs(data, real->exec()))
        of_scratch = origin_of({&data, 1});
}

void Twin::follow_shuffle(const Instruction &marker) {
    if (marker.result.kind == Operand::Absent) {
        const u32 *addresses = real->vector(marker.sources[0].index);
        u32 reach = (real->processor->has(Capability::HalfWavePermute) ? 32 : real->lanes()) - 1;
        unanswered = 0;
        each_active(real->exec() == all_of(real->lanes()) ? 0 : real->exec(), [&](int lane) {
            int source = (lane & ~reach) | ((addresses[lane] + marker.immediate) / 4 & reach);
            unanswered |= Mask(!has_lane(real->exec(), source)) << lane;
        });
    } else if (unanswered) {
        split();
        LaunchWatch &launch = *workgroup->launch;
        u32 *result = wave->vector(marker.result.index);
        each_active(unanswered & wave->exec(),
                    [&](int lane) { result[lane] = pattern_at(unanswered_shuffle, lane * 8); });
        latest = {launch.all.sites.of(launch.dispatch, marker),
                  unanswered == real->exec() ? Origin::AllLanes : Origin::SomeLanes, real->number};
        mark(marker.result, 1, latest);
    }
}

void Twin::access_lds(const Instruction &instruction, const u64 *addresses, Mask active) {
    const Transfer &transfer = *instruction.transfer;
    Wave &source = wave ? *wave : *real;
    Operand data = instruction.sources[slot::data], compare = instruction.sources[slot::compare];
    u32 count = data.dwords = registers_moved(instruction);
    bool returns = instruction.result.kind == Operand::Vector;
    if (wave && transfer.kind != Transfer::Load && (real->exec() != wave->exec() || differs(data, active)))
        lds->stored = origin_of({&data, 1});

    alignas(64) u64 mirrored[most_lanes];
    alignas(64) u32 seen[4 * most_lanes];
    EACH_LANE(lane, most_lanes) mirrored[lane] = addresses[lane] + lds->distance;
    if (returns)
        std::copy_n(source.vector(instruction.result.index), count * most_lanes, seen);
    transfer.run({mirrored, active & source.exec(), seen, source.vector(data.index), source.vector(compare.index),
                  real->sramecc});
    run_transfer(*real, instruction, addresses, active);
    if (!returns)
        return;
    if (!wave && std::equal(seen, seen + count * most_lanes, real->vector(instruction.result.index)))
        return;
    split();
    std::copy_n(seen, count * most_lanes, wave->vector(instruction.result.index));
    if (Mask found = differing(instruction.result.index, count) & active & wave->exec()) {
        int lane = std::countr_zero(found);
        u64 address = addresses[lane];
        for (u16 index = instruction.result.index; !has_lane(differing(index, 1), lane); ++index)
            address += 4;
        u64 offset = address - reinterpret_cast<u64>(real->lds);
        if (offset >= real->lds_bytes)
            latest = {instruction.site, Origin::OutsideLds, real->number};
        else if (lds->stored.site && workgroup->has_written_lds(address))
            latest = lds->stored;
        else
            latest = {instruction.site, Origin::Lds, real->number, offset};
    }
    mark(instruction.result, count, latest);
}

// The twin goes, so that one unwritten value makes one finding.
void Twin::report(const Instruction &use, const char *how, Origin origin) {
    wave = nullptr;
    LaunchWatch &launch = *workgroup->launch;
    u32 site = launch.all.sites.of(launch.dispatch, use);
    bool shuffled = origin.space >= Origin::SomeLanes;
    const Kind &kind = shuffled                             ? inactive_lane
                       : origin.space == Origin::OutsideLds ? lds_out_of_range
                                                            : uninitialised_read;
    launch.all.report(kind, origin.site, site, [&](Finding &finding) {
        if (shuffled)
            finding.message = "a shuffle reads a lane that is not active";
        else if (origin.space == Origin::OutsideLds)
            finding.message =
                text("a read is outside the workgroup's %u bytes of LDS (shared memory)", real->lds_bytes);
        else if (origin.space == Origin::Lds)
            finding.message = text("offset %lu of the LDS (shared memory) was never written", origin.address);
        else
            finding.message =
                "nothing was ever written at " + describe_address(launch.dispatch.program.memory, origin.address);
        finding.message += text(", and its value %s", how);
        finding.places = {launch.place(origin.site, workgroup->number, origin.wave)};
        if (shuffled)
            finding.places.back().action = "shuffle";
        if (site != origin.site) {
            finding.places.push_back(launch.place(site, workgroup->number, real->number));
            finding.places.back().action = "use";
        }
    });
}

} // namespace gfxisa::sanitizer
