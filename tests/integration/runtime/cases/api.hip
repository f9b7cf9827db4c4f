// HIP's host API. The first argument names a case; the cases in `faults` ignore every error, as careless code does.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>

#define EXPECT(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(9)))
#define GIVES(code, call) EXPECT((call) == (code) && hipGetLastError() == (code) && hipGetLastError() == hipSuccess)
#define OK(call) EXPECT((call) == hipSuccess)
// The cases also run on AMD's runtime, under LD_AUDIT, but for these: ours is stricter or more exact on purpose.
#define OURS(check) (std::getenv("LD_AUDIT") ? void() : check)

struct Padded {
    char small;
    double large;
};

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int total;
__managed__ int shared_count = 40;

__global__ void __launch_bounds__(128) number(int *out, int step) { out[threadIdx.x] = threadIdx.x * step; }
__global__ void mixed(char a, Padded b, short c, double *out) { *out = a + b.small + b.large + c; }
__global__ void add_to_byte(unsigned char *byte) { __atomic_fetch_add(byte, 1, __ATOMIC_RELAXED); }
__global__ void add_up() { atomicAdd(&total, table[threadIdx.x]), atomicAdd(&shared_count, 1); }
__global__ void reverse(int *data) {
    __shared__ int fixed[64];
    extern __shared__ int sized[];
    fixed[threadIdx.x] = sized[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = fixed[63 - threadIdx.x] + sized[63 - threadIdx.x];
}

int *ints(size_t count) {
    int *data;
    OK(hipMalloc(&data, count * sizeof(int)));
    return data;
}

template <class T> T fetch(const T *device) {
    T value;
    OK(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

void describe(char **) {
    hipDeviceProp_t device;
    int count = -1, lds;
    if (hipGetDeviceCount(&count) == hipErrorNoDevice) {
        std::printf("%d devices\n", count);
        return;
    }
    OK(hipGetDeviceProperties(&device, 0));
    OK(hipDeviceGetAttribute(&lds, hipDeviceAttributeMaxSharedMemoryPerBlock, 0));
    std::printf("%s|%s|%d|%d\n", device.name, device.gcnArchName, device.warpSize, lds);
}

void attributes(char **) {
    for (int attribute = 0; attribute < hipDeviceAttributeAmdSpecificEnd; ++attribute)
        if (int value[4]; !hipDeviceGetAttribute(value, hipDeviceAttribute_t(attribute), 0))
            std::printf("%d\n", attribute);
}

void errors(char **) {
    GIVES(hipErrorInvalidDevice, hipSetDevice(1));
    GIVES(hipErrorInvalidValue, hipGetDevice(nullptr));
    EXPECT(hipSetDevice(-1) != hipSuccess && hipSetDevice(0) == hipSuccess);
    std::thread([] { OK(hipPeekAtLastError()); }).join();
    GIVES(hipErrorInvalidDevice, hipPeekAtLastError());
    EXPECT(std::string_view(hipGetErrorName(hipErrorOutOfMemory)) == "hipErrorOutOfMemory");
    EXPECT(std::string_view(hipGetErrorName(hipErrorLaunchFailure)) == "hipErrorLaunchFailure");
    EXPECT(std::string_view(hipGetErrorString(hipErrorInvalidValue)) == "invalid argument");
}

void memory(char **) {
    size_t before, after, all, size;
    OK(hipMemGetInfo(&before, &all));
    int *data = ints(100), host[4];
    OK(hipMemGetInfo(&after, &all));
    OURS(EXPECT(before - after == 400));
    EXPECT(before - after >= 400 && fetch(data + 99) == 0x7ff77ff7);
    OK(hipMemsetD32(data, 7, 100));
    OK(hipMemset(data + 1, 1, 4));
    OK(hipMemsetD16(data + 2, 2, 2));
    OK(hipMemcpy(data + 50, data, 16, hipMemcpyDeviceToDevice));
    OK(hipMemcpy(host, data + 50, 16, hipMemcpyDefault));
    EXPECT(host[0] == 7 && host[1] == 0x01010101 && host[2] == 0x00020002 && host[3] == 7);
    void *base;
    OK(hipMemGetAddressRange(&base, &size, data + 9));
    EXPECT(base == data && size == 400);
    OURS(GIVES(hipErrorInvalidValue, hipFree(data + 1)));
    OURS(GIVES(hipErrorInvalidValue, hipHostFree(data)));
    OK(hipFree(data));
    GIVES(hipErrorInvalidValue, hipFree(data));
    GIVES(hipErrorOutOfMemory, hipMalloc(&base, SIZE_MAX));
    OK(hipMalloc(&base, 0));
    EXPECT(!base);

    char *rows, text[] = "abcdef", back[7] = "";
    OK(hipMallocPitch(reinterpret_cast<void **>(&rows), &size, 3, 2));
    OK(hipMemcpy2D(rows, size, text, 3, 3, 2, hipMemcpyHostToDevice));
    OK(hipMemset2D(rows + 1, size, '-', 1, 2));
    OK(hipMemcpy2D(back, 3, rows, size, 3, 2, hipMemcpyDeviceToHost));
    EXPECT(size > 3 && std::string_view(back) == "a-cd-f");
    OK(hipDeviceReset());
    OK(hipMemGetInfo(&after, &all));
    OURS(EXPECT(after == before));
    EXPECT(shared_count == 40);
}

void host_memory(char **) {
    int *pinned, *managed, own[64];
    OK(hipHostMalloc(&pinned, sizeof own));
    OK(hipMallocManaged(&managed, sizeof own));
    OK(hipHostRegister(own, sizeof own, 0));
    OURS(GIVES(hipErrorHostMemoryAlreadyRegistered, hipHostRegister(own + 1, 4, 0)));
    hipPointerAttribute_t found;
    for (int *data : {pinned, managed, +own}) {
        number<<<1, 64>>>(data, 2);
        OK(hipDeviceSynchronize());
        OK(hipPointerGetAttributes(&found, data + 1));
        EXPECT(data[63] == 126 && found.type == (data == managed ? hipMemoryTypeManaged : hipMemoryTypeHost));
    }
    OK(hipHostUnregister(own));
    OK(hipPointerGetAttributes(&found, own));
    EXPECT(found.type == hipMemoryTypeUnregistered);
}

void symbols(char **) {
    int value = 10;
    size_t size;
    OK(hipMemcpyToSymbol(table, &value, 4, 12));
    add_up<<<1, 4>>>();
    OK(hipMemcpyFromSymbol(&value, total, 4));
    OK(hipGetSymbolSize(&size, table));
    EXPECT(value == 16 && size == 16 && shared_count == 44);
    GIVES(hipErrorInvalidSymbol, hipGetSymbolSize(&size, value));
}

void streams(char **) {
    hipStream_t stream;
    hipEvent_t start, stop;
    int *data = ints(64), last = 0, priority;
    float milliseconds;
    OK(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, -9));
    OK(hipStreamGetPriority(stream, &priority));
    OK(hipEventCreate(&start));
    OK(hipEventCreate(&stop));
    OK(hipEventRecord(start, stream));
    GIVES(hipErrorInvalidHandle, hipEventElapsedTime(&milliseconds, start, stop));
    number<<<1, 64, 0, stream>>>(data, 3);
    OK(hipMemcpyAsync(&last, data + 63, 4, hipMemcpyDeviceToHost, stream));
    OK(hipLaunchHostFunc(stream, [](void *value) { ++*static_cast<int *>(value); }, &last));
    OK(hipEventRecord(stop, stream));
    OK(hipStreamWaitEvent(hipStreamPerThread, stop));
    OK(hipEventSynchronize(stop));
    OK(hipEventElapsedTime(&milliseconds, start, stop));
    EXPECT(last == 190 && priority == -1 && milliseconds > 0);
    OK(hipStreamDestroy(stream));
    OURS(GIVES(hipErrorInvalidHandle, hipStreamSynchronize(stream)));
}

void launches(char **) {
    auto *sum = reinterpret_cast<double *>(ints(2));
    mixed<<<1, 1>>>(1, {2, 0.5}, 300, sum);
    int *data = ints(64), blocks, lanes;
    number<<<1, 64>>>(data, 1);
    reverse<<<1, 64, 256>>>(data);
    EXPECT(fetch(sum) == 303.5 && fetch(data) == 126);
    unsigned char *bytes;
    OK(hipMalloc(&bytes, 5));
    OK(hipMemset(bytes, 0, 5));
    add_to_byte<<<1, 7>>>(bytes + 4);
    EXPECT(fetch(bytes + 4) == 7);
    hipFuncAttributes attributes;
    OK(hipFuncGetAttributes(&attributes, reinterpret_cast<void *>(reverse)));
    OK(hipOccupancyMaxPotentialBlockSize(&blocks, &lanes, number));
    OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 64, 20000));
    EXPECT(attributes.sharedSizeBytes == 256 && lanes == 1024 && blocks == 3);
}

