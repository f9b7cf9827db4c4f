#include "capture.h"

#include "device.h"

#include <algorithm>
#include <utility>

namespace gfxhip {
namespace {

struct Captures {
    std::recursive_mutex mutex;
    std::vector<std::shared_ptr<Capture>> open;
    unsigned long long last_id = 0;
};

Captures &captures() {
    static auto *all = new Captures;
    return *all;
}

thread_local hipStreamCaptureMode mode_of_thread = hipStreamCaptureModeGlobal;
thread_local Work *intercepted = nullptr;

// Hold the mutex while its result is used.
std::shared_ptr<Capture> capture_of(hipStream_t stream) {
    for (const auto &capture : captures().open)
        if (capture->tips.contains(canonical(stream)))
            return capture;
    return nullptr;
}

void forbid_where(hipError_t code, llvm::function_ref<bool(const Capture &)> applies) {
    std::lock_guard lock(captures().mutex);
    bool forbidden = false;
    for (const auto &capture : captures().open)
        if (applies(*capture))
            forbidden = capture->invalidated = true;
    require(!forbidden, code);
}

// The null stream would have to wait for a blocking stream's work, which is not running.
bool holds_up(const Capture &capture, hipStream_t stream) {
    return !canonical(stream) && std::ranges::any_of(capture.tips, [&](const auto &entry) {
        Stream state = runtime().streams.get(entry.first);
        return state.flags != hipStreamNonBlocking && state.card == card_of(stream);
    });
}

// The capture that work on `stream` would join.
std::shared_ptr<Capture> joined_by(hipStream_t stream) {
    forbid_where(hipErrorStreamCaptureImplicit, [&](auto &capture) { return holds_up(capture, stream); });
    std::shared_ptr<Capture> capture = capture_of(stream);
    require(!capture || !capture->invalidated, hipErrorStreamCaptureInvalidated);
    return capture;
}

void add_tips(std::vector<hipGraphNode_t> &tips, std::span<const hipGraphNode_t> more) {
    for (hipGraphNode_t node : more)
        if (std::ranges::find(tips, node) == tips.end())
            tips.push_back(node);
}

// Whether the origin's next work would follow that of every other stream.
bool is_joined(Capture &capture) {
    std::set<hipGraphNode_t> reached;
    for (std::vector<hipGraphNode_t> left = capture.tips[capture.origin]; !left.empty();) {
        hipGraphNode_t node = left.back();
        left.pop_back();
        if (reached.insert(node).second)
            add_tips(left, graphs().nodes.get(node)->dependencies);
    }
    return std::ranges::all_of(capture.tips, [&](const auto &entry) {
        return std::ranges::all_of(entry.second, [&](hipGraphNode_t node) { return reached.contains(node); });
    });
}

} // namespace

void enqueue(hipStream_t stream, Work work) {
    work.card = card_of(stream);
    if (intercepted) {
        *intercepted = std::move(work);
        return;
    }
    if (std::lock_guard lock(captures().mutex); auto capture = is_replaying() ? nullptr : joined_by(stream)) {
        auto &tips = capture->tips[canonical(stream)];
        tips = {add_node(capture->graph, tips, std::move(work))};
        return;
    }
    work.run_in_turn();
}

Work work_of(llvm::function_ref<hipError_t()> call) {
    Work work;
    Work *outer = std::exchange(intercepted, &work);
    hipError_t status = call();
    intercepted = outer;
    require(status == hipSuccess, status);
    return work;
}

std::shared_ptr<Graph> captured_graph(hipStream_t stream) {
    std::lock_guard lock(captures().mutex);
    std::shared_ptr<Capture> capture = joined_by(stream);
    return capture ? graphs().graphs.get(capture->graph) : nullptr;
}

bool capture_record(Event &event, hipStream_t stream) {
    std::lock_guard lock(captures().mutex);
    event.capture = is_replaying() ? nullptr : joined_by(stream);
    if (event.capture)
        event.tips = event.capture->tips[canonical(stream)];
    return bool(event.capture);
}

bool capture_wait(hipStream_t stream, const Event &event) {
    std::lock_guard lock(captures().mutex);
    std::shared_ptr<Capture> own = is_replaying() ? nullptr : joined_by(stream);
    if (!event.capture || event.capture->ended)
        return bool(own);
    bool is_null = !canonical(stream);
    forbid_where(is_null ? hipErrorStreamCaptureImplicit : hipErrorStreamCaptureMerge, [&](auto &capture) {
        return (is_null || (own && own != event.capture)) && (&capture == own.get() || &capture == event.capture.get());
    });
    add_tips(event.capture->tips[canonical(stream)], event.tips);
    return true;
}

void leave_capture(hipStream_t stream) {
    std::lock_guard lock(captures().mutex);
    if (std::shared_ptr<Capture> capture = capture_of(stream)) {
        capture->tips.erase(stream);
        if ((capture->ended = capture->origin == stream))
            std::erase(captures().open, capture);
    }
}

void forbid_in_any_capture(hipError_t code) {
    forbid_where(code, [](auto &) { return !is_replaying(); });
}

void forbid_unless_relaxed() {
    if (mode_of_thread == hipStreamCaptureModeRelaxed || is_replaying())
        return;
    forbid_where(hipErrorStreamCaptureUnsupported, [](const Capture &capture) {
        return capture.thread == std::this_thread::get_id()
                   ? capture.mode != hipStreamCaptureModeRelaxed
                   : capture.mode == hipStreamCaptureModeGlobal && mode_of_thread == hipStreamCaptureModeGlobal;
    });
}

void forbid_waiting_for(hipStream_t stream) {
    forbid_where(hipErrorStreamCaptureImplicit, [&](auto &capture) { return holds_up(capture, stream); });
    forbid_where(hipErrorStreamCaptureUnsupported,
                 [&](auto &capture) { return capture.tips.contains(canonical(stream)); });
    if (canonical(stream))
        forbid_unless_relaxed();
}

void forbid_waiting_for(const Event &event) {
    forbid_where(hipErrorCapturedEvent, [&](auto &capture) { return &capture == event.capture.get(); });
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    return on_stream(stream, [&] {
        require(static_cast<unsigned>(mode) <= hipStreamCaptureModeRelaxed);
        require(canonical(stream), hipErrorStreamCaptureUnsupported);
        std::lock_guard lock(captures().mutex);
        require(!capture_of(stream), hipErrorIllegalState);
        hipGraph_t graph = graphs().graphs.create(std::make_shared<Graph>());
        auto capture = std::make_shared<Capture>(++captures().last_id, graph, canonical(stream), mode);
        capture->tips[capture->origin] = {};
        captures().open.push_back(capture);
    });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
    return on_stream(stream, [&] {
        out(graph) = nullptr;
        std::unique_lock lock(captures().mutex);
        std::shared_ptr<Capture> capture = capture_of(stream);
        require(bool(capture), hipErrorIllegalState);
        require(capture->origin == canonical(stream), hipErrorStreamCaptureUnmatched);
        require(capture->mode == hipStreamCaptureModeRelaxed || capture->thread == std::this_thread::get_id(),
                hipErrorStreamCaptureWrongThread);
        capture->ended = true;
        std::erase(captures().open, capture);
        lock.unlock();
        if (capture->invalidated || !is_joined(*capture)) {
            destroy_graph(capture->graph);
            throw capture->invalidated ? hipErrorStreamCaptureInvalidated : hipErrorStreamCaptureUnjoined;
        }
        *graph = capture->graph;
    });
}

hipError_t hipStreamGetCaptureInfo_v2(hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *id,
                                      hipGraph_t *graph, const hipGraphNode_t **tips, size_t *tip_count) {
    return on_stream(stream, [&] {
        std::lock_guard lock(captures().mutex);
        for (const auto &capture : captures().open)
            require(!holds_up(*capture, stream), hipErrorStreamCaptureImplicit);
        std::shared_ptr<Capture> capture = is_replaying() ? nullptr : capture_of(stream);
        out(status) = !capture               ? hipStreamCaptureStatusNone
                      : capture->invalidated ? hipStreamCaptureStatusInvalidated
                                             : hipStreamCaptureStatusActive;
        if (!capture)
            return;
        if (id)
            *id = capture->id;
        if (graph)
            *graph = capture->graph;
        if (tips)
            *tips = capture->tips[canonical(stream)].data();
        if (tip_count)
            *tip_count = capture->tips[canonical(stream)].size();
    });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *id) {
    return hipStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
    return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipStreamUpdateCaptureDependencies(hipStream_t stream, hipGraphNode_t *nodes, size_t count, unsigned flags) {
    return on_stream(stream, [&] {
        std::lock_guard lock(captures().mutex);
        std::shared_ptr<Capture> capture = capture_of(stream);
        require(bool(capture), hipErrorIllegalState);
        require((nodes || count == 0) && flags <= hipStreamSetCaptureDependencies);
        std::vector<hipGraphNode_t> given(nodes, nodes + count), &tips = capture->tips[canonical(stream)];
        for (hipGraphNode_t node : given)
            require(graphs().nodes.get(node)->graph == capture->graph);
        if (flags == hipStreamSetCaptureDependencies)
            tips.clear();
        add_tips(tips, given);
    });
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
    return api([&] { std::swap(out(mode), mode_of_thread); });
}
