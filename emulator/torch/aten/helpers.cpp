// Functions that PyTorch's inline GPU code calls, and so extensions without knowing it.
#include "common/names.h"

#include <ATen/hip/Sleep.h>
#include <ATen/hip/detail/IndexUtils.cuh>
#include <ATen/hip/impl/HIPCachingAllocatorMasqueradingAsCUDA.h>
#include <ATen/native/hip/Resize.h>
#if HIPIFY_V1
#include <ATen/hip/impl/HIPGuardImplMasqueradingAsCUDA.h>
#endif

#include <algorithm>

namespace c10::hip {

#if HIPIFY_V1
C10_REGISTER_GUARD_IMPL(CUDA, HIPGuardImplMasqueradingAsCUDA);
#endif

// Our allocator's memory is on the device type CUDA already.
gfxtorch::gpu_memory::GPU_NAME(, Allocator) * HIPCachingAllocatorMasqueradingAsCUDA::get() {
    return gfxtorch::gpu_memory::get();
}
void HIPCachingAllocatorMasqueradingAsCUDA::recordStreamMasqueradingAsCUDA(const DataPtr &,
                                                                           HIPStreamMasqueradingAsCUDA) {}

} // namespace c10::hip

// Nothing is ever left running that a wait could hold back.
void at::cuda::sleep(int64_t) {}

// False if each dimension, by rising stride, steps past all that the ones before it reach.
bool at::cuda::detail::maybeOverlappingIndices(const TensorBase &tensor) {
    std::vector<std::pair<int64_t, int64_t>> dimensions; // stride, size
    for (int64_t i = 0; i < tensor.dim(); ++i)
        if (tensor.size(i) > 1)
            dimensions.emplace_back(tensor.stride(i), tensor.size(i));
    std::ranges::sort(dimensions);
    int64_t reach = 0;
    for (auto [stride, size] : dimensions) {
        if (stride <= reach)
            return true;
        reach += stride * (size - 1);
    }
    return false;
}

void at::native::resize_bytes_cuda(StorageImpl *storage, size_t size) {
    TORCH_CHECK(storage->resizable(), "Trying to resize storage that is not resizable");
    DeviceGuard on_its_card(storage->device());
    DataPtr data = gfxtorch::gpu_memory::get()->allocate(size);
    if (size_t kept = std::min(size, storage->nbytes()))
        GPU_CHECK(
            hipMemcpyAsync(data.get(), storage->data(), kept, hipMemcpyDeviceToDevice, gfxtorch::current_stream()));
    storage->set_data_ptr_noswap(std::move(data));
    storage->set_nbytes(size);
}