void threads(char **) {
    auto work = [](int step) {
        for (int i = 0; i < 50; ++i) {
            int *data = ints(64);
            number<<<1, 64>>>(data, step);
            EXPECT(fetch(data + 2) == 2 * step);
            OK(hipFree(data));
        }
    };
    std::thread other(work, 3);
    work(5);
    other.join();
}

// Runs `scale` from the file, by each way of passing arguments, and prints the result.
void module(char **path) {
    hipModule_t module;
    hipFunction_t scale;
    if (hipModuleLoad(&module, *path) != hipSuccess)
        return;
    GIVES(hipErrorNotFound, hipModuleGetFunction(&scale, module, "absent"));
    OK(hipModuleGetFunction(&scale, module, "scale"));
    int *data = ints(1), *factor;
    size_t size = sizeof data;
    OK(hipMemsetD32(data, 1, 1));
    OK(hipModuleGetGlobal(reinterpret_cast<void **>(&factor), nullptr, module, "factor"));
    void *pointers[] = {&data};
    OK(hipModuleLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
    OK(hipMemsetD32(factor, 10, 1));
    void *buffer[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &data, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                      HIP_LAUNCH_PARAM_END};
    OK(hipModuleLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, buffer));
    std::printf("%d\n", fetch(data));
    OK(hipModuleUnload(module));
    GIVES(hipErrorInvalidHandle, hipModuleUnload(module));
}

