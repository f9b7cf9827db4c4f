// Replaces upstream's loader of libcuda. HIP has no separate driver library, so these call the linked runtime.
#pragma once

#include <string>
#include <tuple>

#include <hip/hip_runtime_api.h>

#include <tensorpipe/common/defs.h>
#include <tensorpipe/common/error.h>
#include <tensorpipe/common/error_macros.h>

#define TP_CUDA_DRIVER_CHECK(library, call)                                                                            \
    do {                                                                                                               \
        const hipError_t status = (call);                                                                              \
        TP_THROW_ASSERT_IF(status != hipSuccess) << #call << ": " << hipGetErrorString(status);                        \
    } while (false)

namespace tensorpipe {

class NoDevicesError final : public BaseError {
public:
    std::string what() const override { return "HIP found no device"; }
};

class CudaLib {
public:
    // With no GPU the channels are turned off, and the rest of TensorPipe goes on working.
    static std::tuple<Error, CudaLib> create() {
        int count = 0;
        const bool found = hipGetDeviceCount(&count) == hipSuccess && count > 0;
        return {found ? Error::kSuccess : TP_CREATE_ERROR(NoDevicesError), CudaLib()};
    }

    hipError_t deviceGet(hipDevice_t *device, int index) const { return hipDeviceGet(device, index); }
    hipError_t deviceGetCount(int *count) const { return hipGetDeviceCount(count); }
    hipError_t deviceGetUuid(hipUUID *uuid, hipDevice_t device) const { return hipDeviceGetUuid(uuid, device); }

    // Upstream clears the context round a pointer query to avoid a fault of CUDA's. HIP's query reads no context.
    hipError_t ctxGetCurrent(hipCtx_t *context) const {
        *context = nullptr;
        return hipSuccess;
    }
    hipError_t ctxSetCurrent(hipCtx_t) const { return hipSuccess; }

    hipError_t pointerGetAttribute(int *device, hipPointer_attribute attribute, const void *pointer) const {
        if (attribute != HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            return hipErrorNotSupported;
        hipPointerAttribute_t attributes{};
        if (const hipError_t status = hipPointerGetAttributes(&attributes, pointer); status != hipSuccess)
            return status;
        *device = attributes.device;
        return attributes.type == hipMemoryTypeUnregistered ? hipErrorInvalidValue : hipSuccess;
    }
};

} // namespace tensorpipe
