// Memory pools, and what is allocated from them.
#pragma once

#include "host_ranges.h"
#include "status.h"

namespace gfxhsa {

inline constexpr size_t page_bytes = 4096;

gfxisa::Memory &machine_memory();

size_t device_bytes();
size_t free_device_bytes();

// Counts `size` bytes against the pool's capacity for as long as it lives. Throws if they do not fit.
class Charge {
public:
    Charge(hsa_amd_memory_pool_t pool, size_t size);
    Charge(const Charge &) = delete;
    ~Charge();

    const hsa_amd_memory_pool_t pool;
    const size_t size;
};

// The pools' allocations that overlap `range`, in order.
std::vector<Range> allocations_within(Range range);

// Fills in the owner and the flags of memory from `pool`.
void describe_origin(hsa_amd_memory_pool_t pool, hsa_amd_pointer_info_t &info);

// Of an address that hsa_amd_vmem_address_reserve gave; false for any other.
bool describe_reserved(uintptr_t address, hsa_amd_pointer_info_t &info);

} // namespace gfxhsa
