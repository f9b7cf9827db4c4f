// What only AMD's runtime offers, and how faults arrive through it. The first argument names a case.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <atomic>
#include <cassert>
#include <cstdio>
#include <string_view>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#define EXPECT(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(9)))
#define OK(call) EXPECT((call) == hipSuccess)

__global__ void add(int *data, int amount) { atomicAdd(data + threadIdx.x, amount); }
__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void say(int number) { printf("lane %d says %d\n", int(threadIdx.x), number); }
__global__ void insist(int number) { assert(number > 0); }
__global__ void allocate(int **place) { *(*place = static_cast<int *>(malloc(64))) = 7; }
__global__ void release(int **place, int *out) { *out = **place, free(*place); }
__global__ void meet(int *data) {
    atomicAdd(data, 1);
    cooperative_groups::this_grid().sync();
    atomicAdd(data + 1, *data);
}

int *zeros(size_t size) {
    int *data;
    OK(hipMalloc(&data, size * sizeof(int)));
    OK(hipMemset(data, 0, size * sizeof(int)));
    return data;
}

int fetch(const int *device) {
    int value;
    OK(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

hipStream_t new_stream() {
    hipStream_t stream;
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

// Two branches, after a memset.
void graphs() {
    hipStream_t trunk = new_stream(), branch = new_stream();
    hipEvent_t fork, join;
    hipGraph_t graph;
    hipGraphExec_t ready;
    int *data = zeros(1000), *total = zeros(1);
    OK(hipEventCreate(&fork));
    OK(hipEventCreate(&join));
    OK(hipStreamBeginCapture(trunk, hipStreamCaptureModeGlobal));
    OK(hipMemsetAsync(data, 1, 999 * sizeof(int), trunk));
    OK(hipEventRecord(fork, trunk));
    OK(hipStreamWaitEvent(branch, fork));
    add<<<1, 64, 0, trunk>>>(data, 2);
    count<<<3, 5, 0, branch>>>(total);
    OK(hipEventRecord(join, branch));
    OK(hipStreamWaitEvent(trunk, join));
    OK(hipStreamEndCapture(trunk, &graph));
    EXPECT(fetch(total) == 0);
    OK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
    for (int replay = 0; replay < 3; ++replay)
        OK(hipGraphLaunch(ready, trunk));
    OK(hipStreamSynchronize(trunk));
    EXPECT(fetch(total) == 45 && fetch(data) == 0x01010103 && fetch(data + 998) == 0x01010101 && fetch(data + 999) == 0);
}

void pools() {
    hipStream_t stream = new_stream();
    for (size_t size : {256, 40 << 20, 256}) {
        int *data;
        OK(hipMallocAsync(&data, size, stream));
        int *last = data + size / sizeof(int) - 64;
        OK(hipMemsetAsync(last, 0, 256, stream));
        add<<<1, 64, 0, stream>>>(last, 3);
        OK(hipStreamSynchronize(stream));
        EXPECT(fetch(last + 63) == 3);
        OK(hipFreeAsync(data, stream));
    }
    OK(hipStreamSynchronize(stream));
}

// Small copies go through HIP's staging buffers, and large ones are pinned for a copy engine.
void copies() {
    for (size_t size : {100, 100'003, 9'000'001}) {
        std::vector<int> sent(size + 1), back(size + 1);
        for (size_t index = 1; index <= size; ++index)
            sent[index] = index;
        int *data;
        OK(hipMalloc(&data, size * sizeof(int)));
        OK(hipMemcpy(data, &sent[1], size * sizeof(int), hipMemcpyHostToDevice));
        OK(hipMemcpy(&back[1], data, size * sizeof(int), hipMemcpyDeviceToHost));
        EXPECT(sent == back);
        OK(hipFree(data));
    }
    int *rows = zeros(256 * 300), *pinned;
    OK(hipHostMalloc(&pinned, 200 * 300 * sizeof(int)));
    for (int index = 0; index < 200 * 300; ++index)
        pinned[index] = index;
    OK(hipMemcpy2D(rows, 1024, pinned, 800, 800, 300, hipMemcpyHostToDevice));
    EXPECT(fetch(rows + 256 * 299 + 199) == 200 * 300 - 1 && fetch(rows + 200) == 0);
}

void managed() {
    int *data, location = -5;
    OK(hipMallocManaged(&data, 1 << 16));
    data[0] = 4;
    OK(hipMemAdvise(data, 1 << 16, hipMemAdviseSetPreferredLocation, 0));
    OK(hipMemPrefetchAsync(data, 1 << 16, 0));
    add<<<1, 1>>>(data, 1);
    OK(hipDeviceSynchronize());
    OK(hipMemRangeGetAttribute(&location, 4, hipMemRangeAttributePreferredLocation, data, 1 << 16));
    EXPECT(data[0] == 5 && location == 0);
    OK(hipFree(data));
}

// A stream that waits for the host holds up neither the host nor a copy that depends on it.
void waits() {
    static std::atomic<bool> released;
    hipStream_t first = new_stream(), second = new_stream();
    hipEvent_t added;
    int *data = zeros(1 << 18), *result, *flag;
    OK(hipHostMalloc(&result, 1 << 20));
    OK(hipHostMalloc(&flag, 4));
    OK(hipEventCreate(&added));
    *result = *flag = 0;
    OK(hipLaunchHostFunc(first, [](void *) { while (!released) usleep(100); }, nullptr));
    add<<<1, 1, 0, first>>>(data, 6);
    OK(hipEventRecord(added, first));
    OK(hipStreamWaitEvent(second, added));
    OK(hipMemcpyAsync(result, data, 1 << 20, hipMemcpyDeviceToHost, second));
    EXPECT(hipStreamQuery(second) == hipErrorNotReady && *result == 0);
    released = true;
    OK(hipStreamSynchronize(second));
    EXPECT(*result == 6);

    OK(hipStreamWaitValue32(first, flag, 1, hipStreamWaitValueEq));
    add<<<1, 1, 0, first>>>(result, 1);
    EXPECT(*result == 6);
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
    OK(hipStreamSynchronize(first));
    EXPECT(*result == 7);
}

void grids() {
    int *total = zeros(2);
    count<<<dim3(1, 70'000), 1>>>(total);
    OK(hipGetLastError());
    EXPECT(fetch(total) == 70'000);
}

void partial() {
    int *total = zeros(1);
    hipFunction_t function;
    void *arguments[] = {&total};
    OK(hipGetFuncBySymbol(&function, reinterpret_cast<void *>(count)));
    OK(hipExtModuleLaunchKernel(function, 100, 3, 1, 64, 2, 1, 0, nullptr, arguments, nullptr));
    EXPECT(fetch(total) == 300);
}

void cooperative() {
    int *data = zeros(2);
    void *arguments[] = {&data};
    OK(hipLaunchCooperativeKernel(reinterpret_cast<void *>(meet), 5, 128, arguments, 0, nullptr));
    EXPECT(fetch(data + 1) == 640 * 640);
}

void heap() {
    int *out = zeros(1), **place = reinterpret_cast<int **>(zeros(2));
    allocate<<<1, 1>>>(place);
    release<<<1, 1>>>(place, out);
    EXPECT(fetch(out) == 7);
}

void print() {
    say<<<1, 2>>>(42);
    OK(hipDeviceSynchronize());
}

// These print what the fault gives, and then what a later call does.
void outcome() {
    void *more;
    std::printf("%s", hipGetErrorName(hipDeviceSynchronize()));
    (void)hipGetLastError();
    std::printf(" %s\n", hipGetErrorName(hipMalloc(&more, 4)));
}

void overrun() { add<<<1, 64>>>(zeros(63), 1), outcome(); }
void fits() { add<<<1, 64>>>(zeros(64), 1), outcome(); }
void failed_assert() { insist<<<1, 1>>>(0), outcome(); }

__global__ void pass_on(int *values) {
    __shared__ int fixed[64];
    fixed[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = fixed[63 - threadIdx.x];
}

// Each part of its LDS is within the limit, and their sum is not.
void over_lds() { pass_on<<<1, 64, 65536>>>(zeros(64)), outcome(); }

void lacking() {
    hipIpcMemHandle_t handle;
    EXPECT(hipIpcGetMemHandle(&handle, zeros(1)) != hipSuccess);
}

void forked() {
    int *total = zeros(1), status;
    count<<<1, 1>>>(total);
    OK(hipDeviceSynchronize());
    if (fork() == 0) {
        count<<<1, 1>>>(total);
        _exit(hipGetLastError() == hipSuccess);
    }
    EXPECT(wait(&status) > 0 && status == 0 && fetch(total) == 1);
}

int main(int, char **arguments) {
#define CASE(name)                                                                                                     \
    if (std::string_view(arguments[1]) == #name)                                                                       \
    return name(), 0
    CASE(graphs);
    CASE(pools);
    CASE(copies);
    CASE(managed);
    CASE(waits);
    CASE(grids);
    CASE(partial);
    CASE(cooperative);
    CASE(heap);
    CASE(print);
    CASE(overrun);
    CASE(fits);
    CASE(failed_assert);
    CASE(lacking);
    CASE(over_lds);
    CASE(forked);
    return 8;
}