// What run-time compilers and ROCm's libraries call.
void driver(char **) {
    void *function;
    hipDriverProcAddressQueryResult found;
    OK(hipGetProcAddress("hipGetDeviceProperties", &function, 700, 0, &found));
    EXPECT(function == reinterpret_cast<void *>(hipGetDevicePropertiesR0600) && found == HIP_GET_PROC_ADDRESS_SUCCESS);
    OURS(GIVES(hipErrorInvalidValue, hipGetProcAddress("malloc", &function, 700, 0, &found)));
    GIVES(hipErrorInvalidValue, hipGetProcAddress("hipAbsent", &function, 700, 0, &found));
    EXPECT(found == HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);

    int *data = ints(64), *pointer, step = 3;
    size_t size = 0; // AMD's runtime writes only its low half
    OK(hipPointerGetAttribute(&pointer, HIP_POINTER_ATTRIBUTE_DEVICE_POINTER, data + 1));
    OK(hipPointerGetAttribute(&size, HIP_POINTER_ATTRIBUTE_RANGE_SIZE, data + 1));
    EXPECT(pointer == data + 1 && size == 256);
    GIVES(hipErrorInvalidValue, hipPointerGetAttribute(&pointer, HIP_POINTER_ATTRIBUTE_DEVICE_POINTER, &step));

    hipFunction_t kernel;
    void *arguments[] = {&data, &step};
    OK(hipGetFuncBySymbol(&kernel, reinterpret_cast<void *>(number)));
    HIP_LAUNCH_CONFIG configuration{1, 1, 1, 64, 1, 1};
    OK(hipDrvLaunchKernelEx(&configuration, kernel, arguments, nullptr));
    OK(hipMemcpyPeer(data, 0, data + 63, 0, 4));
    EXPECT(fetch(data) == 189);
    // 12 lanes are 3 workgroups.
    OK(hipGetFuncBySymbol(&kernel, reinterpret_cast<void *>(add_up)));
    OK(hipExtModuleLaunchKernel(kernel, 12, 1, 1, 4, 1, 1, 0, nullptr, nullptr, nullptr));
    OK(hipDeviceSynchronize());
    EXPECT(shared_count == 52);
}

void pools(char **) {
    hipMemPool_t pool;
    void *first, *second;
    auto bytes = [&](hipMemPoolAttr attribute) {
        uint64_t value;
        OK(hipMemPoolGetAttribute(pool, attribute, &value));
        return value;
    };
    OK(hipDeviceGetDefaultMemPool(&pool, 0));
    OK(hipMallocAsync(&first, 100, nullptr));
    OK(hipMallocAsync(&second, 20, nullptr));
    OK(hipFreeAsync(first, nullptr));
    OK(hipMemPoolTrimTo(pool, 0));
    EXPECT(bytes(hipMemPoolAttrUsedMemCurrent) == 20 && bytes(hipMemPoolAttrUsedMemHigh) == 120);
    GIVES(hipErrorInvalidValue, hipMemPoolDestroy(pool));

    hipMemPoolProps properties{hipMemAllocationTypePinned, hipMemHandleTypeNone, {hipMemLocationTypeDevice, 0}};
    properties.maxSize = 64;
    OK(hipMemPoolCreate(&pool, &properties));
    OK(hipMallocFromPoolAsync(&first, 64, pool, nullptr));
    GIVES(hipErrorOutOfMemory, hipMallocFromPoolAsync(&second, 1, pool, nullptr));
    OK(hipMemPoolDestroy(pool));
    OURS(GIVES(hipErrorInvalidValue, hipMemPoolTrimTo(pool, 0)));
    OK(hipFree(first));
}

