#include "capture.h"
#include "device.h"

namespace gfxhip {
namespace {

void record_event(hipEvent_t handle, hipStream_t stream) {
    Event event = runtime().events.get(handle);
    if (!capture_record(event, stream)) {
        event.recorded = std::chrono::steady_clock::now();
        event.moment = gfxisa::sanitizer::record(timeline_of(stream));
        event.collective = collective_on(event.card);
    }
    runtime().events.set(handle, event);
}

void wait_for_event(hipStream_t stream, hipEvent_t handle) {
    Event event = runtime().events.get(handle);
    if (capture_wait(stream, event))
        return;
    // On the event's own card, the stream's next work waits in any case.
    if (is_running(event.collective) && event.card != (is_replaying() ? current_card : card_of(stream)))
        finish(event.collective);
    gfxisa::sanitizer::stream_waits(timeline_of(stream), event.moment);
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    constexpr unsigned known = hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess |
                               hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem;
    return on_device([&] {
        require(!(flags & ~known));
        out(event) = runtime().events.create({flags, current_card});
    });
}

hipError_t hipEventCreate(hipEvent_t *event) { return hipEventCreateWithFlags(event, hipEventDefault); }

hipError_t hipEventDestroy(hipEvent_t event) {
    return on_device([&] { runtime().events.destroy(event); });
}

// An external record or wait is a node of a graph. Any other only makes edges.
hipError_t hipEventRecordWithFlags(hipEvent_t event, hipStream_t stream, unsigned flags) {
    return on_stream(stream, [&] {
        require(runtime().events.get(event).card == card_of(stream), hipErrorInvalidHandle);
        auto record = [=] { record_event(event, stream); };
        flags == hipEventRecordExternal ? enqueue(stream, {hipGraphNodeTypeEventRecord, record}) : record();
    });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { return hipEventRecordWithFlags(event, stream, 0); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    return on_stream(stream, [&] {
        auto wait = [=] { wait_for_event(stream, event); };
        flags == hipEventWaitExternal ? enqueue(stream, {hipGraphNodeTypeWaitEvent, wait}) : wait();
    });
}

hipError_t hipEventSynchronize(hipEvent_t handle) {
    return on_device([&] {
        Event event = runtime().events.get(handle);
        forbid_waiting_for(event);
        finish(event.collective);
        gfxisa::sanitizer::host_waits(event.moment);
        throw_pending_fault();
    });
}

hipError_t hipEventQuery(hipEvent_t event) {
    bool busy = false;
    hipError_t status = on_device([&] { busy = is_running(runtime().events.get(event).collective); });
    return status != hipSuccess ? status : busy ? hipErrorNotReady : hipEventSynchronize(event);
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
    return on_device([&] {
        Event first = runtime().events.get(start), last = runtime().events.get(stop);
        bool timed = !((first.flags | last.flags) & hipEventDisableTiming);
        require(timed && first.recorded && last.recorded && first.card == last.card, hipErrorInvalidHandle);
        for (const Event &ended : {first, last}) { // a card has a time only for an event that it has reached
            finish(ended.collective);
            gfxisa::sanitizer::host_waits(ended.moment);
        }
        out(milliseconds) = std::chrono::duration<float, std::milli>(*last.recorded - *first.recorded).count();
    });
}
