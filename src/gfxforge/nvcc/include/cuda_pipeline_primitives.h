// A copy is made at once, which its contract allows, so there is nothing to wait for.
#pragma once
#include <hip/hip_runtime.h>

// It copies 4, 8 or 16 bytes, which are aligned to that. The last `zeros` of them are not read.
__device__ inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
    to = __builtin_assume_aligned(to, 4), from = __builtin_assume_aligned(from, 4);
    __builtin_memcpy(to, from, bytes - zeros);
    __builtin_memset(static_cast<char *>(to) + bytes - zeros, 0, zeros);
}
__device__ inline void __pipeline_commit() {}
__device__ inline void __pipeline_wait_prior(size_t) {}
