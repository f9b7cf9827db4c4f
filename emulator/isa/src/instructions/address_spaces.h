// Global memory, the LDS and scratch: the bounds of each, and where its bytes are on the host.
// The loops are here so that each clone of an instruction's handler has its own.
#pragma once

#include "transfer.h"

namespace gfxisa {

// Throws for the first active lane whose access is not allowed.
void check_global(Wave &wave, const Transfer &transfer, const u64 *addresses, Mask active);
void check_lds(const Wave &wave, const Transfer &transfer, const u32 *offsets, Mask active);

void run_transfer(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active, bool consecutive);

// The addresses at which the transfer fits into the allocation that holds `address`.
struct Window {
    u64 first, last;
};
std::optional<Window> window_at(Wave &wave, const Transfer &transfer, u64 address);

inline void access_global(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active) {
    const Transfer &transfer = *instruction.transfer;
    u64 start = addresses[std::countr_zero(active)], outside = 0, scattered = active != all_lanes;
    // Nearly always, every lane is in the allocation of the first.
    std::optional<Window> window = window_at(wave, transfer, start);
    auto [first, last] = window.value_or(Window{});
    if (active == all_lanes) {
        u64 expected = start, step = transfer.bytes;
        EACH_LANE(lane) {
            outside |= (addresses[lane] - first) | (last - addresses[lane]);
            scattered |= addresses[lane] ^ expected;
            expected += step;
        }
    } else {
        each_active(active, [&](int lane) { outside |= (addresses[lane] - first) | (last - addresses[lane]); });
    }
    if (!window || outside >> 63)
        check_global(wave, transfer, addresses, active);
    run_transfer(wave, instruction, addresses, active, !scattered);
}

inline void access_lds(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    alignas(64) u64 addresses[lanes];
    alignas(64) u32 beyond[lanes];
    u32 step = instruction.transfer->bytes, last = wave.lds_bytes - step, start = offsets[0], scattered = 0;
    u64 base = reinterpret_cast<u64>(wave.lds);
    EACH_LANE(lane) {
        addresses[lane] = base + offsets[lane];
        beyond[lane] = offsets[lane] > last ? ~0u : 0;
        scattered |= offsets[lane] ^ (start + lane * step);
    }
    if (wave.lds_bytes < step || compress(beyond) & active)
        check_lds(wave, *instruction.transfer, offsets, active);
    run_transfer(wave, instruction, addresses, active, !scattered && active == all_lanes);
}

// These take one offset for every lane, or one for each.
void access_scratch(Wave &wave, const Instruction &instruction, u32 offset, Mask active);
void access_scratch(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active);

} // namespace gfxisa
