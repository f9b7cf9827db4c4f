// Kernels state what CUDA defines, and the program prints each line at which a thread found otherwise.
#pragma once
#include <cstdio>
#include <cuda_runtime.h>

__device__ unsigned wrong[400], reached;

#define EXPECT(...) (atomicAdd(&reached, 1), (__VA_ARGS__) ? 0 : atomicAdd(&wrong[__LINE__], 1))

inline int verdict() {
    unsigned counts[400], total = 0;
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess)
        return printf("%s\n", cudaGetErrorString(status));
    (void)cudaMemcpyFromSymbol(counts, wrong, sizeof counts);
    (void)cudaMemcpyFromSymbol(&total, reached, sizeof total);
    int failed = 0;
    for (int line = 0; line < 400; ++line)
        if (counts[line])
            failed = printf("line %d is wrong in %u threads\n", line, counts[line]);
    printf("%u checks\n", total);
    return failed != 0;
}
