// The C++ forms of CUDA's runtime functions that HIP has in C's form alone.
#pragma once
#include <hip/hip_runtime_api.h>

#define GFXFORGE_OF_A_KERNEL(name)                                                                                     \
    template <class... Parameters, class... Rest> inline hipError_t name(void (*kernel)(Parameters...), Rest... rest) {\
        return name(reinterpret_cast<const void *>(kernel), rest...);                                                  \
    }
GFXFORGE_OF_A_KERNEL(hipFuncSetAttribute)
GFXFORGE_OF_A_KERNEL(hipFuncSetCacheConfig)
GFXFORGE_OF_A_KERNEL(hipFuncSetSharedMemConfig)
#undef GFXFORGE_OF_A_KERNEL

template <class... Parameters>
inline hipError_t GFXFORGE_OWN(cudaFuncGetAttributes)(hipFuncAttributes *attributes, void (*kernel)(Parameters...)) {
    return GFXFORGE_OWN(cudaFuncGetAttributes)(attributes, reinterpret_cast<const void *>(kernel));
}

template <class... Parameters>
inline hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments,
                                  size_t shared_bytes = 0, hipStream_t stream = nullptr) {
    return hipLaunchKernel(reinterpret_cast<const void *>(kernel), grid, block, arguments, shared_bytes, stream);
}

template <class = void> inline hipError_t hipEventCreate(hipEvent_t *event, unsigned flags) {
    return hipEventCreateWithFlags(event, flags);
}

template <class T> inline hipError_t hipHostGetDevicePointer(T **on_device, void *on_host, unsigned flags) {
    return hipHostGetDevicePointer(reinterpret_cast<void **>(on_device), on_host, flags);
}
