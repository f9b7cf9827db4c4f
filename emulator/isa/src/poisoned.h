// Host memory that reads as poison until it is written.
#pragma once

#include <memory>

namespace gfxisa {

// Unused bytes on each side of an allocation, so that an overrun does not land in the next one.
inline constexpr size_t allocation_gap = 2048;

// Null when the host has no room.
std::shared_ptr<void> allocate_poisoned(size_t size, size_t alignment);
// Under the sanitizer: gives the host back the memory of a block that is no longer used, and keeps its addresses.
void drop_pages(void *base, size_t size);

} // namespace gfxisa
