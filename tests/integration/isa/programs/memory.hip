// Every address space, atomics, calls, spills and variables on the device.
#include "harness.h"

#include <cstring>

#define SHARED __host__ __device__

constexpr int count = 200;

// Runs `function(index, random table)` on both sides.
template <class F> void check(const char *name, F function) {
    Shared<u32> table(1024);
    Shared<u64> results(count);
    for (int index = 0; index < 1024; ++index)
        table[index] = random_bits();
    run<<<2, count / 2>>>(
        [in = table.data, out = results.data, function] __device__(int i) { out[i] = function(i, in); });
    expect(name, count, [&](int i) { return results[i] == u64(function(i, table.data)); });
}
#define CHECK(...) check(#__VA_ARGS__, [] SHARED(int i, const u32 *table) { return __VA_ARGS__; })

template <class T> SHARED T read(const void *from, int offset) {
    T value;
    __builtin_memcpy(&value, static_cast<const char *>(from) + offset, sizeof value);
    return value;
}

template <int dwords> using Dwords = u32 __attribute__((ext_vector_type(dwords)));

// Writes and reads every size at unaligned offsets of 48 bytes.
SHARED inline u64 every_size(u8 *bytes, const u32 *from) {
    u32 at = from[0] % 16;
    __builtin_memcpy(bytes, from, 48);
    __builtin_memcpy(bytes + at, from + 12, 12);
    __builtin_memcpy(bytes + at + 13, from + 15, 8);
    u16 high = from[17] >> 16;
    __builtin_memcpy(bytes + at + 22, &high, 2);
    bytes[at + 25] = from[18] >> 16;
    bytes[at + 27] = from[18];
    at = from[1] % 32;
    auto quad = read<Dwords<4>>(bytes, at);
    return read<u64>(bytes, at + 1) + read<i8>(bytes, at + 2) * 3 + read<u8>(bytes, at + 5) * 5 +
           read<i16>(bytes, at + 7) * 7 + read<u16>(bytes, at + 9) * 11 +
           (quad.x ^ quad.y * 3 ^ quad.z * 5 ^ quad.w * 7);
}

SHARED __attribute__((noinline)) u64 through_flat_pointer(u8 *bytes, const u32 *from) {
    return every_size(bytes, from);
}

__device__ u8 in_global[count][48];

// On the device `space` is 0 for scratch, 1 for the LDS and 2 for global memory.
template <bool flat> SHARED u64 in_space(int space, int i, const u32 *table) {
    alignas(16) u8 local[48];
#ifdef __HIP_DEVICE_COMPILE__
    __shared__ u8 in_lds[count][48];
    u8 *bytes = space == 0 ? local : space == 1 ? in_lds[i] : in_global[i];
#else
    u8 *bytes = local;
#endif
    return flat ? through_flat_pointer(bytes, table + i) : every_size(bytes, table + i);
}

template <int size> SHARED u32 local_array(int i, int pick, const u32 *table) {
    u32 values[size];
    for (int index = 0; index < size; ++index)
        values[index] = table[i + index] + index;
    values[table[pick] % size] = 5;
    return values[table[pick + 1] % size] + values[table[pick + 2] % size];
}

SHARED u32 vector_element(int i, const u32 *table) {
    auto values = read<Dwords<32>>(table, i * 4);
    values[table[0] % 32] = 5;
    return values[table[1] % 32] + values[table[i] % 32] + values[table[0] % 32];
}

SHARED u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + 3 * fibonacci(n - 2); }

struct Shape {
    SHARED virtual u32 area(u32 side) const { return side * side; }
};
struct Triangle : Shape {
    SHARED u32 area(u32 side) const override { return side * side / 2; }
};
SHARED __attribute__((noinline)) u32 area_of(const Shape &shape, u32 side) { return shape.area(side); }
SHARED u32 virtual_call(u32 x) {
    Shape square;
    Triangle triangle;
    return area_of(x % 2 ? square : triangle, x);
}

