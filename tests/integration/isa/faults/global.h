// Races in global memory, within one launch.
#include "cases.h"

template <bool fault> __global__ void sum(const float *in, float *total) {
    if (threadIdx.x == 0 && fault)
        *total += in[blockIdx.x]; // here
    else if (threadIdx.x == 0)
        atomicAdd(total, in[blockIdx.x]);
}
CASE(sum_without_atomic, "global-race") { sum<fault><<<blocks, threads>>>(ramp<float>(), zeros<float>()); }

template <bool fault> __global__ void stencil(const float *in, float *out) {
    int i = global_id();
    float sum = in[i] + in[(i + 1) % count]; // here
    out[i] = sum / 2;                        // here
}
CASE(stencil_in_place, "global-race") {
    float *values = ramp<float>();
    stencil<fault><<<blocks, threads>>>(values, fault ? values : fresh<float>());
}

template <bool fault> __global__ void ignores_block(int *out) {
    out[fault ? threadIdx.x : global_id()] = global_id(); // here
}
CASE(index_omits_the_block, "global-race") { ignores_block<fault><<<blocks, threads>>>(fresh()); }

template <bool fault> __global__ void clear_and_add(int *total) {
    if (fault && global_id() == 0)
        *total = 0; // here
    __syncthreads();
    if (threadIdx.x == 0 && *(fault ? total : total + 1) < count) // here
        atomicAdd(total, 1);                                      // here
}
CASE(first_block_clears_the_sum, "global-race") { clear_and_add<fault><<<blocks, threads>>>(zeros()); }

template <bool fault> __global__ void through_global(int *scratch, int *out) {
    scratch[threadIdx.x] = threadIdx.x; // here
    if (!fault)
        __syncthreads();
    out[threadIdx.x] = scratch[(threadIdx.x + 192) % threads]; // here
}
CASE(global_scratch_without_barrier, "global-race") { through_global<fault><<<1, threads>>>(zeros(), fresh()); }

template <bool fault> __global__ void two_phases(int *scratch, int *out) {
    scratch[global_id()] = global_id(); // here
    __syncthreads();
    out[global_id()] = scratch[fault ? count - 1 - global_id() : global_id() ^ (threads - 1)]; // here
}
CASE(barrier_taken_for_grid_wide, "global-race") { two_phases<fault><<<blocks, threads>>>(zeros(), fresh()); }

template <bool fault> __global__ void last_block(const int *in, int *parts, unsigned *done, int *out) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = in[blockIdx.x]; // here
        if (!fault)
            __threadfence();
        is_last = atomicAdd(done, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x >= threads - gridDim.x)
        atomicAdd(out, parts[threads - 1 - threadIdx.x]); // here
    if (is_last && threadIdx.x == 0)
        *done = 0;
}
CASE(last_block_without_fence, "global-race") {
    last_block<fault><<<blocks, threads>>>(ramp(), fresh(), zeros<unsigned>(), zeros());
}

template <bool fault> __global__ void look_back(int *sums, int *flags) {
    if (threadIdx.x != 0)
        return;
    int before = 0;
    if (blockIdx.x > 0) {
        while (atomicAdd(flags + blockIdx.x - 1, 0) == 0) {
        }
        __threadfence();
        before = sums[blockIdx.x - 1] + sums[0]; // here
    }
    if (fault)
        atomicExch(flags + blockIdx.x, 1);
    sums[blockIdx.x] = before + 1; // here
    __threadfence();
    if (!fault)
        atomicExch(flags + blockIdx.x, 1);
}
CASE(flag_set_before_the_data, "global-race") { look_back<fault><<<blocks, threads>>>(zeros(), zeros()); }

template <bool fault> __global__ void locked(int *locks, int *total) {
    if (threadIdx.x != 0)
        return;
    int *lock = locks + (fault ? blockIdx.x % 2 : 0);
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *total += blockIdx.x + 1; // here
    __threadfence();
    atomicExch(lock, 0);
}
CASE(two_locks_for_one_sum, "global-race") { locked<fault><<<blocks, threads>>>(zeros(), zeros()); }

template <bool fault> __global__ void pack_bits(const int *in, unsigned *words) {
    int i = global_id();
    if (i % 64 == 0 && fault)
        *words |= (in[i] & 1) << i / 64; // here
    else if (i % 64 == 0)
        atomicOr(words, (in[i] & 1) << i / 64);
}
CASE(bits_of_one_word, "global-race") { pack_bits<fault><<<blocks, threads>>>(ramp(), zeros<unsigned>()); }
