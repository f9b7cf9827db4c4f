// Several cards, and graphs. The first argument names a case.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#define EXPECT(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(9)))
#define GIVES(code, call) EXPECT((call) == (code) && hipGetLastError() == (code) && hipGetLastError() == hipSuccess)
#define OK(call) EXPECT((call) == hipSuccess)

// As older headers declared it.
hipError_t mangled_launch(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, size_t, hipStream_t,
                          void **, void **, hipEvent_t, hipEvent_t, unsigned) asm(
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j");
extern "C" hipError_t hipLaunchKernel_spt(const void *, dim3, dim3, void **, size_t, hipStream_t);

__device__ int counter = 5;
__global__ void count() { ++counter; }
__global__ void add(int *value, int amount) { *value += amount; }
__global__ void twice(int *value) { *value *= 2; }

int *zero_on(int card) {
    int *value, previous;
    OK(hipGetDevice(&previous));
    OK(hipSetDevice(card));
    OK(hipMalloc(&value, sizeof(int)));
    OK(hipMemset(value, 0, sizeof(int)));
    OK(hipDeviceSynchronize());
    OK(hipSetDevice(previous));
    return value;
}

int fetch(const int *device) {
    int value;
    OK(hipDeviceSynchronize());
    OK(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

hipStream_t new_stream(unsigned flags = hipStreamNonBlocking) {
    hipStream_t stream;
    OK(hipStreamCreateWithFlags(&stream, flags));
    return stream;
}

void follow(hipStream_t later, hipStream_t earlier) {
    hipEvent_t event;
    OK(hipEventCreate(&event));
    OK(hipEventRecord(event, earlier));
    OK(hipStreamWaitEvent(later, event, 0));
}

void visible(std::string_view) {
    int count = 0;
    (void)hipGetDeviceCount(&count);
    for (int card = 0; card < count; ++card) {
        hipUUID uuid;
        OK(hipDeviceGetUuid(&uuid, card));
        std::printf("GPU-%.16s\n", uuid.bytes);
    }
}

void separate(std::string_view) {
    size_t free_before, free_after, total;
    OK(hipMemGetInfo(&free_before, &total));
    int *theirs = zero_on(1), value;
    OK(hipMemGetInfo(&free_after, &total));
    hipPointerAttribute_t attributes;
    OK(hipPointerGetAttributes(&attributes, theirs));
    EXPECT(free_after == free_before && attributes.device == 1);
    GIVES(hipErrorInvalidDevice, hipSetDevice(2));

    count<<<1, 1>>>();
    OK(hipMemcpyFromSymbol(&value, counter, sizeof value));
    EXPECT(value == 6);
    hipEvent_t event;
    OK(hipEventCreate(&event));
    OK(hipSetDevice(1));
    OK(hipMemcpyFromSymbol(&value, counter, sizeof value));
    EXPECT(value == 5 && hipGetStreamDeviceId(new_stream()) == 1);
    GIVES(hipErrorInvalidHandle, hipEventRecord(event, nullptr));
    std::thread([&] { OK(hipGetDevice(&value)); }).join();
    EXPECT(value == 0);

    OK(hipSetDevice(0));
    OK(hipDeviceReset());
    EXPECT(fetch(theirs) == 0);
}

void peers(std::string_view) {
    int *ours = zero_on(0), *theirs = zero_on(1), *managed, can;
    OK(hipDeviceCanAccessPeer(&can, 0, 1));
    EXPECT(can == 1);
    add<<<1, 1>>>(ours, 3);
    OK(hipMemcpyPeer(theirs, 1, ours, 0, sizeof(int)));
    GIVES(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(1));
    GIVES(hipErrorInvalidDevice, hipDeviceEnablePeerAccess(0, 0));
    OK(hipDeviceEnablePeerAccess(1, 0));
    GIVES(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess(1, 0));
    twice<<<1, 1>>>(theirs);
    EXPECT(fetch(theirs) == 6);
    OK(hipMallocManaged(&managed, sizeof(int)));
    *managed = 4;
    OK(hipSetDevice(1));
    twice<<<1, 1>>>(managed);
    EXPECT(fetch(managed) == 8);
}

void trespass(std::string_view how) {
    int *target = zero_on(1);
    hipStream_t stream = nullptr;
    OK(hipSetDevice(1));
    if (how == "wrong_way")
        OK(hipDeviceEnablePeerAccess(0, 0));
    if (how == "variable")
        OK(hipGetSymbolAddress(reinterpret_cast<void **>(&target), counter));
    if (how == "pool")
        OK(hipMallocAsync(&target, sizeof(int), nullptr));
    if (how == "stream")
        stream = new_stream();
    OK(hipSetDevice(how == "guarded"));
    if (how == "disabled" || how == "pool")
        OK(hipDeviceEnablePeerAccess(1, 0));
    if (how == "disabled")
        OK(hipDeviceDisablePeerAccess(1));
    twice<<<1, 1, 0, stream>>>(target);
}

// Card 0 writes what card 1 then updates.
void order(std::string_view how) {
    int *value = zero_on(1);
    hipEvent_t written;
    OK(hipDeviceEnablePeerAccess(1, 0));
    OK(hipEventCreate(&written));
    add<<<1, 1>>>(value, 1);
    OK(hipEventRecord(written, nullptr));
    if (how == "right_card")
        OK(hipDeviceSynchronize());
    OK(hipSetDevice(1));
    if (how == "wrong_card")
        OK(hipDeviceSynchronize());
    if (how == "event")
        OK(hipStreamWaitEvent(nullptr, written, 0));
    twice<<<1, 1>>>(value);
}

hipGraphExec_t end_capture(hipStream_t stream) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    OK(hipGraphDestroy(graph));
    return executable;
}

void replay(std::string_view how) {
    int *value = zero_on(0), *scratch, calls = 0;
    hipStream_t stream = new_stream(), side = new_stream();
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    OK(hipMallocAsync(&scratch, sizeof(int), stream));
    OK(hipMemcpyAsync(scratch, value, sizeof(int), hipMemcpyDeviceToDevice, stream));
    follow(side, stream);
    add<<<1, 1, 0, side>>>(scratch, 1);
    if (how != "racing")
        follow(stream, side);
    twice<<<1, 1, 0, stream>>>(scratch);
    follow(stream, side);
    OK(hipMemcpyAsync(value, scratch, sizeof(int), hipMemcpyDeviceToDevice, stream));
    OK(hipFreeAsync(scratch, stream));
    OK(hipLaunchHostFunc(stream, [](void *data) { ++*static_cast<int *>(data); }, &calls));
    hipGraphExec_t executable = end_capture(stream);
    EXPECT(fetch(value) == 0 && calls == 0);
    for (int turn = 0; turn < 3; ++turn)
        OK(hipGraphLaunch(executable, nullptr));
    EXPECT(fetch(value) == 14 && calls == 3);
    OK(hipGraphExecDestroy(executable));
}

void by_hand(std::string_view) {
    int *value = zero_on(0), amount = 3;
    hipGraph_t inner, outer;
    hipGraphNode_t adding, filling, child;
    hipGraphExec_t executable;
    void *arguments[] = {&value, &amount};
    hipKernelNodeParams call{dim3(1), nullptr, reinterpret_cast<void *>(add), dim3(1), arguments, 0};
    hipMemsetParams fill{value, 4, 1, 0, 10, 1};
    OK(hipGraphCreate(&inner, 0));
    OK(hipGraphAddMemsetNode(&filling, inner, nullptr, 0, &fill));
    OK(hipGraphCreate(&outer, 0));
    OK(hipGraphAddKernelNode(&adding, outer, nullptr, 0, &call));
    OK(hipGraphAddChildGraphNode(&child, outer, nullptr, 0, inner));
    OK(hipGraphAddDependencies(outer, &child, &adding, 1));
    OK(hipGraphInstantiateWithFlags(&executable, outer, 0));
    amount = 7;
    OK(hipGraphLaunch(executable, nullptr));
    EXPECT(fetch(value) == 13);
    OK(hipGraphExecKernelNodeSetParams(executable, adding, &call));
    OK(hipGraphLaunch(executable, nullptr));
    EXPECT(fetch(value) == 17);
    OK(hipGraphAddDependencies(outer, &adding, &child, 1));
    GIVES(hipErrorInvalidValue, hipGraphInstantiateWithFlags(&executable, outer, 0));

    OK(hipStreamBeginCapture(hipStreamPerThread, hipStreamCaptureModeGlobal));
    OK(hipLaunchKernel_spt(call.func, 1, 1, arguments, 0, nullptr));
    executable = end_capture(hipStreamPerThread);
    EXPECT(fetch(value) == 17);
    OK(hipGraphLaunch(executable, nullptr));
    hipFunction_t function;
    OK(hipGetFuncBySymbol(&function, call.func));
    OK(mangled_launch(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr, nullptr, nullptr, 0));
    EXPECT(fetch(value) == 31);
}

void forbidden(std::string_view) {
    int *value = zero_on(0), host, *more;
    hipStream_t stream = new_stream(hipStreamDefault), side = new_stream();
    hipEvent_t event;
    hipGraph_t graph;
    OK(hipEventCreate(&event));
#define SPOILS(code, call)                                                                                             \
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));                                                     \
    GIVES(code, call);                                                                                                 \
    GIVES(hipErrorStreamCaptureInvalidated, hipMemsetAsync(value, 1, 4, stream));                                      \
    GIVES(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(stream, &graph))
    SPOILS(hipErrorStreamCaptureUnsupported, hipStreamSynchronize(stream));
    SPOILS(hipErrorStreamCaptureUnsupported, hipDeviceSynchronize());
    SPOILS(hipErrorStreamCaptureUnsupported, hipMalloc(&more, 4));
    SPOILS(hipErrorStreamCaptureUnsupported, hipFree(value));
    SPOILS(hipErrorStreamCaptureImplicit, hipMemcpy(&host, value, 4, hipMemcpyDeviceToHost));
    SPOILS(hipErrorStreamCaptureImplicit, hipMemsetAsync(value, 1, 4, nullptr));
    SPOILS(hipErrorCapturedEvent, (OK(hipEventRecord(event, stream)), hipEventQuery(event)));
    GIVES(hipErrorStreamCaptureUnsupported, hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal));
    GIVES(hipErrorIllegalState, hipStreamEndCapture(stream, &graph));

    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    OK(hipMalloc(&more, 4));
    follow(side, stream);
    twice<<<1, 1, 0, side>>>(value);
    GIVES(hipErrorStreamCaptureUnmatched, hipStreamEndCapture(side, &graph));
    GIVES(hipErrorStreamCaptureUnjoined, hipStreamEndCapture(stream, &graph));
    EXPECT(fetch(value) == 0);
}

