// Up to 2.10, hipify renames c10's GPU side: c10::cuda::CUDAStream is c10::hip::HIPStream, on the device type HIP.
#pragma once

#include <c10/hip/HIPCachingAllocator.h>
#include <c10/hip/HIPFunctions.h>
#include <c10/hip/HIPStream.h>
#include <torch/headeronly/version.h>

#define HIPIFY_V1 (TORCH_VERSION_MINOR < 11)

#if HIPIFY_V1
#define C10_GPU hip
#define GPU_NAME(before, after) before##HIP##after
#define gpu_name(before, after) before##hip##after
#else
#define C10_GPU cuda
#define GPU_NAME(before, after) before##CUDA##after
#define gpu_name(before, after) before##cuda##after
#endif

#define GPU_CHECK GPU_NAME(C10_, _CHECK)

namespace gfxtorch {

namespace gpu = c10::C10_GPU;
namespace gpu_memory = gpu::GPU_NAME(, CachingAllocator);
using GpuStream = gpu::GPU_NAME(, Stream);

inline hipStream_t current_stream(c10::DeviceIndex device = -1) { return gpu::GPU_NAME(getCurrent, Stream)(device); }

inline constexpr int most_cards = 8;

// The card with that index, or the current one for -1.
inline c10::DeviceIndex card_index(c10::DeviceIndex device) {
    device = device == -1 ? gpu::current_device() : device;
    TORCH_CHECK(gpu::hasPrimaryContext(device), "Invalid device id ", +device);
    return device;
}

inline bool is_capturing(hipStream_t stream) {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    if (stream)
        GPU_CHECK(hipStreamIsCapturing(stream, &status));
    return status != hipStreamCaptureStatusNone;
}

// Within it, this thread may allocate while a graph is being captured, as a caching allocator does.
class RelaxedCapture {
public:
    RelaxedCapture() { (void)hipThreadExchangeStreamCaptureMode(&other); }
    ~RelaxedCapture() { (void)hipThreadExchangeStreamCaptureMode(&other); }

private:
    hipStreamCaptureMode other = hipStreamCaptureModeRelaxed;
};

} // namespace gfxtorch
