// RCCL's kernels wait for those of the other ranks, which one thread may have yet to launch. So a runtime gives each a
// thread of its own. The sanitizer takes one kernel at a time, and does not watch these.
#pragma once

#include <gfxisa/machine.h>

namespace gfxisa {

inline bool is_collective(const Kernel &kernel) {
    std::string_view name = kernel.name;
    name.remove_prefix(std::min(name.size(), name.find_first_not_of("_Z0123456789")));
    return name.starts_with("ncclDevKernel") || name.starts_with("rcclGenericKernel") ||
           name.starts_with("mscclKernel");
}

// While it is set, the sanitizer is off for this thread.
inline thread_local bool runs_collective = false;

} // namespace gfxisa
