// The emulated cards, and what they share: one address space, and the tables of handles.
#pragma once

#include "memory.h"
#include "settings.h"
#include "streams.h"

#include <atomic>
#include <shared_mutex>

namespace gfxhip {

inline constexpr int max_workgroup_size = 1024;

struct Card {
    std::atomic<uint32_t> stack_bytes = 1024; // hipLimitStackSize, as AMD's runtime starts
    std::atomic<unsigned> flags = hipDeviceScheduleAuto;
    std::atomic<unsigned> peers = 0; // a bit for each card whose memory its kernels may touch
};

class Runtime {
public:
    // Read on first use: a library allocates its __managed__ variables before the program can choose a card.
    const Settings &settings();

    gfxisa::Memory memory;
    Heap heap;
    Handles<hipStream_t, Stream> streams;
    Handles<hipEvent_t, Event> events;
    // Kernels hold this shared. Whatever takes memory or code away from under them holds it alone.
    std::shared_mutex running_kernels;
    std::array<Card, most_cards> cards; // by ordinal

private:
    std::once_flag reading;
    Settings chosen;
};

Runtime &runtime();
inline const Settings &settings() { return runtime().settings(); }

inline thread_local int current_card = 0;
inline Card &this_card() { return runtime().cards[current_card]; }

void check_ordinal(int ordinal);
// Runs the body of an API function that names a device.
hipError_t on_ordinal(int ordinal, llvm::function_ref<void()> body);

} // namespace gfxhip
