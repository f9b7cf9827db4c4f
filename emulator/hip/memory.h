// The device's memory, which is host memory that the machine knows of.
#pragma once

#include "errors.h"

#include <shared_mutex>

namespace gfxhip {

gfxisa::Memory &device_memory();
size_t total_memory();
void *allocate(size_t size, hipMemoryType type, unsigned flags = 0);
// The allocation that holds `address`, with the size that was asked for. Kernels may reach a little more.
std::optional<gfxisa::Allocation> allocation_of(const void *address);
// As hipDeviceReset() does. __managed__ variables stay.
void free_all_allocations();

// Kernels hold this shared. Whatever takes memory or code away from under them holds it alone.
std::shared_mutex &running_kernels();

} // namespace gfxhip
