// Operands and helpers for the programs of _numbers.py.
#pragma once
#include "harness.h"
#include <cmath>
#include <cuda_fp8.h>
#include <type_traits>

// For a `main` of hundreds of rows, which would take most of the time to compile.
#ifdef __clang__
#define UNOPTIMISED __attribute__((optnone))
#else
#define UNOPTIMISED
#endif

namespace ref {

template <class T> Bits bits_of(T value) {
    Bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

// Also the limits and ties of each integer and narrower float, with their neighbours.
template <class T> Domain with_limits(Domain domain) {
    std::vector<double> values = {65504, 65520, 448, 464, 480, 57344, 61440, 2.7, 0x1.ffp127, 0x1.ffffffp127, 3.5};
    for (int power : {-150, -149, -134, -133, -126, -25, -24, -17, -16, -14, -10, -9, -6, 7, 8, 15, 16, 31, 32, 63, 64})
        for (double value : {std::ldexp(1, power), std::ldexp(1.5, power), std::ldexp(1, power) - 0.5})
            values.push_back(value);
    for (int digits : {3, 4, 8, 11, 24})
        for (int odd : {1, 3})
            values.push_back(1 + std::ldexp(odd, -digits));
    for (double value : values)
        for (int step : {-1, 0, 1})
            for (T side : {T(value), T(-value)})
                if (side != 0)
                    domain.edges.push_back(bits_of(side) + step);
    return domain;
}

inline Domain with_ties(Domain domain, int width) {
    for (int top : {8, 11, 14, 15, 24, 30, 31, 53, 62, 63})
        for (int digits : {8, 11, 24, 53})
            for (int step : {-1, 0, 1})
                if (Bits bits = (1ull << top) + (top < digits ? 0 : 1ull << (top - digits)) + step; top < width)
                    for (Bits side : {bits, 0 - bits})
                        domain.edges.push_back(side & ~0ull >> (64 - width));
    for (Bits bits : {65504, 65519, 65520})
        domain.edges.push_back(bits);
    return domain;
}

// Evenly from `low` / 8 to `high` / 8.
template <class T, int low, int high> Domain between() {
    return {{bits_of(T(low / 8.0))},
            [](Random &random) { return bits_of(T((low + (high - low) * std::ldexp(random() >> 11, -53)) / 8)); }};
}
template <int low, int high> Domain counting() {
    Domain domain{{}, [](Random &random) { return Bits(unsigned(low + int(random() % (high - low + 1)))); }};
    for (int value = low; value <= high; value += 1 + (high - low) / 64)
        domain.edges.push_back(unsigned(value));
    return domain;
}

static const Domain limits32 = with_limits<float>(f32), limits64 = with_limits<double>(f64);
static const Domain ties16 = with_ties(i16, 16), ties32 = with_ties(i32, 32), ties64 = with_ties(i64, 64);
static const Domain i8x4 = pairs<pairs<integers<8>, 8>>(), f32x2 = pairs<floats<8, 23>, 32>();

// CUDA does not say which NaN arithmetic gives. Without `volatile`, clang takes the NaN of a square root for ours.
template <class T> __host__ __device__ T quiet(T x) { return x; }
__host__ __device__ inline float quiet(float x) {
    volatile float copy = x;
    return copy != copy ? Operand{0x7fffffff}.as<float>() : x;
}
__host__ __device__ inline double quiet(double x) {
    volatile double copy = x;
    return copy != copy ? Operand{~0ull}.as<double>() : x;
}
__host__ __device__ inline __half quiet(__half x) { return __hisnan(x) ? __ushort_as_half(0x7fff) : x; }
__host__ __device__ inline __nv_bfloat16 quiet(__nv_bfloat16 x) {
    return __hisnan(x) ? __ushort_as_bfloat16(0x7fff) : x;
}
__host__ __device__ inline __half2 quiet(__half2 a) { return {quiet(a.x), quiet(a.y)}; }
__host__ __device__ inline __nv_bfloat162 quiet(__nv_bfloat162 a) { return {quiet(a.x), quiet(a.y)}; }
__host__ __device__ inline float2 quiet(float2 a) { return {quiet(a.x), quiet(a.y)}; }
__host__ __device__ inline double2 quiet(double2 a) { return {quiet(a.x), quiet(a.y)}; }
__host__ __device__ inline float4 quiet(float4 a) { return {quiet(a.x), quiet(a.y), quiet(a.z), quiet(a.w)}; }

// What an approximate function must get right at its special cases: NaN, infinity or neither, and the sign.
template <class T> __host__ __device__ unsigned char kind(T x) {
    return x != x ? 0xff : (x - x != 0 ? 0x10 : 0) | (std::signbit(x) ? 1 : 0);
}

template <class X, class Y> __host__ __device__ ulonglong2 both(X x, Y y) {
    ulonglong2 words = {0, 0};
    x = quiet(x), y = quiet(y);
    memcpy(&words.x, &x, sizeof x);
    memcpy(&words.y, &y, sizeof y);
    return words;
}

inline void host_row(const char *name, void (*function)(const Operand *, Result &),
                     std::initializer_list<Domain> domains, size_t edges = 1024, size_t draws = 256) {
    std::vector<Operand> operands = cases(domains, edges, draws);
    std::vector<Result> results(operands.size() / domains.size());
    for (size_t index = 0; index < results.size(); ++index)
        function(&operands[index * domains.size()], results[index]);
    print(name, operands, results);
}

} // namespace ref
