#include "streams.h"

#include "device.h"

#include <algorithm>
#include <unistd.h>

namespace gfxhip {
namespace {

constexpr int least_priority = 1, greatest_priority = -1;

Stream stream_state(hipStream_t stream) {
    bool implicit = !stream || stream == hipStreamLegacy || stream == hipStreamPerThread;
    return implicit ? Stream{} : current_device().streams.get(stream);
}

} // namespace

void check_stream(hipStream_t stream) { stream_state(stream); }

gfxisa::sanitizer::Stream timeline_of(hipStream_t stream) {
    static std::atomic<uintptr_t> threads;
    thread_local uintptr_t of_thread = 16 * threads++ + 1; // a handle is a multiple of 16
    return stream == hipStreamPerThread ? of_thread
           : stream == hipStreamLegacy  ? 0
                                        : reinterpret_cast<uintptr_t>(stream);
}

void note_wait_for(hipStream_t stream) {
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
        check_stream(stream);
        body();
    });
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority) {
    return on_device([&] {
        require(stream && (flags == hipStreamDefault || flags == hipStreamNonBlocking));
        *stream = current_device().streams.create({flags, std::clamp(priority, greatest_priority, least_priority)});
        if (flags == hipStreamNonBlocking)
            gfxisa::sanitizer::make_non_blocking(timeline_of(*stream));
    });
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamCreate(hipStream_t *stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

hipError_t hipStreamDestroy(hipStream_t stream) {
    return on_device([&] {
        current_device().streams.destroy(stream);
        // AMD's runtime finishes the stream's work first.
        note_wait_for(stream);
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
    return on_stream(stream, [&] { out(device) = 0; });
}

hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id) {
    return on_stream(stream, [&] { out(id) = reinterpret_cast<uintptr_t>(stream); });
}

int hipGetStreamDeviceId(hipStream_t stream) {
    return on_stream(stream, [] {}) == hipSuccess ? 0 : -1;
}

hipError_t hipDeviceSynchronize() {
    return on_device([] {
        gfxisa::sanitizer::host_waits_for_all();
        throw_pending_fault();
    });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    return on_stream(stream, [&] {
        note_wait_for(stream);
        throw_pending_fault();
    });
}

hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
    return on_stream(stream, [&] {
        gfxisa::sanitizer::stream_waits(timeline_of(stream), current_device().events.get(event).moment);
    });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *data, unsigned flags) {
    return on_stream(stream, [&] {
        require(callback && flags == 0);
        callback(stream, api(throw_pending_fault), data);
    });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *data) {
    return on_stream(stream, [&] {
        require(function);
        function(data);
    });
}

// Graphs are not emulated, so no capture ever begins.
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
    return on_stream(stream, [&] { out(status) = hipStreamCaptureStatusNone; });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *) {
    return hipStreamIsCapturing(stream, status);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
    thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
    return api([&] { std::swap(out(mode), current); });
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    constexpr unsigned known = hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess |
                               hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem;
    return on_device([&] {
        require(!(flags & ~known));
        out(event) = current_device().events.create({flags, std::nullopt, nullptr});
    });
}

hipError_t hipEventCreate(hipEvent_t *event) { return hipEventCreateWithFlags(event, hipEventDefault); }

hipError_t hipEventDestroy(hipEvent_t event) {
    return on_device([&] { current_device().events.destroy(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    return on_stream(stream, [&] {
        current_device().events.set(event, {current_device().events.get(event).flags, std::chrono::steady_clock::now(),
                                            gfxisa::sanitizer::record(timeline_of(stream))});
    });
}

hipError_t hipEventRecordWithFlags(hipEvent_t event, hipStream_t stream, unsigned) {
    return hipEventRecord(event, stream);
}

hipError_t hipEventSynchronize(hipEvent_t event) {
    return on_device([&] {
        gfxisa::sanitizer::host_waits(current_device().events.get(event).moment);
        throw_pending_fault();
    });
}

hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
    return on_device([&] {
        Event first = current_device().events.get(start), last = current_device().events.get(stop);
        bool timed = !((first.flags | last.flags) & hipEventDisableTiming);
        require(timed && first.recorded && last.recorded, hipErrorInvalidHandle);
        out(milliseconds) = std::chrono::duration<float, std::milli>(*last.recorded - *first.recorded).count();
    });
}
