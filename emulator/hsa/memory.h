// Memory pools, and what is allocated from them.
#pragma once

#include "agents.h"
#include "host_ranges.h"

namespace gfxhsa {

inline constexpr size_t page_bytes = 4096;

gfxisa::Memory &machine_memory();

// Of each card, and of all together: their memory is the host's.
size_t device_bytes();
size_t free_device_bytes(int card);

// A card, or `host`.
int owner_of(hsa_amd_memory_pool_t pool);

struct Place {
    int owner;
    Cards reached_by;
};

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

// The cards, and `host`, that hsa_amd_vmem_set_access let into what is mapped at `address`.
std::vector<int> agents_given_access(uintptr_t address);

// Of the cards' blocks that are mapped in `range`, if any are. A card that reaches one counts as reaching them all.
std::optional<Place> place_of_mapped(Range range);

} // namespace gfxhsa
