// c10/hip/HIPStream.h. A stream's ID is its hipStream_t.
#include <c10/hip/HIPStream.h>

#include <array>
#include <mutex>

namespace c10::cuda {
namespace {

thread_local hipStream_t current_stream = nullptr;

// As in PyTorch, streams are handed out in turn from a pool, and never destroyed.
struct Pool {
    std::array<hipStream_t, 32> streams{};
    size_t next = 0;
};

} // namespace

hipStream_t CUDAStream::stream() const { return reinterpret_cast<hipStream_t>(id()); }

bool CUDAStream::query() const {
    C10_CUDA_CHECK(hipStreamQuery(stream()));
    return true;
}

void CUDAStream::synchronize() const { C10_CUDA_CHECK(hipStreamSynchronize(stream())); }

CUDAStream getStreamFromExternal(hipStream_t stream, DeviceIndex device) {
    if (device == -1)
        device = current_device();
    TORCH_CHECK(hasPrimaryContext(device), "Device index ", +device, " is out of range");
    return CUDAStream(Stream(Stream::UNSAFE, Device(kCUDA, device), reinterpret_cast<StreamId>(stream)));
}

CUDAStream getStreamFromPool(const int priority, DeviceIndex device) {
    static std::mutex mutex;
    static Pool normal, high;
    std::lock_guard lock(mutex);
    Pool &pool = priority < 0 ? high : normal;
    hipStream_t &stream = pool.streams[pool.next++ % pool.streams.size()];
    if (!stream)
        C10_CUDA_CHECK(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, std::min(priority, 0)));
    return getStreamFromExternal(stream, device);
}

CUDAStream getStreamFromPool(const bool high_priority, DeviceIndex device) {
    return getStreamFromPool(high_priority ? -1 : 0, device);
}

CUDAStream getDefaultCUDAStream(DeviceIndex device) { return getStreamFromExternal(nullptr, device); }
CUDAStream getCurrentCUDAStream(DeviceIndex device) { return getStreamFromExternal(current_stream, device); }
void setCurrentCUDAStream(CUDAStream stream) { current_stream = stream.stream(); }

std::ostream &operator<<(std::ostream &text, const CUDAStream &stream) { return text << stream.unwrap(); }

} // namespace c10::cuda
