// rocPRIM's and rocThrust's sort, scan and reduce, against the C++ library.
#include "harness.h"

#include <algorithm>
#include <numeric>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <vector>

// A rocPRIM algorithm is called once for the size of its workspace, then again with it.
template <class Algorithm> void with_workspace(Algorithm algorithm) {
    size_t bytes = 0;
    void *workspace = nullptr;
    if (algorithm(workspace, bytes) || hipMalloc(&workspace, bytes) || algorithm(workspace, bytes) ||
        hipFree(workspace))
        puts("FAIL rocPRIM returned an error");
}

void with_rocprim(size_t size) {
    Shared<f32> keys(size), sorted(size);
    Shared<u32> values(size), results(size);
    for (size_t i = 0; i < size; ++i) {
        keys[i] = i32(random_bits()) % 100000 / 8.0f;
        values[i] = i;
    }
    with_workspace([&](void *workspace, size_t &bytes) {
        return rocprim::radix_sort_pairs(workspace, bytes, keys.data, sorted.data, values.data, results.data, size);
    });
    std::stable_sort(values.data, values.data + size, [&](u32 a, u32 b) { return keys[a] < keys[b]; });
    expect("rocprim::radix_sort_pairs", size,
           [&](int i) { return results[i] == values[i] && sorted[i] == keys[values[i]]; });

    with_workspace([&](void *workspace, size_t &bytes) {
        return rocprim::inclusive_scan(workspace, bytes, values.data, results.data, size, rocprim::plus<u32>());
    });
    u32 total = 0;
    expect("rocprim::inclusive_scan", size, [&](int i) { return results[i] == (total += values[i]); });

    with_workspace([&](void *workspace, size_t &bytes) {
        return rocprim::reduce(workspace, bytes, keys.data, sorted.data, size, rocprim::maximum<f32>());
    });
    expect("rocprim::reduce", 1, [&](int) { return sorted[0] == *std::max_element(keys.data, keys.data + size); });
}

// With its own comparison, thrust::sort is a merge sort.
struct ByLowBits {
    __host__ __device__ bool operator()(i64 a, i64 b) const { return u16(a) < u16(b); }
};

void with_rocthrust(size_t size) {
    std::vector<i64> expected(size);
    std::ranges::generate(expected, [] { return i64(random_bits()) >> 24; });
    thrust::device_vector<i64> on_device(expected);
    auto compare = [&](const char *name) {
        thrust::host_vector<i64> results = on_device;
        expect(name, size, [&](int i) { return results[i] == expected[i]; });
    };
    i64 sum = thrust::reduce(on_device.begin(), on_device.end());
    expect("thrust::reduce", 1, [&](int) { return sum == std::reduce(expected.begin(), expected.end()); });

    thrust::stable_sort(on_device.begin(), on_device.end(), ByLowBits{});
    std::ranges::stable_sort(expected, ByLowBits{});
    compare("thrust::stable_sort");

    thrust::exclusive_scan(on_device.begin(), on_device.end(), on_device.begin(), i64(5));
    std::exclusive_scan(expected.begin(), expected.end(), expected.begin(), i64(5));
    compare("thrust::exclusive_scan");
}

// Each algorithm changes with the size: one workgroup, a few, and above 2^20 the one-sweep radix sort.
int main(int count, char **sizes) {
    for (int index = 1; index < count; ++index) {
        with_rocprim(atoi(sizes[index]));
        with_rocthrust(atoi(sizes[index]));
    }
}
