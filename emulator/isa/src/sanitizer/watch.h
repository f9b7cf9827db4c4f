// Where the running machine calls the sanitizer. Only the watched instantiation of each path does.
#pragma once

#include "wave.h"

#include <memory>
#include <span>

namespace gfxisa {

class Dispatch;
class WorkgroupWatch;

namespace sanitizer {
// Runs `work`, which runs the launch on this thread, with the dispatch's watch set.
void watch_launch(Dispatch &dispatch, void (*work)(const Dispatch &));

// Runs any instruction, in place of its handler.
void run(Wave &wave, const Instruction &instruction);

// These stand in for run_transfer().
void access_global(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active);
void access_lds(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active);
// These follow the access.
void loaded_scalars(Wave &wave, const Instruction &instruction, u64 address, u32 bytes);
void accessed_scratch(Wave &wave, const Instruction &instruction, u32 offset, Mask active);
void accessed_scratch(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active);

// Null, or the wave's twin, on which an access that does not come here must be repeated. See twin.h.
Wave *twin_of(Wave &wave);
} // namespace sanitizer

class WorkgroupWatch {
public:
    WorkgroupWatch();
    ~WorkgroupWatch();

    void start(const Dispatch &dispatch, u64 number, size_t wave_count, std::span<const u32> lds);
    void start_wave(Wave &wave);
    // `waiting` are the waves that have not ended.
    void pass_barrier(std::span<const Wave *const> waiting);

private:
    struct Parts;
    std::unique_ptr<Parts> parts;
};

} // namespace gfxisa
