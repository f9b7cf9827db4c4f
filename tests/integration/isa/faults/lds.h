// Races in shared memory, and barriers.
#include "cases.h"

template <bool fault> __global__ void reverse(const int *in, int *out) {
    __shared__ int tile[threads];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = in[global_id()]; // here
    if (!fault)
        __syncthreads();
    out[global_id()] = tile[threads - 1 - threadIdx.x]; // here
}
CASE(read_without_barrier, "lds-race") { reverse<fault><<<blocks, threads>>>(ramp(), fresh()); }

template <bool fault> __global__ void broadcast(const int *in, int *out) {
    __shared__ int scale;
    if (threadIdx.x == 0)
        scale = in[blockIdx.x]; // here
    if (!fault)
        __syncthreads();
    out[global_id()] = scale * threadIdx.x; // here
}
CASE(broadcast_without_barrier, "lds-race") { broadcast<fault><<<blocks, threads>>>(ramp(), fresh()); }

template <bool fault> __global__ void tiles(const int *in, int *out, int rounds) {
    __shared__ int tile[threads];
    int sum = 0;
    for (int round = 0; round < rounds; ++round) {
        tile[threadIdx.x] = in[round * threads + threadIdx.x]; // here
        __syncthreads();
        sum += tile[(threadIdx.x + 64) % threads]; // here
        if (!fault)
            __syncthreads();
    }
    out[threadIdx.x] = sum;
}
CASE(tile_refilled_while_read, "lds-race") { tiles<fault><<<1, threads>>>(ramp(), fresh(), blocks); }

template <bool fault> __global__ void tree(const int *in, int *out) {
    __shared__ int sums[threads];
    sums[threadIdx.x] = in[global_id()];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half]; // here
        if (!fault || half != 128)
            __syncthreads();
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}
CASE(reduction_drops_a_barrier, "lds-race") { tree<fault><<<blocks, threads>>>(ramp(), fresh()); }

template <bool fault> __global__ void scan(int *values) {
    __shared__ int sums[threads];
    sums[threadIdx.x] = values[threadIdx.x];
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        int before = threadIdx.x >= step ? sums[threadIdx.x - step] : 0; // here
        if (!fault)
            __syncthreads();
        sums[threadIdx.x] += before; // here
    }
    values[threadIdx.x] = sums[threadIdx.x];
}
CASE(scan_in_place, "lds-race") { scan<fault><<<1, threads>>>(ramp()); }

template <bool fault> __global__ void leaders(int *out) {
    __shared__ int slots[threads / 64];
    if (threadIdx.x % 64 == 0)
        slots[fault ? threadIdx.x / 128 * 2 : threadIdx.x / 64] = threadIdx.x; // here
    __syncthreads();
    out[threadIdx.x] = slots[threadIdx.x / 128 * 2];
}
CASE(two_writers_of_one_slot, "lds-race") { leaders<fault><<<1, threads>>>(fresh()); }

template <bool fault> __global__ void clear_then_count(const int *in, int *out) {
    __shared__ int total;
    if (threadIdx.x == 0)
        total = 0; // here
    if (!fault)
        __syncthreads();
    atomicAdd(&total, in[threadIdx.x]); // here
    __syncthreads();
    out[threadIdx.x] = total;
}
CASE(store_against_atomic, "lds-race") { clear_then_count<fault><<<1, threads>>>(ramp(), fresh()); }

template <bool fault> __global__ void count_then_read(const int *in, int *out) {
    __shared__ int bins[8];
    if (threadIdx.x < 8)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[in[threadIdx.x] % 8], 1); // here
    if (!fault)
        __syncthreads();
    if (threadIdx.x >= threads - 8)
        out[threadIdx.x] = bins[threadIdx.x % 8]; // here
}
CASE(read_against_atomic, "lds-race") { count_then_read<fault><<<1, threads>>>(ramp(), fresh()); }

template <bool fault> __global__ void shared_histogram(const float *in, float *out) {
    __shared__ float bins[64];
    if (threadIdx.x < 64)
        bins[threadIdx.x] = 0;
    __syncthreads();
    if (fault)
        bins[threadIdx.x % 64] += in[threadIdx.x]; // here
    else
        atomicAdd(&bins[threadIdx.x % 64], in[threadIdx.x]);
    __syncthreads();
    out[threadIdx.x] = bins[threadIdx.x % 64];
}
CASE(shared_sum_without_atomic, "lds-race") { shared_histogram<fault><<<1, threads>>>(ramp<float>(), fresh<float>()); }

// Four waves write the four bytes of each word, which alone is no race.
template <bool fault> __global__ void interleave(const int *in, int *out) {
    __shared__ unsigned char bytes[threads];
    bytes[threadIdx.x % 64 * 4 + threadIdx.x / 64] = in[threadIdx.x]; // here
    if (!fault)
        __syncthreads();
    out[threadIdx.x] = bytes[threadIdx.x]; // here
}
CASE(bytes_without_barrier, "lds-race") { interleave<fault><<<1, threads>>>(ramp(), fresh()); }

template <bool fault> __global__ void overlapping(const int *in, int *out, int offset) {
    extern __shared__ int both[];
    int *first = both, *second = both + (fault ? offset / 2 : offset);
    first[threadIdx.x] = in[threadIdx.x];   // here
    second[threadIdx.x] = -in[threadIdx.x]; // here
    __syncthreads();
    out[threadIdx.x] = first[threadIdx.x] * second[threadIdx.x];
}
CASE(dynamic_arrays_overlap, "lds-race") {
    overlapping<fault><<<1, threads, 2 * threads * sizeof(int)>>>(ramp(), fresh(), threads);
}

template <bool fault> __global__ void halves(const int *in, int *out) {
    __shared__ int tile[threads];
    tile[threadIdx.x] = in[threadIdx.x];
    if (!fault)
        __syncthreads();
    if (threadIdx.x < threads / 2) {
        if (fault)
            __syncthreads(); // here
        out[threadIdx.x] = tile[threadIdx.x + threads / 2];
    } else {
        atomicAdd(out + threadIdx.x, 1);
        if (fault)
            __syncthreads(); // here
    }
}
CASE(barrier_in_each_branch, "uneven-barrier") { halves<fault><<<1, threads>>>(ramp(), zeros()); }

template <bool fault> __global__ void strided(int *values, int size) {
    int rounded = (size + threads - 1) / threads * threads;
    for (int i = threadIdx.x; i < (fault ? size : rounded); i += blockDim.x) {
        if (i < size)
            values[i] *= 2;
        __syncthreads(); // here
    }
    values[count - 1 - threadIdx.x] = 0;
    __syncthreads(); // here
    values[count - 1 - threadIdx.x] += 1;
}
CASE(barrier_in_uneven_loop, "uneven-barrier") { strided<fault><<<1, threads>>>(ramp(), threads + 128); }
