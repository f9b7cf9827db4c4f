// The device's memory, which is host memory that the machine knows of.
#pragma once

#include "errors.h"

#include <atomic>
#include <gfxisa/sanitizer.h>
#include <mutex>

namespace gfxhip {

using gfxisa::sanitizer::most_cards;

struct Block {
    size_t size;
    hipMemoryType type;
    unsigned flags;
    bool registered; // the caller's own memory, from hipHostRegister()
    int card;        // which was current when it was made
    hipMemPool_t pool = nullptr;
    uint64_t serial = 0;
};

struct Pool {
    int card = 0;
    unsigned guests = 0; // a bit for each other card that may touch its memory
    uint64_t capacity = SIZE_MAX, used = 0, most_used = 0, release_threshold = 0;
    std::map<hipMemPoolAttr, int> reuse_policies = {{hipMemPoolReuseFollowEventDependencies, 1},
                                                    {hipMemPoolReuseAllowOpportunistic, 1},
                                                    {hipMemPoolReuseAllowInternalDependencies, 1}};
};

inline hipMemPool_t default_pool(int card) { return reinterpret_cast<hipMemPool_t>(0x1000 + 16 * card); }

// What the program has allocated.
struct Heap {
    std::mutex mutex;
    std::map<void *, Block> blocks;
    std::map<uintptr_t, int> variables; // the card of each code object's segment that the host has an address in
    size_t used = 0;
    std::array<size_t, most_cards> used_on{};
    uint64_t last_serial = 0;
    std::map<hipMemPool_t, Pool> pools;
    std::array<std::atomic<hipMemPool_t>, most_cards> current_pools;
    uintptr_t last_pool = reinterpret_cast<uintptr_t>(default_pool(most_cards));

    Heap();
};

size_t total_memory();
void *allocate(size_t size, hipMemoryType type, unsigned flags = 0, hipMemPool_t pool = nullptr);
// The allocation that holds `address`, with the size that was asked for. Kernels may reach a little more.
std::optional<gfxisa::Allocation> allocation_of(const void *address);
// Nothing for plain host memory.
std::optional<Block> block_holding(const void *address);
void note_variable(const void *address, int card);
// Why a kernel on `card` may not touch an allocation. Empty if it may.
std::string why_out_of_reach(int card, const gfxisa::Allocation &allocation);
hipError_t fill_rows(const hipMemsetParams &rows, hipStream_t stream);
// Of the current card, as hipDeviceReset() does. __managed__ variables stay.
void free_all_allocations();

} // namespace gfxhip
