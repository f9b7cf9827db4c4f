#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <string>

namespace gfxhip {

// What this thread's next hipFree() frees for a caching allocator. On a card that is no call, and waits for nothing.
inline thread_local void *freed_into_cache = nullptr;

// Runs the kernel of that mangled name, in sight of a framework's profiler.
void observed(const std::string &kernel, llvm::function_ref<void()> run);

} // namespace gfxhip
