// CUB 3 dropped these names of the CUB that the layer presents.
#pragma once
#include "warp_cases.h"
#include <cub/cub.cuh>

#if CUB_VERSION >= 300000
namespace cub {
__device__ inline unsigned LaneId() { return cuda::ptx::get_sreg_laneid(); }
__device__ inline unsigned LaneMaskLt() { return cuda::ptx::get_sreg_lanemask_lt(); }
__device__ inline unsigned LaneMaskLe() { return cuda::ptx::get_sreg_lanemask_le(); }
__device__ inline unsigned LaneMaskGt() { return cuda::ptx::get_sreg_lanemask_gt(); }
__device__ inline unsigned LaneMaskGe() { return cuda::ptx::get_sreg_lanemask_ge(); }
using Max = cuda::maximum<>;
} // namespace cub
#endif
