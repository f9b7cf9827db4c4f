// What a runtime tells the sanitizer about memory that the host reaches too. All do nothing unless it is on.
#pragma once

#include <gfxisa/machine.h>

namespace gfxisa::sanitizer {

inline constexpr size_t page_bytes = 4096;

// The allocation is pinned or managed. The host's accesses are checked only if nothing else shares its pages.
void share_with_host(const Memory &memory, const void *base, size_t size, bool owns_pages);

// These bytes were copied from the host's own memory, so they are written even where they equal the poison.
void take_as_written(const Memory &memory, const void *start, size_t size);

// Lives as long as a call into the runtime, whose own accesses are not the host's.
class RuntimeCall {
public:
    RuntimeCall();
    RuntimeCall(const RuntimeCall &) = delete;
    ~RuntimeCall();
};

} // namespace gfxisa::sanitizer