void volumes(std::string_view) {
    hipMemcpy3DParms box{};
    char host[2][2][3];
    OK(hipMalloc3D(&box.srcPtr, {5, 4, 3}));
    OK(hipMemset3D(box.srcPtr, 1, {5, 4, 3}));
    OK(hipMemset3D(box.srcPtr, 2, {2, 2, 2}));
    box.srcPos = {1, 1, 1}, box.extent = {3, 2, 2}, box.dstPtr = {host, 3, 3, 2}, box.kind = hipMemcpyDeviceToHost;
    OK(hipMemcpy3D(&box));
    EXPECT(std::string_view(host[0][0], 12) == "\2\1\1\1\1\1\1\1\1\1\1\1");
}

void user_objects(std::string_view) {
    int destroyed = 0;
    hipUserObject_t object;
    hipGraph_t graph;
    OK(hipGraphCreate(&graph, 0));
    auto destroy = [](void *data) { ++*static_cast<int *>(data); };
    OK(hipUserObjectCreate(&object, &destroyed, destroy, 1, hipUserObjectNoDestructorSync));
    OK(hipUserObjectRetain(object, 1));
    OK(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
    OK(hipGraphRetainUserObject(graph, object, 1, 0));
    OK(hipUserObjectRelease(object, 1));
    OK(hipGraphReleaseUserObject(graph, object, 1));
    EXPECT(destroyed == 0);
    OK(hipGraphDestroy(graph));
    EXPECT(destroyed == 1);
}

// Only `add` ever runs.
void one_of_two_graphs(std::string_view) {
    int *value = zero_on(0);
    hipStream_t stream = new_stream();
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    twice<<<1, 1, 0, stream>>>(value);
    end_capture(stream);
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    add<<<1, 1, 0, stream>>>(value, 1);
    hipGraphExec_t executable = end_capture(stream);
    OK(hipGraphLaunch(executable, stream));
    OK(hipGraphLaunch(executable, stream));
    EXPECT(fetch(value) == 2);
}

int main(int count, char **arguments) {
#define CASE(name)                                                                                                     \
    if (std::string_view(arguments[1]) == #name)                                                                       \
    return name(count > 2 ? arguments[2] : ""), 0
    CASE(visible);
    CASE(separate);
    CASE(peers);
    CASE(trespass);
    CASE(order);
    CASE(replay);
    CASE(by_hand);
    CASE(forbidden);
    CASE(volumes);
    CASE(user_objects);
    CASE(one_of_two_graphs);
    return 8;
}
