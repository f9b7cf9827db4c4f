// c10/hip/HIPFunctions.h and HIPException.h.
#include <c10/hip/HIPFunctions.h>
#include <c10/hip/impl/HIPGuardImpl.h>
#include <torch/headeronly/version.h>

namespace c10::cuda {

C10_REGISTER_GUARD_IMPL(CUDA, impl::CUDAGuardImpl);

#if TORCH_VERSION_MINOR >= 14
// It reads a log that only CUDA's driver keeps.
CUDAErrorLogCapture::CUDAErrorLogCapture() noexcept = default;
std::string CUDAErrorLogCapture::get_error_log_suffix() noexcept { return {}; }

void c10_cuda_check_implementation(int32_t code, const char *file, const char *function, uint32_t line, bool,
                                   CUDAErrorLogCapture *) {
#else
void c10_cuda_check_implementation(int32_t code, const char *file, const char *function, uint32_t line, bool) {
#endif
    if (code == hipSuccess)
        return;
    std::string message = std::string("HIP error: ") + hipGetErrorString(static_cast<hipError_t>(code));
    (void)hipGetLastError();
    throw AcceleratorError({function, file, line}, code, std::move(message));
}

hipError_t GetDeviceCount(int *count) { return hipGetDeviceCount(count); }

DeviceIndex device_count() noexcept {
    static const int count = [] {
        int found = 0;
        C10_CUDA_IGNORE_ERROR(hipGetDeviceCount(&found));
        return found;
    }();
    return count;
}

DeviceIndex device_count_ensure_non_zero() {
    TORCH_CHECK(device_count() > 0, "No HIP GPUs are available");
    return device_count();
}

hipError_t GetDevice(DeviceIndex *device) {
    int index = 0;
    hipError_t status = hipGetDevice(&index);
    *device = index;
    return status;
}

hipError_t SetDevice(DeviceIndex device, const bool) { return hipSetDevice(device); }
hipError_t MaybeSetDevice(DeviceIndex device) { return hipSetDevice(device); }
void SetTargetDevice() {}

DeviceIndex current_device() {
    DeviceIndex device = 0;
    C10_CUDA_CHECK(GetDevice(&device));
    return device;
}

void set_device(DeviceIndex device, const bool) { C10_CUDA_CHECK(hipSetDevice(device)); }

DeviceIndex ExchangeDevice(DeviceIndex device) {
    DeviceIndex previous = current_device();
    set_device(device);
    return previous;
}

DeviceIndex MaybeExchangeDevice(DeviceIndex device) { return ExchangeDevice(device); }

void device_synchronize() { C10_CUDA_CHECK(hipDeviceSynchronize()); }

// Only called under torch.cuda.set_sync_debug_mode(), which the emulator does not have.
void warn_or_error_on_sync() {}

bool hasPrimaryContext(DeviceIndex device) { return device >= 0 && device < device_count(); }

std::optional<DeviceIndex> getDeviceIndexWithPrimaryContext() {
    return device_count() > 0 ? std::optional<DeviceIndex>(0) : std::nullopt;
}

} // namespace c10::cuda
