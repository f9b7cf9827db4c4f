// HIP's runtime, with what <cuda_runtime.h> adds to the C interface.
#pragma once
#include_next <hip/hip_runtime.h>

#ifdef __cplusplus
#include <gfxforge/overloads.h>
#endif
