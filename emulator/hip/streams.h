// Streams and events. Work runs when it is queued, so whatever a stream could wait for is already done.
#pragma once

#include "handles.h"

#include <chrono>

namespace gfxhip {

struct Stream {
    unsigned flags = 0;
    int priority = 0;
};

struct Event {
    unsigned flags = 0;
    std::optional<std::chrono::steady_clock::time_point> recorded;
};

void check_stream(hipStream_t stream);
// Runs the body of an API function that queues work on `stream`.
hipError_t on_stream(hipStream_t stream, llvm::function_ref<void()> body);

} // namespace gfxhip
