// Loaded code objects, and their symbols.
#pragma once

#include <gfxisa/machine.h>

namespace gfxhsa {

// By the address of its descriptor, or null. It keeps its code loaded.
std::shared_ptr<const gfxisa::Kernel> kernel_at(uint64_t descriptor);

} // namespace gfxhsa
