// The emulated device, which owns its settings, memory and streams.
#pragma once

#include "memory.h"
#include "settings.h"
#include "streams.h"

#include <atomic>
#include <shared_mutex>

namespace gfxhip {

inline constexpr int max_workgroup_size = 1024;

class Device {
public:
    // Read on first use: a library allocates its __managed__ variables before the program can choose a card.
    const Settings &settings();

    gfxisa::Memory memory;
    Heap heap;
    Handles<hipStream_t, Stream> streams;
    Handles<hipEvent_t, Event> events;
    // Kernels hold this shared. Whatever takes memory or code away from under them holds it alone.
    std::shared_mutex running_kernels;
    std::atomic<uint32_t> stack_bytes = 1024; // hipLimitStackSize, as AMD's runtime starts
    std::atomic<unsigned> flags = hipDeviceScheduleAuto;

private:
    std::once_flag reading;
    Settings chosen;
};

Device &current_device();
inline const Settings &settings() { return current_device().settings(); }

// Runs the body of an API function that names a device.
hipError_t on_ordinal(int ordinal, llvm::function_ref<void()> body);

} // namespace gfxhip