SHARED u32 collatz(u32 x) {
    u32 steps = 0;
    for (x = x % 1000 + 1; x != 1; ++steps)
        switch (x % 4) {
        case 0:
            x /= 4;
            continue;
        case 2:
            x /= 2;
            break;
        default:
            x = 3 * x + 1;
        }
    return steps;
}

// Keeps more values alive than there are VGPRs, so they spill to AGPRs.
SHARED inline u32 many_values(int i, const u32 *table) {
    constexpr int size = 300;
    u32 values[size], hash = 0;
#pragma unroll
    for (int index = 0; index < size; ++index)
        hash = (values[index] = table[i + index] ^ hash) * 3;
#pragma unroll
    for (int index = size; index-- > 0;)
        hash = hash * 5 ^ values[index];
    return hash;
}
__global__ __launch_bounds__(64) void spill(const u32 *table, u32 *results) {
    results[threadIdx.x] = many_values(threadIdx.x, table);
}

__constant__ u32 weights[3] = {2, 3, 5};
__device__ u32 counter = 40;
__device__ u32 *pointer_to_counter = &counter;

struct Arguments {
    u8 small;
    f64 real;
    i16 list[37];
};
__global__ void take_arguments(i8 first, Arguments arguments, u16 last, f64 *results) {
    results[threadIdx.x] = first + arguments.small * arguments.real + arguments.list[threadIdx.x] * last;
}

__global__ void through_buffer(u32 *values, u32 *results) {
    auto resource = __builtin_amdgcn_make_buffer_rsrc(values, 0, 41 * sizeof(u32), buffer_flags);
    auto pair = __builtin_amdgcn_raw_buffer_load_b64(resource, threadIdx.x * 8, 0, 0);
    results[threadIdx.x] = pair[0] + pair[1];
    __syncthreads();
    __builtin_amdgcn_raw_buffer_store_b32(9, resource, threadIdx.x * 4, 0, 0);
}

// Its updates commute, so their order does not matter.
struct Totals {
    u32 sum, all, any, parity, largest, wrapped, unwrapped, swapped, old_sum;
    i32 difference, smallest;
    unsigned long long wide_sum, wide_smallest, wide_swapped;
    f32 real_sum, real_largest;
    f64 double_sum, double_smallest;
};

template <class T> __device__ void add_by_swapping(T *address, T value) {
    for (T expected = 0, found; (found = atomicCAS(address, expected, expected + value)) != expected;)
        expected = found;
}

__device__ inline void update(Totals &totals, u32 x) {
    atomicAdd(&totals.sum, x);
    atomicAnd(&totals.all, x | 0xff00);
    atomicOr(&totals.any, x & 0xf0f0);
    atomicXor(&totals.parity, x);
    atomicMax(&totals.largest, x);
    atomicAdd(&totals.old_sum, atomicInc(&totals.wrapped, 6));
    atomicDec(&totals.unwrapped, 6);
    add_by_swapping(&totals.swapped, x);
    atomicSub(&totals.difference, i32(x));
    atomicMin(&totals.smallest, i32(x));
    atomicAdd(&totals.wide_sum, u64(x) << 8);
    atomicMin(&totals.wide_smallest, u64(x) << 8);
    add_by_swapping<unsigned long long>(&totals.wide_swapped, u64(x) << 8);
    unsafeAtomicAdd(&totals.real_sum, f32(x % 64));
    atomicMax(&totals.real_largest, f32(i32(x)));
    unsafeAtomicAdd(&totals.double_sum, f64(x));
    atomicMin(&totals.double_smallest, f64(i32(x)));
}

__device__ void update_in_lds(Totals &totals, const u32 *values, int size) {
    __shared__ Totals in_lds;
    if (threadIdx.x == 0)
        in_lds = totals;
    __syncthreads();
    for (int i = threadIdx.x; i < size; i += blockDim.x)
        update(in_lds, values[i]);
    __syncthreads();
    if (threadIdx.x == 0)
        totals = in_lds;
}

