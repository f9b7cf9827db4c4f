#pragma once

#include <torch/library.h>

namespace gfxtorch {

// `library` is aten's, for the CUDA dispatch key.
void register_factories(torch::Library &library);

} // namespace gfxtorch
