// The GPU's part of PyTorch's stable ABI: torch/csrc/stable/c/shim.h and aoti_torch/c/shim.h.
#include "common/names.h"

#include <ATen/hip/HIPContextLight.h>
#include <c10/core/StreamGuard.h>
#include <torch/csrc/inductor/aoti_torch/utils.h>
#include <torch/csrc/stable/c/shim.h>

#include <cstring>

#define WITH_STATUS AOTI_TORCH_CONVERT_EXCEPTION_TO_ERROR_CODE

namespace {

c10::Device cuda_device(int32_t index) { return {c10::kCUDA, static_cast<c10::DeviceIndex>(index)}; }

gfxtorch::GpuStream stream_of(void *handle, int32_t device) {
    return gfxtorch::gpu::getStreamFromExternal(static_cast<hipStream_t>(handle), device);
}

} // namespace

AOTITorchError aoti_torch_create_cuda_guard(int32_t device, CUDAGuardHandle *guard) {
    WITH_STATUS(*guard = reinterpret_cast<CUDAGuardHandle>(new c10::DeviceGuard(cuda_device(device)));)
}

AOTITorchError aoti_torch_delete_cuda_guard(CUDAGuardHandle guard) {
    WITH_STATUS(delete reinterpret_cast<c10::DeviceGuard *>(guard);)
}

AOTITorchError aoti_torch_cuda_guard_set_index(CUDAGuardHandle guard, int32_t device) {
    WITH_STATUS(reinterpret_cast<c10::DeviceGuard *>(guard)->set_index(device);)
}

AOTITorchError aoti_torch_create_cuda_stream_guard(void *stream, int32_t device, CUDAStreamGuardHandle *guard) {
    WITH_STATUS(*guard = reinterpret_cast<CUDAStreamGuardHandle>(new c10::StreamGuard(stream_of(stream, device)));)
}

AOTITorchError aoti_torch_delete_cuda_stream_guard(CUDAStreamGuardHandle guard) {
    WITH_STATUS(delete reinterpret_cast<c10::StreamGuard *>(guard);)
}

AOTITorchError aoti_torch_get_current_cuda_stream(int32_t device, void **stream) {
    WITH_STATUS(*stream = gfxtorch::current_stream(device);)
}

AOTITorchError torch_set_current_cuda_stream(void *stream, int32_t device) {
    WITH_STATUS(gfxtorch::gpu::GPU_NAME(setCurrent, Stream)(stream_of(stream, device));)
}

AOTITorchError torch_get_cuda_stream_from_pool(bool high_priority, int32_t device, void **stream) {
    WITH_STATUS(*stream = gfxtorch::gpu::getStreamFromPool(high_priority, device).stream();)
}

AOTITorchError torch_cuda_stream_synchronize(void *stream, int32_t device) {
    WITH_STATUS(stream_of(stream, device).synchronize();)
}

AOTITorchError aoti_torch_cuda_caching_allocator_raw_alloc(uint64_t size, void **data) {
    WITH_STATUS(*data = gfxtorch::gpu_memory::raw_alloc(size);)
}

AOTITorchError aoti_torch_cuda_caching_allocator_raw_delete(void *data) {
    WITH_STATUS(gfxtorch::gpu_memory::raw_delete(data);)
}

AOTITorchError torch_get_current_cuda_blas_handle(void **handle) {
    WITH_STATUS(*handle = at::cuda::getCurrentCUDABlasHandle();)
}

AOTITorchError torch_c10_cuda_check_msg(int32_t code, const char *file, const char *function, uint32_t line,
                                        bool with_assertions, char **message) {
    *message = nullptr;
    try {
        gfxtorch::gpu::gpu_name(c10_, _check_implementation)(code, file, function, line, with_assertions);
    } catch (const c10::Error &error) {
        *message = strdup(error.what_without_backtrace());
    }
    return *message ? AOTI_TORCH_FAILURE : AOTI_TORCH_SUCCESS;
}

void torch_c10_cuda_free_error_msg(char *message) { std::free(message); }

#undef WITH_STATUS
