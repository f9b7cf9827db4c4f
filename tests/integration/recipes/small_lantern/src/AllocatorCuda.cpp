#include <cuda_runtime.h>

int majorVersionOf(int device) {
    cudaDeviceProp properties;
    return cudaGetDeviceProperties(&properties, device) == cudaSuccess ? properties.major : -1;
}
