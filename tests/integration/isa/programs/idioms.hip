// Correct ways to share memory without a barrier. The sanitizer must find no error in them.
#include "harness.h"

constexpr int blocks = 24, threads = 256, count = blocks * threads;

// These compile to a plain load, and then a loop of compare-and-swap.
__global__ void float_atomics(f32 *largest, f64 *sum) {
    __shared__ f32 of_block;
    if (threadIdx.x == 0)
        of_block = 0;
    __syncthreads();
    atomicMax(&of_block, f32(blockIdx.x * threads + threadIdx.x));
    __syncthreads();
    atomicMax(largest, of_block);
    auto *bits = reinterpret_cast<unsigned long long *>(sum);
    unsigned long long old = *bits, assumed;
    if (threadIdx.x % 64 == 0)
        do {
            assumed = old;
            old = atomicCAS(bits, assumed, __double_as_longlong(__longlong_as_double(assumed) + 1));
        } while (assumed != old);
}

// The last wave hands a value to the first through a flag in the LDS.
__global__ void flag_in_lds(u32 *out) {
    __shared__ u32 value, ready;
    if (threadIdx.x == 0)
        ready = 0;
    __syncthreads();
    if (threadIdx.x == threads - 1) {
        value = blockIdx.x;
        __hip_atomic_store(&ready, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    } else if (threadIdx.x == 0) {
        while (!__hip_atomic_load(&ready, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP))
            __builtin_amdgcn_s_sleep(1);
        out[blockIdx.x] = value;
    }
}

// Every lane writes, and one lane fences for all of them after a barrier. Later workgroups are waited for.
__device__ void grid_barrier(u32 *arrived, u32 wanted) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (*(volatile u32 *)arrived < wanted) {
        }
        __threadfence();
    }
    __syncthreads();
}

__global__ void mirror_across_grid(u32 *values, u32 *arrived) {
    int i = blockIdx.x * threads + threadIdx.x;
    values[i] = i;
    grid_barrier(arrived, blocks);
    u32 mirrored = values[count - 1 - i];
    grid_barrier(arrived, 2 * blocks);
    values[i] = mirrored;
}

// Each workgroup reads what all before it wrote, though it has seen the flag of only one.
__global__ void chain(u32 *values, u32 *flags) {
    if (threadIdx.x == 0 && blockIdx.x > 0)
        while (!__hip_atomic_load(flags + blockIdx.x - 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {
        }
    __syncthreads();
    u32 sum = 1;
    for (int block = 0; block < blockIdx.x; ++block)
        sum += values[block * threads + threads - 1 - threadIdx.x] > 0;
    values[blockIdx.x * threads + threadIdx.x] = sum;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 64)
        __hip_atomic_store(flags + blockIdx.x, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

// Each lane takes a lock of its own, which the same lane of every other wave wants too.
__global__ void lock_for_each_lane(u32 *locks, u32 *sums) {
    int lane = threadIdx.x % 64;
    for (bool done = false; __any(!done);)
        if (!done && atomicCAS(locks + lane, 0, 1) == 0) {
            __threadfence();
            sums[lane] += 1;
            __threadfence();
            atomicExch(locks + lane, 0);
            done = true;
        }
}

// Waves that have ended are not waited for.
__global__ void early_return(u32 *out) {
    __shared__ u32 tile[128];
    if (threadIdx.x >= 128)
        return;
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[127 - threadIdx.x];
}

// As Triton compiles a block of 64 elements for four waves.
__global__ void all_load_and_one_stores(u32 *values) {
    u32 value = values[threadIdx.x % 64];
    asm volatile("" : "+v"(value));
    if (threadIdx.x / 64 == 1)
        values[threadIdx.x % 64] = value + 1;
}

__global__ void any_in_lds(u32 *out, u32 value) {
    __shared__ volatile u32 found;
    found = value;
    out[threadIdx.x] = found;
}

__global__ void any_in_global(u32 *found) { *found = 7; }

int main() {
    Shared<u32> values(count), zeros(256, 0);
    Shared<f32> largest(1, 0);
    Shared<f64> sum(1, 0);
    float_atomics<<<blocks, threads>>>(largest.data, sum.data);
    expect("float atomics", 1, [&](int) { return largest[0] == count - 1 && sum[0] == count / 64; });
    flag_in_lds<<<blocks, threads>>>(values.data);
    expect("a flag in the LDS", blocks, [&](int i) { return values[i] == i; });
    mirror_across_grid<<<blocks, threads>>>(values.data, zeros.data);
    expect("a grid barrier", count, [&](int i) { return values[i] == count - 1 - i; });
    chain<<<blocks, threads>>>(values.data, zeros.data + 1);
    expect("a chain of flags", count, [&](int i) { return values[i] == i / threads + 1; });
    lock_for_each_lane<<<blocks, threads>>>(zeros.data + 64, zeros.data + 128);
    expect("locks", 64, [&](int i) { return zeros[128 + i] == count / 64; });
    early_return<<<1, threads>>>(values.data);
    expect("an early return", 128, [&](int i) { return values[i] == 127 - i; });
    all_load_and_one_stores<<<1, threads>>>(values.data);
    expect("loads that are not used", 64, [&](int i) { return values[i] == 128 - i; });
    any_in_lds<<<1, threads>>>(values.data, 7);
    any_in_global<<<blocks, threads>>>(values.data);
    expect("one value", threads, [&](int i) { return values[i] == 7; });
}
