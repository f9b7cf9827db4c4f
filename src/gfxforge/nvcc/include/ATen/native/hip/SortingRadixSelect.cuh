// Its branches for ROCm use the wavefront, and more shared memory than a caller written for CUDA gives.
#pragma once
#include <ATen/ceil_div.h>
#include <ATen/hip/AsmUtils.cuh>
#include <ATen/hip/Atomic.cuh>
#include <ATen/hip/DeviceUtils.cuh>
#include <c10/macros/Macros.h>
#include <type_traits>

#include <gfxforge/torch/begin_cuda.h>

#include_next <ATen/native/hip/SortingRadixSelect.cuh>

#include <gfxforge/torch/end_cuda.h>
