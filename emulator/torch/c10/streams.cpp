// c10/hip/HIPStream.h. A stream's ID is its hipStream_t.
#include "common/names.h"

#include <array>
#include <mutex>

namespace c10::C10_GPU {
namespace {

using gfxtorch::GpuStream;

using gfxtorch::card_index;
using gfxtorch::most_cards;

thread_local std::array<hipStream_t, most_cards> current_streams{};

// As in PyTorch, streams are handed out in turn from a pool, and never destroyed.
struct Pool {
    std::array<hipStream_t, 32> streams{};
    size_t next = 0;
};

} // namespace

hipStream_t GpuStream::stream() const { return reinterpret_cast<hipStream_t>(id()); }

#if !HIPIFY_V1
bool GpuStream::query() const {
    DeviceGuard on_its_card(device());
    hipError_t status = hipStreamQuery(stream());
    if (status != hipErrorNotReady)
        GPU_CHECK(status);
    return status == hipSuccess;
}

void GpuStream::synchronize() const {
    DeviceGuard on_its_card(device());
    GPU_CHECK(hipStreamSynchronize(stream()));
}
#endif

GpuStream getStreamFromExternal(hipStream_t stream, DeviceIndex device) {
    device = card_index(device);
    return GpuStream(Stream(Stream::UNSAFE, Device(GPU_NAME(k, ), device), reinterpret_cast<StreamId>(stream)));
}

GpuStream getStreamFromPool(const int priority, DeviceIndex device) {
    static std::mutex mutex;
    static std::array<Pool, most_cards> normal, high;
    device = card_index(device);
    DeviceGuard on_its_card(Device(kCUDA, device));
    std::lock_guard lock(mutex);
    Pool &pool = (priority < 0 ? high : normal)[device];
    hipStream_t &stream = pool.streams[pool.next++ % pool.streams.size()];
    if (!stream)
        GPU_CHECK(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, std::min(priority, 0)));
    return getStreamFromExternal(stream, device);
}

GpuStream getStreamFromPool(const bool high_priority, DeviceIndex device) {
    return getStreamFromPool(high_priority ? -1 : 0, device);
}

GpuStream GPU_NAME(getDefault, Stream)(DeviceIndex device) { return getStreamFromExternal(nullptr, device); }
GpuStream GPU_NAME(getCurrent, Stream)(DeviceIndex device) {
    return getStreamFromExternal(current_streams[card_index(device)], device);
}
void GPU_NAME(setCurrent, Stream)(GpuStream stream) {
    current_streams[card_index(stream.device_index())] = stream.stream();
}

std::ostream &operator<<(std::ostream &text, const GpuStream &stream) { return text << stream.unwrap(); }

} // namespace c10::C10_GPU
