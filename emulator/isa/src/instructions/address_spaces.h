// Global memory, the LDS and scratch: the bounds of each, and where its bytes are on the host.
// The loops are here so that each clone of an instruction's handler has its own. Each path is compiled once more,
// `watched`, for the sanitizer, which so costs nothing when it is off.
#pragma once

#include "transfer.h"
#include "workgroup.h"

#include <gfxisa/sanitizer.h>

namespace gfxisa {

// The handler for this process and this width. The sanitizer's time goes elsewhere, so one serves both its widths.
template <class Access> Handler *choose(const Statement &statement) {
    if (sanitizer::enabled())
        return Access::template run<most_lanes, true>;
    return (statement.context.lanes == 32 ? cloned<&Access::template run<32, false>>
                                          : cloned<&Access::template run<64, false>>)
        .best();
}

// Throws for the first active lane whose access is not allowed.
void check_global(Wave &wave, const Transfer &transfer, const u64 *addresses, Mask active);
// The lanes of `outside` are past the workgroup's size. Throws for a write, and moves the address of a read.
void leave_lds(const Wave &wave, const Transfer &transfer, const u32 *offsets, Mask outside, u64 *addresses);

// An offset so far out that it is no overrun, and no negative index: a kernel's way to switch a lane off.
inline bool is_meant_to_miss_lds(u32 offset) { return offset >= 8u << 20 && offset <= -(8u << 20); }

void run_transfer(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active);

// What a load gives the lanes that are out of a buffer's range.
void load_zeros(Wave &wave, const Instruction &instruction, Mask active);

inline u32 offset_scale(const Instruction &instruction) {
    return instruction.scaled_offset ? instruction.transfer->bytes : 1;
}

// The registers that a load fills or a store reads.
inline u32 *moved_registers(Wave &wave, const Instruction &instruction) {
    bool loads = instruction.transfer->kind == Transfer::Load;
    return wave.vector((loads ? instruction.result : instruction.sources[slot::data]).index);
}

// Whether each lane's value is `step` more than the one before. GCC's own code for this is twice as long.
template <int lanes> bool is_progression(const u32 *values, u32 step) {
    using Octet [[gnu::vector_size(32), gnu::may_alias, gnu::aligned(4)]] = u32;
    const Octet *octets = reinterpret_cast<const Octet *>(values);
    Octet expected = values[0] + Octet{0, 1, 2, 3, 4, 5, 6, 7} * step, differences{};
#pragma GCC unroll 8
    for (int octet = 0; octet < lanes / 8; ++octet, expected += 8 * step)
        differences |= octets[octet] ^ expected;
    Octet none{};
    return !std::memcmp(&differences, &none, sizeof none);
}

// Whether the instruction may move all its lanes as one range, if `offsets` says that they are one.
template <int lanes> bool is_one_range(const Instruction &instruction, const u32 *offsets, Mask active, u32 step) {
    if (active != all_of(lanes) || instruction.coherent || !instruction.transfer->run_consecutive.versions[0])
        return false;
    return offsets[lanes - 1] == u64(offsets[0]) + (lanes - 1) * step && is_progression<lanes>(offsets, step);
}

inline void run_range(Wave &wave, const Instruction &instruction, u64 start, int lanes) {
    instruction.transfer->run_consecutive.best()(moved_registers(wave, instruction), start, lanes);
}

// The addresses at which the transfer fits into the allocation that holds `address`.
struct Window {
    u64 first, last;
};
inline std::optional<Window> window_at(Wave &wave, const Transfer &transfer, u64 address) {
    const Allocation *allocation = wave.workgroup->allocation_at(address);
    if (!allocation || allocation->size < transfer.bytes || (transfer.kind != Transfer::Load && !allocation->writable))
        return {};
    return Window{allocation->base, allocation->base + allocation->size - transfer.bytes};
}

// Whether the allocation, which is null or holds `start`, has room for every lane's element from there.
inline bool allows(const Allocation *allocation, const Transfer &transfer, u64 start, int lanes) {
    return allocation && start - allocation->base + lanes * transfer.bytes <= allocation->size &&
           (allocation->writable || transfer.kind == Transfer::Load);
}

// For lanes that are one range. False, with nothing done, unless it lies in one allocation.
template <int lanes> bool access_global_range(Wave &wave, const Instruction &instruction, u64 start) {
    if (!allows(wave.workgroup->allocation_at(start), *instruction.transfer, start, lanes))
        return false;
    run_range(wave, instruction, start, lanes);
    return true;
}

template <int lanes, bool watched>
void access_global(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active) {
    const Transfer &transfer = *instruction.transfer;
    // Nearly always, every lane is in the allocation of the first.
    std::optional<Window> window = window_at(wave, transfer, addresses[std::countr_zero(active)]);
    auto [first, last] = window.value_or(Window{});
    u64 outside = 0;
    if (active == all_of(lanes)) {
        EACH_LANE(lane, lanes) outside |= (addresses[lane] - first) | (last - addresses[lane]);
    } else {
        each_active(active, [&](int lane) { outside |= (addresses[lane] - first) | (last - addresses[lane]); });
    }
    if (!window || outside >> 63)
        check_global(wave, transfer, addresses, active);
    (watched ? sanitizer::access_global : run_transfer)(wave, instruction, addresses, active);
}

template <int lanes, bool watched>
void access_lds(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    u32 step = instruction.transfer->bytes, last = wave.lds_bytes - step;
    u64 base = reinterpret_cast<u64>(wave.lds);
    if (!watched && is_one_range<lanes>(instruction, offsets, active, step) &&
        u64(offsets[0]) + lanes * step <= wave.lds_bytes)
        return run_range(wave, instruction, base + offsets[0], lanes);
    alignas(64) u64 addresses[most_lanes];
    alignas(64) u32 beyond[lanes];
    EACH_LANE(lane, lanes) {
        addresses[lane] = base + offsets[lane];
        beyond[lane] = offsets[lane] > last ? ~0u : 0;
    }
    if (Mask outside = wave.lds_bytes < step ? active : compress<lanes>(beyond) & active)
        leave_lds(wave, *instruction.transfer, offsets, outside, addresses);
    (watched ? sanitizer::access_lds : run_transfer)(wave, instruction, addresses, active);
}

// The LDS's half of a transfer between it and global memory: at an offset in M0, or at one in each lane.
Instruction store_staged_at_m0(const Statement &statement, const Instruction &load, bool from_buffer);
Instruction stage_by_lane(const Statement &statement, const Instruction &global, const Operand &lds_address);

void bind_buffer(Statement &statement, bool returns, Instruction &instruction);

// These take one offset for every lane, or one for each.
void transfer_scratch(Wave &wave, const Instruction &instruction, u32 offset, Mask active);
void transfer_scratch(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active);

template <bool watched, class Offsets>
void access_scratch(Wave &wave, const Instruction &instruction, Offsets offsets, Mask active) {
    transfer_scratch(wave, instruction, offsets, active);
    if (watched)
        sanitizer::accessed_scratch(wave, instruction, offsets, active);
}

template <int lanes, bool watched> void scratch_from(Wave &wave, const Instruction &instruction, u32 base) {
    Mask active = wave.exec<lanes>();
    if (!active)
        return;
    base += instruction.immediate;
    if (instruction.sources[slot::address].kind == Operand::Absent)
        return access_scratch<watched>(wave, instruction, base, active);
    alignas(64) u32 offsets[most_lanes];
    const u32 *address = wave.vector(instruction.sources[slot::address].index);
    u32 scale = offset_scale(instruction);
    EACH_LANE(lane, lanes) offsets[lane] = base + address[lane] * scale;
    access_scratch<watched>(wave, instruction, offsets, active);
}

} // namespace gfxisa
