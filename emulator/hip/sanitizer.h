#pragma once

namespace gfxhip {

// What this thread's next hipFree() frees for a caching allocator. On a card that is no call, and waits for nothing.
inline thread_local const void *freed_into_cache = nullptr;

} // namespace gfxhip
