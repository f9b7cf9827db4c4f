// Streams and events. Work runs when it is queued, so a stream has nothing to wait for but a collective.
#pragma once

#include "collectives.h"
#include "handles.h"

#include <chrono>
#include <gfxisa/sanitizer.h>

namespace gfxhip {

struct Stream {
    unsigned flags = 0;
    int priority = 0, card = 0;
};

struct Capture;

struct Event {
    unsigned flags = 0;
    int card = 0;
    std::optional<std::chrono::steady_clock::time_point> recorded = {};
    gfxisa::sanitizer::Moment moment = {};
    Collective collective = {}; // its card's latest, when it was recorded
    // If it was last recorded in a capture, it stands for these nodes.
    std::shared_ptr<Capture> capture = {};
    std::vector<hipGraphNode_t> tips = {};
};

// Null for the current card's null stream, and otherwise the stream's own handle.
hipStream_t canonical(hipStream_t stream);
int card_of(hipStream_t stream);
// The stream as the sanitizer knows it.
gfxisa::sanitizer::Stream timeline_of(hipStream_t stream);
// One that is no stream's, and waits for nothing by itself.
gfxisa::sanitizer::Stream new_timeline(int card);
// The host waits for all the stream's work.
void wait_for_stream(hipStream_t stream);
// A card's queues belong to the process that first used it. Faults in a child that was forked since.
void claim_queues();
// Runs the body of an API function that queues work on `stream`.
hipError_t on_stream(hipStream_t stream, llvm::function_ref<void()> body);

} // namespace gfxhip
