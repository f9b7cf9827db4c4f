// Races between streams.
#include "cases.h"

__global__ void produce(int *values, int step = 1) {
    values[global_id() * step] = global_id(); // here
}

__global__ void consume(const int *values, int *out) {
    out[global_id()] = values[global_id()] * 2; // here
}

inline cudaStream_t stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t made;
    cudaStreamCreateWithFlags(&made, flags);
    return made;
}

inline cudaEvent_t event_after(cudaStream_t work) {
    cudaEvent_t made;
    cudaEventCreate(&made);
    cudaEventRecord(made, work);
    return made;
}

CASE(no_event_between_streams, "stream-race") {
    int *values = zeros(), *out = fresh();
    cudaStream_t first = stream(), second = stream();
    produce<<<blocks, threads, 0, first>>>(values);
    if (!fault)
        cudaStreamWaitEvent(second, event_after(first), 0);
    consume<<<blocks, threads, 0, second>>>(values, out);
}

CASE(event_recorded_too_early, "stream-race") {
    int *values = zeros(), *out = fresh();
    cudaStream_t first = stream(), second = stream();
    cudaEvent_t early = event_after(first);
    produce<<<blocks, threads, 0, first>>>(values);
    cudaEventSynchronize(fault ? early : event_after(first));
    consume<<<blocks, threads, 0, second>>>(values, out);
}

// The null stream waits for a blocking stream, but not for a non-blocking one.
CASE(launch_on_the_null_stream, "stream-race") {
    int *values = zeros(), *out = fresh();
    produce<<<blocks, threads, 0, stream(fault ? cudaStreamNonBlocking : 0)>>>(values);
    consume<<<blocks, threads>>>(values, out);
}

CASE(copy_back_on_another_stream, "stream-race") {
    int *values = zeros(), *on_host;
    cudaMallocHost(&on_host, count * sizeof(int));
    cudaStream_t work = stream(), copies = stream();
    produce<<<blocks, threads, 0, work>>>(values);
    if (!fault)
        cudaStreamSynchronize(work);
    cudaMemcpyAsync(on_host, values, count * sizeof(int), cudaMemcpyDefault, copies);
}

CASE(buffer_refilled_while_read, "stream-race") {
    int *values = zeros(), *out = fresh(), *next = ramp();
    cudaStream_t work = stream(), copies = stream(), relay = stream();
    consume<<<blocks, threads, 0, work>>>(values, out);
    cudaStreamWaitEvent(relay, event_after(work), 0);
    if (!fault)
        cudaStreamWaitEvent(copies, event_after(relay), 0);
    cudaMemcpyAsync(values, next, count * sizeof(int), cudaMemcpyDefault, copies);
}

CASE(memset_on_the_null_stream, "stream-race") {
    int *values = ramp(), *out = fresh();
    cudaStream_t work = stream();
    cudaMemsetAsync(values, 0, count * sizeof(int), fault ? nullptr : work);
    consume<<<blocks, threads, 0, work>>>(values, out);
}

// The even and the odd elements may be written at once.
CASE(streams_write_one_column, "stream-race") {
    int *values = fresh(2 * count + 2);
    produce<<<blocks, threads, 0, stream()>>>(values, 2);
    produce<<<blocks, threads, 0, stream()>>>(values + (fault ? 2 : 1), 2);
}

CASE(freed_on_another_stream, "stream-race") {
    int *values;
    cudaStream_t work = stream(), other = stream();
    cudaMallocAsync(&values, count * sizeof(int), work);
    produce<<<blocks, threads, 0, work>>>(values);
    cudaFreeAsync(values, fault ? other : work);
}
