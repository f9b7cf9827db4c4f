// All that CMake's probe of the "native" architecture calls. It is told of one card.
#pragma once

enum cudaError_t { cudaSuccess };
struct cudaDeviceProp {
    int major = CAPABILITY / 10, minor = CAPABILITY % 10;
};

inline cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp *, int) { return cudaSuccess; }
