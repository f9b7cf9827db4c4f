#include "device.h"

namespace gfxhip {

constexpr size_t max_stack_bytes = 128 << 10;

const Settings &Runtime::settings() {
    std::call_once(reading, [this] { chosen = read_settings(); });
    return chosen;
}

Runtime &runtime() {
    // Never destroyed, as is all state here: programs call HIP from their own static destructors.
    static auto *only = new Runtime;
    return *only;
}

void check_ordinal(int ordinal) { require(size_t(ordinal) < settings().visible.size(), hipErrorInvalidDevice); }

hipError_t on_ordinal(int ordinal, llvm::function_ref<void()> body) {
    return on_device([&] {
        check_ordinal(ordinal);
        body();
    });
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipInit(unsigned flags) {
    return on_device([&] { require(flags == 0); });
}

hipError_t hipRuntimeGetVersion(int *version) {
    return api([&] { out(version) = HIP_VERSION; });
}

hipError_t hipDriverGetVersion(int *version) { return hipRuntimeGetVersion(version); }

hipError_t hipGetDeviceCount(int *count) {
    return api([&] {
        out(count) = settings().card ? settings().visible.size() : 0;
        require(*count, hipErrorNoDevice);
    });
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) {
    return on_ordinal(ordinal, [&] { out(device) = ordinal; });
}

hipError_t hipGetDevice(int *device) { return hipDeviceGet(device, current_card); }

hipError_t hipSetDevice(int device) {
    return on_ordinal(device, [&] { current_card = device; });
}

hipError_t hipChooseDevice(int *device, const hipDeviceProp_t *) { return hipGetDevice(device); }

hipError_t hipDeviceReset() {
    return on_device([] {
        finish_collective_on(current_card);
        gfxisa::sanitizer::host_waits_for_card(current_card);
        free_all_allocations();
        this_card().peers = 0;
    });
}

hipError_t hipDeviceGetLimit(size_t *value, hipLimit_t limit) {
    return on_device([&] {
        require(limit == hipLimitStackSize, hipErrorUnsupportedLimit);
        out(value) = this_card().stack_bytes;
    });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
    return on_device([&] {
        require(limit == hipLimitStackSize, hipErrorUnsupportedLimit);
        require(value <= max_stack_bytes);
        this_card().stack_bytes = value;
    });
}

hipError_t hipGetDeviceFlags(unsigned *flags) {
    return on_device([&] { out(flags) = this_card().flags; });
}

hipError_t hipSetDeviceFlags(unsigned flags) {
    return on_device([&] { this_card().flags = flags; });
}

// Hints that AMD's cards ignore too.
hipError_t hipDeviceSetCacheConfig(hipFuncCache_t) { return hipInit(0); }
hipError_t hipDeviceSetSharedMemConfig(hipSharedMemConfig) { return hipInit(0); }
hipError_t hipFuncSetCacheConfig(const void *, hipFuncCache_t) { return hipInit(0); }
hipError_t hipFuncSetSharedMemConfig(const void *, hipSharedMemConfig) { return hipInit(0); }
