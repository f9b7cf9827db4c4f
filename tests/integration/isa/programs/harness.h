// What the test programs share. Each prints "ok NAME" or "FAIL NAME: why" for every check.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <hip/hip_runtime.h>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;
using f64 = double;

// The last word of a plain buffer's resource.
#if defined(__gfx1250__)
constexpr int buffer_flags = 0;
#else
constexpr int buffer_flags = GENERATION == 9 ? 0x20000 : 0x31004000;
#endif

// SplitMix64, from the seed in TEST_SEED.
inline u64 random_bits() {
    static u64 state = getenv("TEST_SEED") ? strtoull(getenv("TEST_SEED"), nullptr, 10) : 0;
    u64 bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// Memory that both the host and kernels reach.
template <class T> struct Shared {
    explicit Shared(size_t count) {
        if (hipHostMalloc(&data, count * sizeof(T)) != hipSuccess)
            abort();
    }
    Shared(size_t count, T value) : Shared(count) {
        for (size_t index = 0; index < count; ++index)
            data[index] = value;
    }
    Shared(const Shared &) = delete;
    ~Shared() { (void)hipHostFree(data); }
    T &operator[](size_t index) { return data[index]; }
    T *data = nullptr;
};

// Waits for the kernels, then checks that `right` holds for every index.
template <class Right> void expect(const char *name, int count, Right right) {
    if (hipError_t synchronized = hipDeviceSynchronize(); hipGetLastError() != hipSuccess || synchronized != hipSuccess)
        return (void)printf("FAIL %s: the kernel faulted\n", name);
    for (int index = 0; index < count; ++index)
        if (!right(index))
            return (void)printf("FAIL %s: at %d\n", name, index);
    printf("ok %s\n", name);
}

template <class Body> __global__ void run(Body body) { body(blockIdx.x * blockDim.x + threadIdx.x); }
