// The device allocator. It caches nothing and rounds nothing up: each tensor is an allocation of its own, freshly
// poisoned, so that a kernel that strays by one element faults.
#include "common/lacking.h"
#include "common/names.h"
#include "common/notes.h"

#include <cstring>
#include <mutex>

namespace c10::C10_GPU::GPU_NAME(, CachingAllocator) {
namespace {

using gfxtorch::not_emulated;
using GpuAllocator = GPU_NAME(, Allocator);

// Tells the runtime where in Python `data` is made or freed, which it says when a kernel misuses it.
void note(void (*hook)(const void *, const char *), const void *data) {
    if (!hook)
        return;
    std::string caller = gfxtorch::python_caller();
    hook(data, caller.empty() ? nullptr : caller.c_str());
}

class ExactAllocator final : public GpuAllocator {
public:
    DataPtr allocate(size_t size) override {
        void *data = raw_alloc(size);
        return {data, data, raw_deleter(), Device(kCUDA, current_device())};
    }
    DeleterFnPtr raw_deleter() const override {
        return [](void *data) { get()->raw_delete(data); };
    }
    void copy_data(void *to, const void *from, size_t size) const override { std::memcpy(to, from, size); }

    void *raw_alloc(size_t size) override {
        if (size == 0)
            return nullptr;
        std::unique_lock lock(mutex);
        auto [free, total] = getMemoryInfo(0);
        void *data = nullptr;
        if (size > free || total - free + size > fraction * total || hipMalloc(&data, size) != hipSuccess) {
            ++stats.num_ooms;
            C10_THROW_ERROR(OutOfMemoryError, str("HIP out of memory. Tried to allocate ", size,
                                                  " bytes; the emulated card has ", free, " of ", total, " free."));
        }
        ++stats.num_device_alloc;
        count(size, &CachingAllocator::Stat::increase);
        lock.unlock();
        note(gfxforge_note_allocation, data);
        return data;
    }
    void *raw_alloc_with_stream(size_t size, hipStream_t) override { return raw_alloc(size); }

    void raw_delete(void *data) override {
        size_t size = 0;
        // An error stays with HIP, and the next operator raises it.
        if (!data || hipMemPtrGetInfo(data, &size) != hipSuccess)
            return;
        note(gfxforge_note_free, data);
        if (hipFree(data) != hipSuccess)
            return;
        std::lock_guard lock(mutex);
        ++stats.num_device_free;
        count(size, &CachingAllocator::Stat::decrease);
    }

    void *getBaseAllocation(void *data, size_t *size) override {
        GPU_CHECK(hipMemGetAddressRange(&data, size, data));
        return data;
    }
    hipError_t memcpyAsync(void *to, int, const void *from, int, size_t size, hipStream_t stream, bool) override {
        return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream);
    }

    DeviceStats getDeviceStats(DeviceIndex) override {
        std::lock_guard lock(mutex);
        return stats;
    }
    void resetAccumulatedStats(DeviceIndex) override { reset(&CachingAllocator::Stat::reset_accumulated); }
    void resetPeakStats(DeviceIndex) override { reset(&CachingAllocator::Stat::reset_peak); }
    double getMemoryFraction(DeviceIndex) override { return fraction; }
    void setMemoryFraction(double value, DeviceIndex) override { fraction = value; }
    void cacheInfo(DeviceIndex device, size_t *largest) override { *largest = getMemoryInfo(device).first; }
    std::string name() override { return "emulator"; }

    // With no cache, and no work left pending on any stream, these have nothing to do.
    void init(int) override {}
    bool initialized() override { return device_count() > 0; }
    void emptyCache(MempoolId_t) override {}
    void enable(bool) override {}
    bool isEnabled() const override { return false; }
    using GpuAllocator::recordStream;
    void recordStream(const DataPtr &, gfxtorch::GpuStream) override {}
    std::vector<StreamSegmentSize> getExpandableSegmentSizes(DeviceIndex) override { return {}; }

#if HIPIFY_V1
    SnapshotInfo snapshot(MempoolId_t) override { not_emulated("A memory snapshot"); }
    void recordHistory(bool, CreateContextFn, size_t, RecordContext, bool) override { not_emulated("Memory history"); }
#else
    SnapshotInfo snapshot(MempoolId_t, bool) override { not_emulated("A memory snapshot"); }
    void recordHistory(bool, CreateContextFn, size_t, RecordContext, bool, const std::vector<std::string> &) override {
        not_emulated("Memory history");
    }
    void attachOomRejectionObserver(OomRejectionObserver) override { not_emulated("A memory observer"); }
#endif
    void attachOutOfMemoryObserver(OutOfMemoryObserver) override { not_emulated("A memory observer"); }
    void attachAllocatorTraceTracker(AllocatorTraceTracker) override { not_emulated("A memory observer"); }
    void beginAllocateToPool(DeviceIndex, MempoolId_t, std::function<bool(hipStream_t)>) override {
        not_emulated("A memory pool");
    }
    void endAllocateToPool(DeviceIndex, MempoolId_t) override { not_emulated("A memory pool"); }
    void releasePool(DeviceIndex, MempoolId_t) override { not_emulated("A memory pool"); }
    std::shared_ptr<AllocatorState> getCheckpointState(DeviceIndex, MempoolId_t) override {
        not_emulated("A memory pool");
    }
    CheckpointDelta setCheckpointPoolState(DeviceIndex, std::shared_ptr<AllocatorState>) override {
        not_emulated("A memory pool");
    }
    ShareableHandle shareIpcHandle(void *) override { not_emulated("Sharing memory between processes"); }
    std::shared_ptr<void> getIpcDevPtr(std::string) override { not_emulated("Sharing memory between processes"); }
    void enablePeerAccess(DeviceIndex, DeviceIndex) override { not_emulated("A second device"); }

private:
    using Counter = CachingAllocator::Stat;

    // Each counter, with what an allocation of `size` bytes adds to it.
    std::array<std::pair<Counter *, size_t>, 7> counters(size_t size) {
        constexpr auto all = static_cast<size_t>(CachingAllocator::StatType::AGGREGATE);
        return {{{&stats.allocation[all], 1},
                 {&stats.segment[all], 1},
                 {&stats.active[all], 1},
                 {&stats.allocated_bytes[all], size},
                 {&stats.reserved_bytes[all], size},
                 {&stats.active_bytes[all], size},
                 {&stats.requested_bytes[all], size}}};
    }
    void count(size_t size, void (Counter::*change)(size_t)) {
        for (auto [counter, amount] : counters(size))
            (counter->*change)(amount);
    }
    void reset(void (Counter::*clear)()) {
        std::lock_guard lock(mutex);
        for (auto [counter, amount] : counters(0))
            (counter->*clear)();
    }

    std::mutex mutex;
    DeviceStats stats;
    std::atomic<double> fraction = 1;
};

// Never destroyed: tensors outlive static destructors.
GpuAllocator *install_allocator() {
    auto *exact = new ExactAllocator;
    SetAllocator(kCUDA, exact);
    return exact;
}

} // namespace

std::atomic<GpuAllocator *> allocator = install_allocator();

} // namespace c10::C10_GPU::GPU_NAME(,CachingAllocator)
