// What the cases share. They are CUDA, and compile for either vendor.
//
// A case is a function template whose argument says whether it has its fault. No case checks a result. The lines that
// a finding must name end in `// here`.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaEventCreate hipEventCreate
#define cudaEventRecord hipEventRecord
#define cudaEventSynchronize hipEventSynchronize
#define cudaEvent_t hipEvent_t
#define cudaFree hipFree
#define cudaFreeAsync hipFreeAsync
#define cudaMalloc hipMalloc
#define cudaMallocAsync hipMallocAsync
#define cudaMallocHost hipHostMalloc
#define cudaMemcpy hipMemcpy
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaMemset hipMemset
#define cudaMemsetAsync hipMemsetAsync
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamSynchronize hipStreamSynchronize
#define cudaStreamWaitEvent hipStreamWaitEvent
#define cudaStream_t hipStream_t
#endif

constexpr int threads = 256, blocks = 4, count = threads * blocks;

struct Case {
    const char *kind; // of the finding
    void (*faulty)(), (*healthy)();
};

inline std::map<std::string, Case> cases;

#define CASE(name, kind)                                                                                               \
    template <bool fault> void name();                                                                                 \
    const bool name##_is_listed = cases.emplace(#name, Case{kind, name<true>, name<false>}).second;                    \
    template <bool fault> void name()

template <class T = int> T *fresh(int size = count) {
    T *values;
    cudaMalloc(&values, size * sizeof(T));
    return values;
}

template <class T = int> T *zeros(int size = count) {
    T *values = fresh<T>(size);
    cudaMemset(values, 0, size * sizeof(T));
    cudaDeviceSynchronize();
    return values;
}

// 1, 2, 3...
template <class T = int> T *ramp() {
    T on_host[count], *values = fresh<T>();
    for (int i = 0; i < count; ++i)
        on_host[i] = i + 1;
    cudaMemcpy(values, on_host, sizeof on_host, cudaMemcpyDefault);
    cudaDeviceSynchronize();
    return values;
}

inline __device__ int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }
