// The device allocator. It caches nothing and rounds nothing up: each tensor is an allocation of its own, freshly
// poisoned, so that a kernel that strays by one element faults.
#include "common/lacking.h"
#include "common/names.h"
#include "common/notes.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

namespace c10::C10_GPU::GPU_NAME(, CachingAllocator) {
namespace {

using gfxtorch::card_index;
using gfxtorch::not_emulated;
using Counter = CachingAllocator::Stat;
using GpuAllocator = GPU_NAME(, Allocator);

// Tells the runtime where in Python `data` is made or freed, which it says when a kernel misuses it.
void note(void (*hook)(const void *, const char *), const void *data) {
    if (!hook)
        return;
    std::string caller = gfxtorch::python_caller();
    hook(data, caller.empty() ? nullptr : caller.c_str());
}

// An error stays with HIP, and the next operator raises it.
void give_back(void *data) {
    gfxtorch::RelaxedCapture allowed;
    note(gfxforge_note_free, data);
    (void)hipFree(data);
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
        DeviceIndex device = current_device();
        gfxtorch::RelaxedCapture allowed;
        std::unique_lock lock(mutex);
        auto [free, total] = getMemoryInfo(device);
        void *data = nullptr;
        if (size > free || total - free + size > cards[device].fraction * total ||
            hipMalloc(&data, size) != hipSuccess) {
            ++cards[device].stats.num_ooms;
            if (hipPeekAtLastError() == hipErrorOutOfMemory)
                (void)hipGetLastError();
            C10_THROW_ERROR(OutOfMemoryError,
                            str("HIP out of memory. Tried to allocate ", size, " bytes; emulated card ", +device,
                                " has ", free, " of ", total, " free."));
        }
        ++cards[device].stats.num_device_alloc;
        count(device, size, &Counter::increase);
        blocks[data] = {device, size, open_pool(device)};
        lock.unlock();
        note(gfxforge_note_allocation, data);
        return data;
    }
    void *raw_alloc_with_stream(size_t size, hipStream_t) override { return raw_alloc(size); }

    void raw_delete(void *data) override {
        std::unique_lock lock(mutex);
        auto block = blocks.extract(data);
        if (!block)
            return;
        auto [device, size, made_in] = block.mapped();
        ++cards[device].stats.num_device_free;
        count(device, size, &Counter::decrease);
        // A graph that was captured with a pool may use its memory again, and whatever is freed during the capture.
        if (std::shared_ptr<Pool> pool = made_in.expired() ? open_pool(device) : made_in.lock())
            return pool->kept.push_back(data);
        lock.unlock();
        give_back(data);
    }

    void beginAllocateToPool(DeviceIndex device, MempoolId_t id, std::function<bool(hipStream_t)> takes) override {
        std::lock_guard lock(mutex);
        std::shared_ptr<Pool> &pool = cards.at(device).pools[id];
        pool = pool ? pool : std::make_shared<Pool>();
        TORCH_CHECK(!pool->takes, "beginAllocateToPool: already recording to mempool_id");
        pool->takes = std::move(takes);
        ++pool->users;
    }
    void endAllocateToPool(DeviceIndex device, MempoolId_t id) override {
        std::lock_guard lock(mutex);
        cards.at(device).pools.at(id)->takes = nullptr;
    }
    void releasePool(DeviceIndex device, MempoolId_t id) override {
        std::unique_lock lock(mutex);
        auto &pools = cards.at(device).pools;
        if (--pools.at(id)->users > 0)
            return;
        std::vector<void *> kept = std::move(pools.extract(id).mapped()->kept);
        lock.unlock();
        std::ranges::for_each(kept, give_back);
    }

    void *getBaseAllocation(void *data, size_t *size) override {
        GPU_CHECK(hipMemGetAddressRange(&data, size, data));
        return data;
    }
    hipError_t memcpyAsync(void *to, int, const void *from, int, size_t size, hipStream_t stream, bool) override {
        return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream);
    }

    DeviceStats getDeviceStats(DeviceIndex device) override {
        std::lock_guard lock(mutex);
        return cards[card_index(device)].stats;
    }
    void resetAccumulatedStats(DeviceIndex device) override { reset(device, &Counter::reset_accumulated); }
    void resetPeakStats(DeviceIndex device) override { reset(device, &Counter::reset_peak); }
    double getMemoryFraction(DeviceIndex device) override { return cards[card_index(device)].fraction; }
    void setMemoryFraction(double value, DeviceIndex device) override { cards[card_index(device)].fraction = value; }
    void enablePeerAccess(DeviceIndex device, DeviceIndex peer) override {
        DeviceGuard on_it(Device(kCUDA, device));
        if (hipError_t status = hipDeviceEnablePeerAccess(peer, 0); status == hipErrorPeerAccessAlreadyEnabled)
            (void)hipGetLastError();
        else
            GPU_CHECK(status);
    }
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
    std::shared_ptr<AllocatorState> getCheckpointState(DeviceIndex, MempoolId_t) override {
        not_emulated("A checkpoint of a memory pool");
    }
    CheckpointDelta setCheckpointPoolState(DeviceIndex, std::shared_ptr<AllocatorState>) override {
        not_emulated("A checkpoint of a memory pool");
    }
    ShareableHandle shareIpcHandle(void *) override { not_emulated("Sharing memory between processes"); }
    std::shared_ptr<void> getIpcDevPtr(std::string) override { not_emulated("Sharing memory between processes"); }

private:
    struct Pool {
        int users = 0;
        std::function<bool(hipStream_t)> takes; // while it is open
        std::vector<void *> kept;
    };
    struct Block {
        DeviceIndex device;
        size_t size;
        std::weak_ptr<Pool> pool;
    };
    struct Card {
        DeviceStats stats;
        std::atomic<double> fraction = 1;
        std::map<MempoolId_t, std::shared_ptr<Pool>> pools;
    };

    std::shared_ptr<Pool> open_pool(DeviceIndex device) {
        for (const auto &[id, pool] : cards[device].pools)
            if (pool->takes && pool->takes(gfxtorch::current_stream(device)))
                return pool;
        return nullptr;
    }

    // Each counter, with what an allocation of `size` bytes adds to it.
    std::array<std::pair<Counter *, size_t>, 7> counters(DeviceIndex device, size_t size) {
        DeviceStats &stats = cards[card_index(device)].stats;
        constexpr auto all = static_cast<size_t>(CachingAllocator::StatType::AGGREGATE);
        return {{{&stats.allocation[all], 1},
                 {&stats.segment[all], 1},
                 {&stats.active[all], 1},
                 {&stats.allocated_bytes[all], size},
                 {&stats.reserved_bytes[all], size},
                 {&stats.active_bytes[all], size},
                 {&stats.requested_bytes[all], size}}};
    }
    void count(DeviceIndex device, size_t size, void (Counter::*change)(size_t)) {
        for (auto [counter, amount] : counters(device, size))
            (counter->*change)(amount);
    }
    void reset(DeviceIndex device, void (Counter::*clear)()) {
        std::lock_guard lock(mutex);
        for (auto [counter, amount] : counters(device, 0))
            (counter->*clear)();
    }

    std::mutex mutex;
    std::unordered_map<void *, Block> blocks;
    std::array<Card, gfxtorch::most_cards> cards;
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