void update_on_host(Totals &t, u32 x) {
    t = {t.sum + x,
         t.all & (x | 0xff00),
         t.any | (x & 0xf0f0),
         t.parity ^ x,
         std::max(t.largest, x),
         (t.wrapped + 1) % 7,
         (t.unwrapped + 6) % 7,
         t.swapped + x,
         t.old_sum + t.wrapped,
         i32(t.difference - x),
         std::min(t.smallest, i32(x)),
         t.wide_sum + (u64(x) << 8),
         std::min<u64>(t.wide_smallest, u64(x) << 8),
         t.wide_swapped + (u64(x) << 8),
         t.real_sum + x % 64,
         std::max(t.real_largest, f32(i32(x))),
         t.double_sum + x,
         std::min(t.double_smallest, f64(i32(x)))};
}

void atomics() {
    constexpr int size = 6000;
    Totals expected{.all = ~0u, .wide_smallest = ~0ull};
    Shared<Totals> totals(2, expected);
    Shared<u32> values(size);
    for (int i = 0; i < size; ++i)
        update_on_host(expected, values[i] = random_bits());
    auto right = [&](int which) {
        size_t wide = offsetof(Totals, wide_sum); // there is padding before it
        return !memcmp(&totals[which], &expected, wide - 4) &&
               !memcmp(&totals[which].wide_sum, &expected.wide_sum, sizeof expected - wide);
    };
    run<<<size / 100, 100>>>([to = totals.data, from = values.data] __device__(int i) { update(*to, from[i]); });
    expect("atomics in global memory", 1, right);
    run<<<1, 200>>>([to = totals.data, from = values.data] __device__(int) { update_in_lds(to[1], from, size); });
    expect("atomics in the LDS", 2, right);
}

void variables_and_arguments() {
    Shared<u32> results(64), table(400);
    u32 weight = 7, total = 0;
    (void)hipMemcpyToSymbol(weights, &weight, sizeof weight, sizeof weight);
    run<<<1, 3>>>([] __device__(int i) { atomicAdd(pointer_to_counter, weights[i]); });
    (void)hipMemcpyFromSymbol(&total, counter, sizeof total);
    expect("variables, and a pointer that the loader relocates", 1, [&](int) { return total == 54; });

    Shared<f64> reals(37);
    Arguments arguments{200, 0.25};
    for (int i = 0; i < 37; ++i)
        arguments.list[i] = -i;
    take_arguments<<<1, 37>>>(-3, arguments, 60000, reals.data);
    expect("arguments", 37, [&](int i) { return reals[i] == 47 - 60000 * i; });

    for (int i = 0; i < 400; ++i)
        table[i] = random_bits();
    spill<<<1, 64>>>(table.data, results.data);
    expect("spills", 64, [&](int i) { return results[i] == many_values(i, table.data); });

    Shared<u32> ones(64, 1);
    through_buffer<<<1, 64>>>(ones.data, results.data);
    expect("a buffer's range", 64,
           [&](int i) { return results[i] == (i < 20 ? 2 : i == 20) && ones[i] == (i < 41 ? 9 : 1); });
}

int main() {
    CHECK(in_space<false>(0, i, table));
    CHECK(in_space<false>(1, i, table));
    CHECK(in_space<false>(2, i, table));
    CHECK(in_space<true>(i % 3, i, table));
    CHECK(local_array<12>(i, i, table));
    CHECK(local_array<24>(i, 0, table));
    CHECK(local_array<500>(i, i, table));
    CHECK(vector_element(i, table));
    CHECK(fibonacci(table[i] % 10));
    CHECK(virtual_call(table[i]));
    CHECK(collatz(table[i]));
    atomics();
    variables_and_arguments();
}
