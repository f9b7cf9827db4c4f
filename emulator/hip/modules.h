// The fat binaries that programs register or load, with their kernels and variables.
#pragma once

#include "errors.h"

namespace gfxhip {

// These load the code object, if this is its first use on the current card.
const gfxisa::Kernel &kernel_of(hipFunction_t function, bool launching = false);
std::span<std::byte> variable_of(const void *symbol);

// A registered kernel's handle is the host address that the program knows it by.
inline hipFunction_t function_of(const void *host) { return static_cast<hipFunction_t>(const_cast<void *>(host)); }

} // namespace gfxhip
