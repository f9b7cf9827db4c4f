// PyTorch's macros, with a warp of 32 lanes: its own headers size their loops and launches by these.
#pragma once

#ifdef __cplusplus
namespace at::cuda {
// Under another symbol, as libtorch_hip has this function too, and its own kernels need the wavefront's size.
__attribute__((visibility("default"))) inline int warp_size() __asm__("gfxforge_warp_size");
inline int warp_size() { return 32; }
} // namespace at::cuda
#endif

#include_next <torch/headeronly/macros/Macros.h>

#undef C10_WARP_SIZE
#undef C10_WARP_SIZE_LOWER_BOUND
#undef C10_WARP_SIZE_UPPER_BOUND
#define C10_WARP_SIZE 32
#define C10_WARP_SIZE_LOWER_BOUND 32
#define C10_WARP_SIZE_UPPER_BOUND 32
