// c10/hip/HIPFunctions.h, HIPException.h and what they include.
#include "common/names.h"

#include <c10/hip/HIPFunctions.h>
#include <c10/hip/impl/HIPGuardImpl.h>

namespace c10::C10_GPU {

#if HIPIFY_V1
C10_REGISTER_GUARD_IMPL(HIP, impl::HIPGuardImpl);
#else
C10_REGISTER_GUARD_IMPL(CUDA, impl::CUDAGuardImpl);
#endif

#if TORCH_VERSION_MINOR >= 14
// It reads a log that only CUDA's driver keeps.
CUDAErrorLogCapture::CUDAErrorLogCapture() noexcept = default;
std::string CUDAErrorLogCapture::get_error_log_suffix() noexcept { return {}; }

void c10_cuda_check_implementation(int32_t code, const char *file, const char *function, uint32_t line, bool,
                                   CUDAErrorLogCapture *) {
#else
void gpu_name(c10_, _check_implementation)(int32_t code, const char *file, const char *function, uint32_t line, bool) {
#endif
    if (code == hipSuccess)
        return;
    std::string message = std::string("HIP error: ") + hipGetErrorString(static_cast<hipError_t>(code));
    (void)hipGetLastError();
    throw AcceleratorError({function, file, line}, code, std::move(message));
}

const char *gpu_name(get_, _check_suffix)() noexcept { return ""; }
std::string gpu_name(get_, _error_help)(hipError_t) noexcept { return {}; }

std::mutex *getFreeMutex() {
    static std::mutex mutex;
    return &mutex;
}

// TORCH_DSA_KERNEL_LAUNCH asks this where to put assertions. The vendor's PyTorch is built without them too.
using LaunchRegistry = GPU_NAME(, KernelLaunchRegistry);
LaunchRegistry::GPU_NAME(, KernelLaunchRegistry)() = default;
LaunchRegistry &LaunchRegistry::get_singleton_ref() {
    static LaunchRegistry registry;
    return registry;
}
DeviceAssertionsData *LaunchRegistry::get_uvm_assertions_ptr_for_current_device() { return nullptr; }
uint32_t LaunchRegistry::insert(const char *, const char *, const uint32_t, const char *, const int32_t) { return 0; }
bool LaunchRegistry::has_failed() const { return false; }

hipError_t GetDeviceCount(int *count) { return hipGetDeviceCount(count); }

DeviceIndex device_count() noexcept {
    static const int count = [] {
        int found = 0;
        GPU_NAME(C10_, _IGNORE_ERROR)(hipGetDeviceCount(&found));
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
    GPU_CHECK(GetDevice(&device));
    return device;
}

void set_device(DeviceIndex device, const bool) { GPU_CHECK(hipSetDevice(device)); }

DeviceIndex ExchangeDevice(DeviceIndex device) {
    DeviceIndex previous = current_device();
    set_device(device);
    return previous;
}

DeviceIndex MaybeExchangeDevice(DeviceIndex device) { return ExchangeDevice(device); }

void device_synchronize() { GPU_CHECK(hipDeviceSynchronize()); }

// Only called under torch.cuda.set_sync_debug_mode(), which the emulator does not have.
void warn_or_error_on_sync() {}

bool hasPrimaryContext(DeviceIndex device) { return device >= 0 && device < device_count(); }

std::optional<DeviceIndex> getDeviceIndexWithPrimaryContext() {
    return device_count() > 0 ? std::optional(current_device()) : std::nullopt;
}

} // namespace c10::C10_GPU
