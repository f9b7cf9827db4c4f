#include "address_spaces.h"

#include "fault.h"

namespace gfxisa {
namespace {

[[noreturn]] void refuse(const Transfer &transfer, int lane, const char *space, u32 offset, u32 size) {
    fail_lane(FaultKind::BadAccess, lane, "%s of %u bytes at offset %d, outside the %u bytes of %s", transfer.verb(),
              transfer.bytes, i32(offset), size, space);
}

void check_scratch(const Wave &wave, const Transfer &transfer, int lane, u32 offset) {
    if (u64(offset) + transfer.bytes > wave.scratch_bytes)
        refuse(transfer, lane, "the lane's scratch (its stack and local arrays)", offset, wave.scratch_bytes);
}

// One dword of every lane.
u32 *scratch_row(Wave &wave, u32 offset) {
    u32 *row = wave.scratch + offset / 4 * most_lanes;
    if (!wave.scratch_touched[offset / 4]) [[unlikely]] {
        wave.scratch_touched[offset / 4] = true;
        splat(row, poison);
    }
    return row;
}

bool moves_whole_dwords(const Transfer &transfer, u32 offset) {
    return transfer.kind != Transfer::Atomic && (offset | transfer.bytes) % 4 == 0;
}

template <int lanes> void copy_rows(Wave &wave, const Instruction &instruction, u32 offset, Mask active) {
    u32 *registers = moved_registers(wave, instruction);
    for (u32 done = 0; done < instruction.transfer->bytes; done += 4, registers += most_lanes) {
        u32 *row = scratch_row(wave, offset + done);
        bool loads = instruction.transfer->kind == Transfer::Load;
        merge<lanes>(loads ? registers : row, loads ? row : registers, active);
    }
}

void copy_dwords(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    u32 *registers = moved_registers(wave, instruction);
    for (u32 done = 0; done < instruction.transfer->bytes; done += 4, registers += most_lanes) {
        if (instruction.transfer->kind == Transfer::Load)
            each_active(active, [&](int lane) { registers[lane] = scratch_row(wave, offsets[lane] + done)[lane]; });
        else
            each_active(active, [&](int lane) { scratch_row(wave, offsets[lane] + done)[lane] = registers[lane]; });
    }
}

// Each lane's bytes are within one dword.
void transfer_in_place(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    u64 addresses[most_lanes];
    each_active(active, [&](int lane) {
        addresses[lane] = reinterpret_cast<u64>(scratch_row(wave, offsets[lane]) + lane) + offsets[lane] % 4;
    });
    run_transfer(wave, instruction, addresses, active);
}

// Anything else runs on a copy of each lane's bytes, because they need not be next to each other in scratch.
void transfer_through_copy(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    alignas(16) u8 copies[most_lanes][16];
    u64 addresses[most_lanes];
    auto each_byte = [&](auto visit) {
        each_active(active, [&](int lane) {
            for (u32 byte = 0, at = offsets[lane]; byte < instruction.transfer->bytes; ++byte, ++at)
                visit(copies[lane][byte], reinterpret_cast<u8 *>(scratch_row(wave, at) + lane)[at % 4]);
        });
    };
    EACH_LANE(lane, most_lanes) addresses[lane] = reinterpret_cast<u64>(copies[lane]);
    each_byte([](u8 &copy, u8 &original) { copy = original; });
    run_transfer(wave, instruction, addresses, active);
    if (instruction.transfer->kind != Transfer::Load)
        each_byte([](u8 &copy, u8 &original) { original = copy; });
}

// `any_offset` has the bits that are set in any active lane's offset.
void transfer_by_lane(Wave &wave, const Instruction &instruction, const u32 *offsets, u32 any_offset, Mask active) {
    if (moves_whole_dwords(*instruction.transfer, any_offset))
        copy_dwords(wave, instruction, offsets, active);
    else if (any_offset % 4 + instruction.transfer->bytes <= 4)
        transfer_in_place(wave, instruction, offsets, active);
    else
        transfer_through_copy(wave, instruction, offsets, active);
}

} // namespace

void check_global(Wave &wave, const Transfer &transfer, const u64 *addresses, Mask active) {
    each_active(active, [&](int lane) {
        std::optional<Window> window = window_at(wave, transfer, addresses[lane]);
        if (!window || addresses[lane] > window->last)
            wave.workgroup->refuse_access(lane, transfer.verb(), addresses[lane], transfer.bytes);
    });
}

// Kernels rely on reading zero out of range, as on hardware. The hardware drops such a write, which hides a fault.
void leave_lds(const Wave &wave, const Transfer &transfer, const u32 *offsets, Mask outside, u64 *addresses) {
    each_active(outside, [&](int lane) {
        if (transfer.kind != Transfer::Load)
            refuse(transfer, lane, "the workgroup's LDS (shared memory)", offsets[lane], wave.lds_bytes);
        if (offsets[lane] >= wave.lds_readable_bytes)
            addresses[lane] = reinterpret_cast<u64>(wave.lds) + wave.lds_readable_bytes +
                              (is_meant_to_miss_lds(offsets[lane]) ? lds_tail_bytes / 2 : 0);
    });
}

void load_zeros(Wave &wave, const Instruction &instruction, Mask active) {
    u32 kept = wave.sramecc ? 0 : instruction.transfer->kept;
    for (u32 dword = 0; dword * 4 < instruction.transfer->bytes; ++dword)
        each_active(active, [to = wave.vector(instruction.result.index + dword), kept](int lane) { to[lane] &= kept; });
}

void run_transfer(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active) {
    const Transfer &transfer = *instruction.transfer;
    alignas(64) u32 unwanted[2 * most_lanes];
    if (transfer.kind == Transfer::Atomic)
        each_active(active, [&](int lane) {
            if (addresses[lane] & (transfer.bytes - 1))
                fail_lane(FaultKind::BadAccess, lane, "atomic update of %u bytes at a misaligned address",
                          transfer.bytes);
        });
    auto registers = [&](const Operand &operand) {
        return operand.kind == Operand::Vector ? wave.vector(operand.index) : unwanted;
    };
    Access access{addresses,
                  active,
                  registers(instruction.result),
                  registers(instruction.sources[slot::data]),
                  registers(instruction.sources[slot::compare]),
                  wave.sramecc};
    transfer.run(access);
    if (instruction.coherent && instruction.result.kind == Operand::Vector)
        wave.note_poll(access.result[std::countr_zero(active)]);
}

void transfer_scratch(Wave &wave, const Instruction &instruction, u32 offset, Mask active) {
    check_scratch(wave, *instruction.transfer, any_lane, offset);
    if (moves_whole_dwords(*instruction.transfer, offset))
        return (wave.lanes() == 32 ? cloned<copy_rows<32>> : cloned<copy_rows<64>>)
            .best()(wave, instruction, offset, active);
    u32 offsets[most_lanes];
    splat(offsets, offset);
    transfer_by_lane(wave, instruction, offsets, offset, active);
}

void transfer_scratch(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    u32 first = offsets[std::countr_zero(active)], differences = 0;
    if (active == all_of(wave.lanes())) {
        each_half(wave.lanes(), [&](size_t half) {
            EACH_LANE(lane, fewest_lanes) differences |= offsets[half + lane] ^ first;
        });
    } else {
        each_active(active, [&](int lane) { differences |= offsets[lane] ^ first; });
    }
    if (!differences)
        return transfer_scratch(wave, instruction, first, active);
    each_active(active, [&](int lane) { check_scratch(wave, *instruction.transfer, lane, offsets[lane]); });
    transfer_by_lane(wave, instruction, offsets, first | differences, active);
}

} // namespace gfxisa
