#include "streams.h"

#include "capture.h"
#include "device.h"

#include <algorithm>
#include <unistd.h>
#include <utility>

namespace gfxhip {
namespace {

constexpr int least_priority = 1, greatest_priority = -1;

thread_local bool zero_is_per_thread = false;

Stream stream_state(hipStream_t stream) {
    stream = canonical(stream);
    return stream ? runtime().streams.get(stream) : Stream{.card = current_card};
}

hipStream_t create_stream(unsigned flags, int priority) {
    hipStream_t stream = runtime().streams.create({flags, priority, current_card});
    gfxisa::sanitizer::place(reinterpret_cast<uintptr_t>(stream), current_card);
    if (flags == hipStreamNonBlocking)
        gfxisa::sanitizer::make_non_blocking(reinterpret_cast<uintptr_t>(stream));
    return stream;
}

} // namespace

// For per_thread.cpp, which cannot include HIP's header.
int with_per_thread_default(int (*call)(void *), void *data) {
    bool outer = std::exchange(zero_is_per_thread, true);
    int status = call(data);
    zero_is_per_thread = outer;
    return status;
}

hipStream_t canonical(hipStream_t stream) {
    thread_local std::array<hipStream_t, most_cards> of_thread{};
    if (stream != hipStreamPerThread && (stream || !zero_is_per_thread))
        return stream == hipStreamLegacy ? nullptr : stream;
    hipStream_t &own = of_thread[current_card];
    return own ? own : own = create_stream(hipStreamDefault, 0);
}

int card_of(hipStream_t stream) { return stream_state(stream).card; }

gfxisa::sanitizer::Stream timeline_of(hipStream_t stream) {
    if (replayed_on)
        return *replayed_on;
    stream = canonical(stream);
    return stream ? reinterpret_cast<uintptr_t>(stream) : current_card;
}

gfxisa::sanitizer::Stream new_timeline(int card) {
    static std::atomic<uintptr_t> made;
    gfxisa::sanitizer::Stream timeline = 16 * ++made + 1; // a handle is a multiple of 16
    gfxisa::sanitizer::place(timeline, card);
    gfxisa::sanitizer::make_non_blocking(timeline);
    return timeline;
}

void wait_for_stream(hipStream_t stream) {
    if (any_collective_is_running())
        finish_collective_on(is_replaying() ? current_card : card_of(stream));
    gfxisa::sanitizer::host_waits(gfxisa::sanitizer::record(timeline_of(stream)));
}

void claim_queues() {
    static const pid_t owner = getpid();
    if (getpid() != owner)
        fault({bad_launch.name, hipErrorNotInitialized},
              "this process was forked after its parent had used the GPU, and on a card it would have no queues. "
              "Start it with exec(), or with Python's \"spawn\" method");
}

hipError_t on_stream(hipStream_t stream, llvm::function_ref<void()> body) {
    return on_device([&] {
        stream_state(stream);
        body();
    });
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority) {
    return on_device([&] {
        require(stream && (flags == hipStreamDefault || flags == hipStreamNonBlocking));
        *stream = create_stream(flags, std::clamp(priority, greatest_priority, least_priority));
    });
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamCreate(hipStream_t *stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

hipError_t hipStreamDestroy(hipStream_t stream) {
    return on_device([&] {
        runtime().streams.get(stream);
        leave_capture(stream);
        // AMD's runtime finishes the stream's work first.
        wait_for_stream(stream);
        runtime().streams.destroy(stream);
        gfxisa::sanitizer::destroy(timeline_of(stream));
    });
}

hipError_t hipDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return on_device([&] {
        if (least)
            *least = least_priority;
        if (greatest)
            *greatest = greatest_priority;
    });
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned *flags) {
    return on_device([&] { out(flags) = stream_state(stream).flags; });
}

hipError_t hipStreamGetPriority(hipStream_t stream, int *priority) {
    return on_device([&] { out(priority) = stream_state(stream).priority; });
}

hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t *device) {
    return on_stream(stream, [&] { out(device) = card_of(stream); });
}

hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id) {
    return on_stream(stream, [&] { out(id) = reinterpret_cast<uintptr_t>(stream); });
}

int hipGetStreamDeviceId(hipStream_t stream) {
    return on_stream(stream, [] {}) == hipSuccess ? card_of(stream) : -1;
}

hipError_t hipDeviceSynchronize() {
    return on_device([] {
        forbid_in_any_capture(hipErrorStreamCaptureUnsupported);
        finish_collective_on(current_card);
        gfxisa::sanitizer::host_waits_for_card(current_card);
        throw_pending_fault();
    });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    return on_stream(stream, [&] {
        forbid_waiting_for(stream);
        wait_for_stream(stream);
        throw_pending_fault();
    });
}

hipError_t hipStreamQuery(hipStream_t stream) {
    bool busy = false;
    hipError_t status = on_stream(stream, [&] { busy = is_running(collective_on(card_of(stream))); });
    return status != hipSuccess ? status : busy ? hipErrorNotReady : hipStreamSynchronize(stream);
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *data, unsigned flags) {
    return on_stream(stream, [&] {
        require(callback && flags == 0);
        require(!captured_graph(stream), hipErrorStreamCaptureUnsupported);
        wait_for_stream(stream); // the callback may tell the host to go on
        callback(stream, api(throw_pending_fault), data);
    });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *data) {
    return on_stream(stream, [&] {
        require(function);
        enqueue(stream, {hipGraphNodeTypeHost, [=] {
                             wait_for_stream(stream); // the function may tell the host to go on
                             function(data);
                         }});
    });
}
