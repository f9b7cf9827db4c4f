// ATen/hip/HIPContext.h, and the hooks through which CPU PyTorch learns that it has a GPU.
#include "common/names.h"
#include "common/notes.h"

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/hip/HIPContextLight.h>
#include <ATen/hip/HIPGeneratorImpl.h>

namespace at::cuda {

hipDeviceProp_t *getDeviceProperties(DeviceIndex device) {
    static auto properties = [] {
        std::array<hipDeviceProp_t, gfxtorch::most_cards> read{};
        for (int card = 0; card < gfxtorch::gpu::device_count(); ++card)
            GPU_CHECK(hipGetDeviceProperties(&read[card], card));
        return read;
    }();
    return &properties[gfxtorch::card_index(device)];
}

hipDeviceProp_t *getCurrentDeviceProperties() { return getDeviceProperties(-1); }
int warp_size() { return getCurrentDeviceProperties()->warpSize; }
bool canDeviceAccessPeer(DeviceIndex device, DeviceIndex peer) {
    return gfxtorch::card_index(device) != gfxtorch::card_index(peer);
}
Allocator *getCUDADeviceAllocator() { return gfxtorch::gpu_memory::get(); }

} // namespace at::cuda

namespace at {
namespace {

void free_pinned(void *data) {
    gfxtorch::RelaxedCapture allowed;
    (void)hipHostFree(data);
}

struct PinnedAllocator final : HostAllocator {
    DataPtr allocate(size_t size) override {
        void *data = nullptr;
        gfxtorch::RelaxedCapture allowed;
        GPU_CHECK(hipHostMalloc(&data, size));
        return {data, data, raw_deleter(), kCPU};
    }
    DeleterFnPtr raw_deleter() const override {
        return [](void *data) {
            // A graph that is being captured may copy from it, so the graph keeps it.
            if (hipStream_t stream = gfxtorch::current_stream(); gfxforge_enqueue && gfxtorch::is_capturing(stream))
                (void)gfxforge_enqueue(stream, [](void *) {}, free_pinned, data);
            else
                free_pinned(data);
        };
    }
    void copy_data(void *to, const void *from, size_t size) const override { default_copy_data(to, from, size); }

    // It caches nothing.
    bool record_event(void *, void *, Stream) override { return true; }
    void empty_cache() override {}
    HostStats get_stats() override { return {}; }
    void reset_accumulated_stats() override {}
    void reset_peak_stats() override {}
};

// Never destroyed: tensors outlive static destructors.
REGISTER_HOST_ALLOCATOR(kCUDA, new PinnedAllocator)

struct EmulatedHooks final : CUDAHooksInterface {
    explicit EmulatedHooks(CUDAHooksArgs) {}

    void init() const override { gfxtorch::gpu::device_count_ensure_non_zero(); }
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return hasCUDA(); }
    bool hasCUDA() const override { return deviceCount() > 0; }
    bool hasROCM() const override { return true; }
    bool hasPrimaryContext(DeviceIndex device) const override { return gfxtorch::gpu::hasPrimaryContext(device); }
    DeviceIndex deviceCount() const override { return gfxtorch::gpu::device_count(); }
    int getNumGPUs() const override { return deviceCount(); }
    DeviceIndex current_device() const override { return hasCUDA() ? gfxtorch::gpu::current_device() : -1; }
    DeviceIndex getCurrentDevice() const override { return current_device(); }
    Device getDeviceFromPtr(void *data) const override {
        hipPointerAttribute_t found;
        GPU_CHECK(hipPointerGetAttributes(&found, data));
        return {kCUDA, found.device < 0 ? current_device() : static_cast<DeviceIndex>(found.device)};
    }
    Allocator *getCUDADeviceAllocator() const override { return cuda::getCUDADeviceAllocator(); }
    std::string showConfig() const override { return "  - HIP runtime: the gfxforge emulator\n"; }
    // Batch normalization reads this before it asks whether there is a cuDNN.
    double batchnormMinEpsilonCuDNN() const override { return 0; }

    const Generator &getDefaultGenerator(DeviceIndex device) const override {
        return cuda::detail::getDefaultCUDAGenerator(device);
    }
    Generator getNewGenerator(DeviceIndex device) const override { return cuda::detail::createCUDAGenerator(device); }

    Allocator *getPinnedMemoryAllocator() const override { return getHostAllocator(kCUDA); }
    bool isPinnedPtr(const void *data) const override {
        hipPointerAttribute_t found;
        return hasCUDA() && hipPointerGetAttributes(&found, data) == hipSuccess && found.type == hipMemoryTypeHost;
    }

    // USE_ROCM adds virtual functions to the interface. Extensions are built with it and CPU PyTorch without, so
    // torch::cuda::synchronize() reaches this slot meaning deviceSynchronize(), with a device index for the address.
    bool isGPUArch(const std::vector<std::string> &processors, DeviceIndex device) const override {
        auto address = reinterpret_cast<uintptr_t>(&processors);
        if (address <= INT8_MAX || static_cast<int32_t>(address) == -1) {
            deviceSynchronize(static_cast<DeviceIndex>(address));
            return false;
        }
        std::string_view target = cuda::getDeviceProperties(device)->gcnArchName;
        return std::ranges::any_of(processors, [&](auto &processor) { return target.find(processor) != target.npos; });
    }
    void deviceSynchronize(DeviceIndex device) const override {
        DeviceGuard on_it(Device(kCUDA, device));
        gfxtorch::gpu::device_synchronize();
    }
};

// PyTorch asks the registry for this name.
C10_REGISTER_CLASS(CUDAHooksRegistry, CUDAHooks, EmulatedHooks)

} // namespace
} // namespace at
