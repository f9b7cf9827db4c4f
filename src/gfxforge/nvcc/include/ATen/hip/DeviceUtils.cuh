// WARP_SHFL, WARP_BALLOT and the like, on which PyTorch's other device headers build.
#pragma once
#include <c10/util/Half.h>
#include <c10/util/complex.h>
#include <hip/hip_runtime.h>

#include <gfxforge/torch/begin_cuda.h>

#include_next <ATen/hip/DeviceUtils.cuh>

#include <gfxforge/torch/end_cuda.h>
