#pragma once

#include <ATen/core/Generator.h>

namespace gfxtorch {

// The CPU generator for one operator. It follows from the seed and offset of a `cuda` generator (by default the
// device's own), which it advances.
at::Generator host_generator(const std::optional<at::Generator> &given);

} // namespace gfxtorch