// Answers that were read from AMD's runtime.
void agreed(char **) {
    int blocks, lanes;
    size_t stack;
    hipEvent_t event;
    void *data;
    OK(hipDeviceGetLimit(&stack, hipLimitStackSize));
    EXPECT(stack == 1024);
    OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, number, 256, 0));
    EXPECT(blocks == 8);
    OK(hipOccupancyMaxPotentialBlockSize(&blocks, &lanes, number, 0, 100));
    EXPECT(lanes == 128);
    GIVES(hipErrorInvalidValue, hipEventCreateWithFlags(&event, 0x70));
    GIVES(hipErrorInvalidValue, hipMallocManaged(&data, 0));
    EXPECT(std::string_view(hipGetErrorString(hipErrorLaunchFailure)) == "unspecified launch failure");
}

void refused(char **) {
    hipStream_t stream;
    int *data = ints(256);
    number<<<1, 129>>>(data, 1);
    EXPECT(hipGetLastError() == hipErrorLaunchFailure);
    number<<<1, 1025>>>(data, 1);
    EXPECT(hipGetLastError() == hipErrorInvalidConfiguration);
    OK(hipStreamCreate(&stream));
    OK(hipStreamDestroy(stream));
    number<<<1, 64, 0, stream>>>(data, 1);
    EXPECT(hipGetLastError() == hipErrorInvalidValue);
}

void pending(char **) {
    int *data = ints(64), value;
    std::thread([&] { number<<<1, 65>>>(data, 1); }).join();
    EXPECT(hipDeviceSynchronize() == hipErrorIllegalAddress);
    EXPECT(hipMemcpy(&value, data, 4, hipMemcpyDeviceToHost) == hipErrorIllegalAddress);
    std::puts(hipGetErrorString(hipGetLastError()));
    number<<<1, 64>>>(data, 2);
    EXPECT(fetch(data + 1) == 2);
}

void faults(char **name) {
    std::string_view fault = *name;
    int *data = ints(256), host[300] = {};
    hipStream_t stream;
    hipIpcMemHandle_t handle;
    if (fault == "none")
        number<<<1, 128>>>(data, 1);
    if (fault == "host_pointer")
        number<<<1, 64>>>(host, 1);
    if (fault == "freed_pointer")
        (void)hipFree(data), number<<<1, 64>>>(data, 1);
    if (fault == "over_launch_bounds")
        number<<<1, 129>>>(data, 1);
    if (fault == "over_workgroup_limit")
        reverse<<<1, dim3(33, 32)>>>(data);
    if (fault == "empty_grid")
        number<<<0, 64>>>(data, 1);
    if (fault == "over_lds")
        reverse<<<1, 64, 65536>>>(data);
    if (fault == "lds_that_wraps")
        reverse<<<1, 64, (size_t{1} << 32) + 256>>>(data);
    if (fault == "destroyed_stream")
        (void)hipStreamCreate(&stream), (void)hipStreamDestroy(stream), number<<<1, 64, 0, stream>>>(data, 1);
    if (fault == "copy_past_the_end")
        (void)hipMemcpy(data, host, 1025, hipMemcpyHostToDevice);
    if (fault == "copy_the_wrong_way")
        (void)hipMemcpy(host, data, 4, hipMemcpyHostToDevice);
    if (fault == "memset_past_the_end")
        (void)hipMemset(data + 255, 0, 5);
    if (fault == "into_the_last_word")
        (void)hipMalloc(&data, 5), (void)hipMemset(reinterpret_cast<char *>(data) + 6, 0, 1);
    if (fault == "past_a_symbol")
        (void)hipMemcpyToSymbol(table, host, 8, 12);
    if (fault == "lacking")
        (void)hipIpcGetMemHandle(&handle, data);
    (void)hipGetLastError();
}

int main(int, char **arguments) {
#define CASE(name)                                                                                                     \
    if (std::string_view(arguments[1]) == #name)                                                                       \
    return name(arguments + 2), 0
    CASE(describe);
    CASE(attributes);
    CASE(errors);
    CASE(memory);
    CASE(host_memory);
    CASE(symbols);
    CASE(streams);
    CASE(launches);
    CASE(threads);
    CASE(module);
    CASE(driver);
    CASE(pools);
    CASE(agreed);
    CASE(refused);
    CASE(pending);
    CASE(faults);
    return 8;
}
