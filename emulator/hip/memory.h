// The device's memory, which is host memory that the machine knows of.
#pragma once

#include "errors.h"

#include <atomic>
#include <mutex>

namespace gfxhip {

struct Block {
    size_t size;
    hipMemoryType type;
    unsigned flags;
    bool registered; // the caller's own memory, from hipHostRegister()
    hipMemPool_t pool = nullptr;
    uint64_t serial = 0;
};

struct Pool {
    uint64_t capacity = SIZE_MAX, used = 0, most_used = 0, release_threshold = 0;
    std::map<hipMemPoolAttr, int> reuse_policies = {{hipMemPoolReuseFollowEventDependencies, 1},
                                                    {hipMemPoolReuseAllowOpportunistic, 1},
                                                    {hipMemPoolReuseAllowInternalDependencies, 1}};
};

inline hipMemPool_t default_pool() { return reinterpret_cast<hipMemPool_t>(0x1000); }

// What the program has allocated.
struct Heap {
    std::mutex mutex;
    std::map<void *, Block> blocks;
    size_t used = 0;
    uint64_t last_serial = 0;
    std::map<hipMemPool_t, Pool> pools = {{default_pool(), {}}};
    std::atomic<hipMemPool_t> current_pool = default_pool();
    uintptr_t last_pool = reinterpret_cast<uintptr_t>(default_pool());
};

size_t total_memory();
void *allocate(size_t size, hipMemoryType type, unsigned flags = 0, hipMemPool_t pool = nullptr);
// The allocation that holds `address`, with the size that was asked for. Kernels may reach a little more.
std::optional<gfxisa::Allocation> allocation_of(const void *address);
// As hipDeviceReset() does. __managed__ variables stay.
void free_all_allocations();

} // namespace gfxhip
