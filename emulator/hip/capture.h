// Stream capture: work that is queued on a capturing stream joins a graph, and does not run.
#pragma once

#include "graphs.h"

#include <thread>

namespace gfxhip {

struct Capture {
    unsigned long long id;
    hipGraph_t graph;
    hipStream_t origin;
    hipStreamCaptureMode mode;
    std::thread::id thread = std::this_thread::get_id();
    // Each stream that takes part, with the nodes that its next work must follow.
    std::map<hipStream_t, std::vector<hipGraphNode_t>> tips;
    bool invalidated = false, ended = false;
};

// Runs `work` now, or adds it to the graph that `stream` is capturing.
void enqueue(hipStream_t stream, Work work);
// The work that an API call would have queued.
Work work_of(llvm::function_ref<hipError_t()> call);
// The graph that `stream` is capturing, if any.
std::shared_ptr<Graph> captured_graph(hipStream_t stream);

// These do the call's part in a capture. They give false if it has none.
bool capture_record(Event &event, hipStream_t stream);
bool capture_wait(hipStream_t stream, const Event &event);

// For a stream that is destroyed. A capture goes with its origin.
void leave_capture(hipStream_t stream);

// What a capture forbids. Each invalidates it, and throws HIP's error.
void forbid_in_any_capture(hipError_t code);
void forbid_unless_relaxed();
void forbid_waiting_for(hipStream_t stream);
void forbid_waiting_for(const Event &event);

} // namespace gfxhip
