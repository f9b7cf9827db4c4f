// Global memory, the LDS and scratch: the bounds of each, and where its bytes are on the host.
// The loops are here so that each clone of an instruction's handler has its own. Each path is compiled once more,
// `watched`, for the sanitizer, which so costs nothing when it is off.
#pragma once

#include "transfer.h"
#include "workgroup.h"

#include <gfxisa/sanitizer.h>

namespace gfxisa {

// The handler for this process.
template <Handler plain, Handler watched> Handler *choose() {
    return sanitizer::enabled() ? watched : cloned<plain>.best();
}

// Throws for the first active lane whose access is not allowed.
void check_global(Wave &wave, const Transfer &transfer, const u64 *addresses, Mask active);
// The lanes of `outside` are past the workgroup's size. Throws for a write, and moves the address of a read.
void leave_lds(const Wave &wave, const Transfer &transfer, const u32 *offsets, Mask outside, u64 *addresses);

// An offset so far out that it is no overrun, and no negative index: a kernel's way to switch a lane off.
inline bool is_meant_to_miss_lds(u32 offset) { return offset >= 8u << 20 && offset <= -(8u << 20); }

void run_transfer(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active);

// The registers that a load fills or a store reads.
inline u32 *moved_registers(Wave &wave, const Instruction &instruction) {
    bool loads = instruction.transfer->kind == Transfer::Load;
    return wave.vector((loads ? instruction.result : instruction.sources[slot::data]).index);
}

// Whether the instruction may move all its lanes as one range, if `offsets` says that they are one.
inline bool is_one_range(const Instruction &instruction, const u32 *offsets, Mask active) {
    if (active != all_lanes || instruction.coherent || !instruction.transfer->run_consecutive.versions[0])
        return false;
    u32 step = instruction.transfer->bytes, expected = offsets[0], scattered = 0;
    if (offsets[lanes - 1] != u64(expected) + (lanes - 1) * step)
        return false;
    EACH_LANE(lane) {
        scattered |= offsets[lane] ^ expected;
        expected += step;
    }
    return !scattered;
}

inline void run_range(Wave &wave, const Instruction &instruction, u64 start) {
    instruction.transfer->run_consecutive.best()(moved_registers(wave, instruction), start);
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

// For lanes that are one range. False, with nothing done, unless it lies in one allocation.
inline bool access_global_range(Wave &wave, const Instruction &instruction, u64 start) {
    std::optional<Window> window = window_at(wave, *instruction.transfer, start);
    if (!window || start + (lanes - 1) * instruction.transfer->bytes > window->last)
        return false;
    run_range(wave, instruction, start);
    return true;
}

template <bool watched>
void access_global(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active) {
    const Transfer &transfer = *instruction.transfer;
    // Nearly always, every lane is in the allocation of the first.
    std::optional<Window> window = window_at(wave, transfer, addresses[std::countr_zero(active)]);
    auto [first, last] = window.value_or(Window{});
    u64 outside = 0;
    if (active == all_lanes) {
        EACH_LANE(lane) outside |= (addresses[lane] - first) | (last - addresses[lane]);
    } else {
        each_active(active, [&](int lane) { outside |= (addresses[lane] - first) | (last - addresses[lane]); });
    }
    if (!window || outside >> 63)
        check_global(wave, transfer, addresses, active);
    (watched ? sanitizer::access_global : run_transfer)(wave, instruction, addresses, active);
}

template <bool watched> void access_lds(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    u32 step = instruction.transfer->bytes, last = wave.lds_bytes - step;
    u64 base = reinterpret_cast<u64>(wave.lds);
    if (!watched && is_one_range(instruction, offsets, active) && u64(offsets[0]) + lanes * step <= wave.lds_bytes)
        return run_range(wave, instruction, base + offsets[0]);
    alignas(64) u64 addresses[lanes];
    alignas(64) u32 beyond[lanes];
    EACH_LANE(lane) {
        addresses[lane] = base + offsets[lane];
        beyond[lane] = offsets[lane] > last ? ~0u : 0;
    }
    if (Mask outside = wave.lds_bytes < step ? active : compress(beyond) & active)
        leave_lds(wave, *instruction.transfer, offsets, outside, addresses);
    (watched ? sanitizer::access_lds : run_transfer)(wave, instruction, addresses, active);
}

// The second half of `load`, a load straight into the LDS.
Instruction store_staged_in_lds(const Instruction &load, bool from_buffer);

// These take one offset for every lane, or one for each.
void transfer_scratch(Wave &wave, const Instruction &instruction, u32 offset, Mask active);
void transfer_scratch(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active);

template <bool watched, class Offsets>
void access_scratch(Wave &wave, const Instruction &instruction, Offsets offsets, Mask active) {
    transfer_scratch(wave, instruction, offsets, active);
    if (Wave *twin = watched ? sanitizer::twin_of(wave) : nullptr; twin && (active &= twin->exec())) {
        transfer_scratch(*twin, instruction, offsets, active);
        sanitizer::accessed_scratch(wave, instruction);
    }
}

} // namespace gfxisa
