// <cuda_pipeline_primitives.h>. A copy is made at once, which its contract allows, so there is nothing to wait for.
#pragma once
#include <hip/hip_runtime.h>

__device__ inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
    __builtin_memcpy(to, from, bytes - zeros);
    __builtin_memset(static_cast<char *>(to) + bytes - zeros, 0, zeros);
}
__device__ inline void __pipeline_commit() {}
__device__ inline void __pipeline_wait_prior(size_t) {}
