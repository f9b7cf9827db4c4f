// Faults within one wave, against the host and in assembly, each beside a healthy twin. See ../faults/cases.h.
//
//     hazards CASE faulty       or healthy
#include "../faults/cases.h"

#include <atomic>

// Lanes of one wave.

template <bool fault> __global__ void count_in_bins(int *bins) {
    if (fault)
        bins[threadIdx.x % 4]++; // here
    else
        atomicAdd(bins + threadIdx.x % 4, 1);
}
CASE(lanes_count_in_one_bin, "global-race") { count_in_bins<fault><<<1, 32>>>(zeros()); }

template <bool fault> __global__ void count_once(int *total) {
    if (fault || threadIdx.x == 0)
        *total += 1; // here
}
CASE(lanes_count_at_one_address, "global-race") { count_once<fault><<<1, 32>>>(zeros()); }

template <bool fault> __global__ void largest_in_lds(const int *in, int *out) {
    __shared__ int largest[2];
    if (threadIdx.x < 2)
        largest[threadIdx.x] = 0;
    __syncthreads();
    if (!fault)
        atomicMax(largest + threadIdx.x % 2, in[threadIdx.x]);
    else if (in[threadIdx.x] > largest[threadIdx.x % 2]) // here
        largest[threadIdx.x % 2] = in[threadIdx.x];      // here
    __syncthreads();
    out[threadIdx.x] = largest[0];
}
CASE(lanes_keep_a_maximum, "lds-race") { largest_in_lds<fault><<<1, 32>>>(ramp(), fresh()); }

__global__ void raise_flags(int *flags, int bit) {
    if (!flags[threadIdx.x % 2])
        flags[threadIdx.x % 2] = 1;
    flags[2 + threadIdx.x % 2] |= bit;
}

// Each lane writes its tag with the count, and tries again unless it won.
__global__ void count_with_tags(int *out) {
    __shared__ volatile unsigned bins[4];
    bins[threadIdx.x % 4] = 0;
    unsigned tagged;
    do {
        tagged = threadIdx.x << 27 | ((bins[threadIdx.x % 4] & 0x7ffffff) + 1);
        bins[threadIdx.x % 4] = tagged;
    } while (bins[threadIdx.x % 4] != tagged);
    out[threadIdx.x] = bins[0];
}

__global__ void sum_in_lockstep(const int *in, int *out) {
    __shared__ volatile int sums[64];
    sums[threadIdx.x] = in[threadIdx.x];
    sums[threadIdx.x + 32] = 0;
    for (int step = 16; step > 0; step /= 2)
        sums[threadIdx.x] = sums[threadIdx.x] + sums[threadIdx.x + step];
    *out = sums[0];
}

CASE(idioms_of_one_wave, "") {
    raise_flags<<<1, 32>>>(zeros(), 4);
    count_with_tags<<<1, 32>>>(fresh());
    sum_in_lockstep<<<1, 32>>>(ramp(), fresh());
}

// Shuffles.

template <bool fault> __global__ void broadcast_to_odd_lanes(int *out) {
    if (threadIdx.x % 2)
        out[threadIdx.x] = __shfl(int(threadIdx.x) + 100, fault ? 0 : 1); // here
}
CASE(broadcast_from_an_idle_lane, "inactive-lane") { broadcast_to_odd_lanes<fault><<<1, 32>>>(fresh()); }

template <bool fault> __global__ void partial_minimum(const float *in, float *out, int size) {
    if (threadIdx.x >= size)
        return;
    float least = in[threadIdx.x];
    for (int step = 16; step > 0; step /= 2) {
        float other = __shfl_down(least, step); // here
        if (fault || threadIdx.x + step < size)
            least = fminf(least, other);
    }
    if (threadIdx.x == 0)
        *out = least; // here
}
CASE(reduction_over_ended_lanes, "inactive-lane") {
    partial_minimum<fault><<<1, 32>>>(ramp<float>(), fresh<float>(), 20);
}

// The upper lanes read lanes that do not exist, and branch on what they get. Nothing of that reaches lane 0.
__global__ void largest_of_sixteen(const int *in, int *out) {
    int largest = in[threadIdx.x], changes = 0;
    for (int step = 8; step > 0; step /= 2)
        if (int other = __shfl_down(largest, step); other > largest) {
            asm volatile("" : "+v"(changes));
            largest = other;
        }
    if (threadIdx.x == 0)
        *out = largest;
}
CASE(unused_results_of_shuffles, "") {
    largest_of_sixteen<<<1, 16>>>(ramp(), fresh());
    largest_of_sixteen<<<1, 16>>>(zeros(), fresh());
}

// Waits.

#if defined(__GFX12__)
#define LOAD "global_load_b32"
#define READ "ds_load_b32"
#define WAIT_FOR_LOADS(left) "s_wait_loadcnt " #left
#define WAIT_FOR_READS "s_wait_dscnt 0"
#else
#define LOAD "global_load_dword"
#define READ "ds_read_b32"
#define WAIT_FOR_LOADS(left) "s_waitcnt vmcnt(" #left ")"
#define WAIT_FOR_READS "s_waitcnt lgkmcnt(0)"
#endif

template <bool fault> __global__ void two_loads(const int *in, int *out) {
    int first, second;
    asm volatile(LOAD " %0, %1, off" : "=&v"(first) : "v"(in + threadIdx.x));
    asm volatile(LOAD " %0, %1, off" : "=&v"(second) : "v"(in + threadIdx.x + 32)); // here
    asm volatile(WAIT_FOR_LOADS(1) : "+v"(first));
    if (!fault)
        asm volatile(WAIT_FOR_LOADS(0) : "+v"(second));
    out[threadIdx.x] = first * second; // here
}
CASE(wait_leaves_one_load, "missing-wait") { two_loads<fault><<<1, 32>>>(ramp(), fresh()); }

template <bool fault> __global__ void read_in_assembly(int *out) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    int value;
    asm volatile(READ " %0, %1" : "=&v"(value) : "v"(threadIdx.x * 4) : "memory"); // here
    if (fault)
        asm volatile(WAIT_FOR_LOADS(0) : "+v"(value));
    else
        asm volatile(WAIT_FOR_READS : "+v"(value));
    asm volatile("v_mov_b32 %0, %0" : "+v"(value)); // here
    out[threadIdx.x] = value;
}
CASE(wait_for_the_wrong_counter, "missing-wait") { read_in_assembly<fault><<<1, 32, 128>>>(fresh()); }

// Bit-fields.

struct Bits {
    unsigned low : 3, flag : 1, rest : 28;
};

template <bool fault> __global__ void assign_fields(Bits *bits, unsigned value) {
    bits[threadIdx.x].low = 1;
    bits[threadIdx.x + 32].low = 7;
    bits[threadIdx.x + 64].flag = 1;
    bits[threadIdx.x + 96].rest = value;
    if (threadIdx.x == 0)
        bits[128].low = value;
    if (fault)
        bits[threadIdx.x + 160].rest += value; // here
}
__global__ void read_fields(const Bits *bits, int *out) { out[threadIdx.x] = bits[threadIdx.x + 32].low * 3; }
CASE(bit_field_added_to, "uninitialised-read") {
    Bits *bits = fresh<Bits>();
    assign_fields<fault><<<1, 32>>>(bits, 5);
    read_fields<<<1, 32>>>(bits, fresh());
}

__global__ void set_bits(int *masks) {
    masks[threadIdx.x] |= 1 << threadIdx.x; // here
}
CASE(mask_not_cleared, "uninitialised-read") { set_bits<<<1, 16>>>(fault ? fresh() : zeros()); }

// Volatile reads.

template <bool fault> __global__ void hand_over(volatile int *result, int *out, int writer) {
    if (blockIdx.x == writer) {
        *result = 42; // here
    } else {
        while (!fault && !*result) {
        }
        *out = *result; // here
    }
}
CASE(volatile_read_after_the_write, "global-race") { hand_over<fault><<<2, 1>>>(zeros(), fresh(), 0); }
CASE(volatile_read_before_the_write, "global-race") { hand_over<fault><<<2, 1>>>(zeros(), fresh(), 1); }

// Addresses.

__global__ void write_at(char *bytes, int row, int stride) {
    bytes[row * stride] = 1; // here
}
CASE(signed_offset_wraps, "bad-access") {
    write_at<<<1, 1>>>(reinterpret_cast<char *>(fresh<short>(0x48000000)), fault ? 0x8800 : 0x7000, 0x10000);
}

__global__ void write_before(int *values, unsigned index) {
    values[index - 1] = 1; // here
}
CASE(unsigned_index_wraps, "bad-access") { write_before<<<1, 1>>>(fresh(), !fault); }

template <bool fault> void use_after_reuse(int size) {
    int *stale = fresh(size), *latest;
    hipFree(stale);
    for (int round = 0; round < 3; ++round)
        hipFree(fresh(size));
    latest = fresh(size);
    write_before<<<1, 1>>>(fault ? stale : latest, 1);
}
CASE(stale_pointer_to_12_megabytes, "bad-access") { use_after_reuse<fault>(3 << 20); }
CASE(stale_pointer_to_256_megabytes, "bad-access") { use_after_reuse<fault>(64 << 20); }

// The host.

__global__ void fill(int *values) {
    values[global_id()] = global_id(); // here
}
__global__ void raise_flag(volatile int *flag) { *flag = 1; }

hipStream_t side_stream() {
    hipStream_t stream;
    hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
    return stream;
}

int *pinned(int size = count) {
    int *values;
    hipHostMalloc(&values, size * sizeof(int));
    return static_cast<int *>(memset(values, 0, size * sizeof(int)));
}

CASE(host_reads_managed_memory, "host-race") {
    int *values;
    hipMallocManaged(&values, 3 * count * sizeof(int));
    fill<<<3 * blocks, threads>>>(values);
    if (!fault)
        hipDeviceSynchronize();
    printf("%d\n", values[count + 5]);
}

CASE(host_reads_a_copy, "host-race") {
    int *values = pinned(2);
    hipStream_t first = side_stream(), second = side_stream();
    int *source = ramp();
    hipMemcpyAsync(values, source, sizeof(int), hipMemcpyDefault, first);
    hipMemcpyAsync(values + 1, source, sizeof(int), hipMemcpyDefault, second);
    hipStreamSynchronize(first);
    printf("%d\n", values[fault]);
}

CASE(host_reads_a_memset, "host-race") {
    int *values = pinned();
    fault ? hipMemsetAsync(values, 1, count * sizeof(int)) : hipMemset(values, 1, count * sizeof(int));
    printf("%d\n", values[5]);
}

CASE(order_through_a_polled_flag, "stream-race") {
    int *values = fresh(), *flag = pinned(1);
    hipStream_t first = side_stream(), second = side_stream();
    fill<<<blocks, threads, 0, first>>>(values);
    if (!fault) {
        raise_flag<<<1, 1, 0, first>>>(flag);
        while (!*static_cast<volatile int *>(flag)) {
        }
    }
    hipMemsetAsync(values, 0, count * sizeof(int), second);
}

CASE(order_through_a_host_function, "stream-race") {
    static std::atomic<bool> done;
    int *values = fresh();
    hipStream_t first = side_stream(), second = side_stream();
    fill<<<blocks, threads, 0, first>>>(values);
    if (!fault) {
        hipLaunchHostFunc(first, [](void *) { done = true; }, nullptr);
        while (!done) {
        }
    }
    hipMemsetAsync(values, 0, count * sizeof(int), second);
}

// Arrays that have a neighbour.

template <bool fault> __global__ void read_next(int *out, int one) {
    __shared__ int first[64], second[64];
    first[threadIdx.x] = 1;
    second[threadIdx.x] = 2;
    __syncthreads();
    out[threadIdx.x] = first[threadIdx.x + fault * one] + second[63 - threadIdx.x]; // here
}
CASE(read_of_the_next_shared_array, "array-overrun") { read_next<fault><<<1, 64>>>(fresh(), 1); }

template <bool fault> __global__ void fill_tile(float *out, int rows) {
    __shared__ float tile[8][32];
    __shared__ float sums[32];
    for (int row = 0; row < rows + fault; ++row)
        tile[row][threadIdx.x] = row; // here
    __syncthreads();
    sums[threadIdx.x] = tile[threadIdx.x % 8][0]; // here
    __syncthreads();
    out[threadIdx.x] = sums[31 - threadIdx.x]; // here
}
CASE(write_into_the_next_shared_array, "array-overrun") { fill_tile<fault><<<1, 32>>>(fresh<float>(), 8); }

template <bool fault> __global__ void count_with_a_neighbour(const int *in, int *out) {
    __shared__ int bins[32], totals[32];
    bins[threadIdx.x] = 0;
    __syncthreads();
    totals[threadIdx.x] = 0; // here
    __syncthreads();
    atomicAdd(&bins[in[threadIdx.x] - !fault], 1); // here
    __syncthreads();
    out[threadIdx.x] = bins[31 - threadIdx.x] + totals[threadIdx.x / 2]; // here
}
CASE(atomic_in_the_next_shared_array, "array-overrun") { count_with_a_neighbour<fault><<<1, 32>>>(ramp(), fresh()); }

namespace tables {
__device__ int low[64], high[64], highest[64];
__constant__ int weights[8] = {1}, biases[8] = {1}, spare[8] = {1};

template <bool fault> __global__ void write_variable(int one) {
    high[threadIdx.x + fault * one] = low[threadIdx.x] + highest[threadIdx.x]; // here
}
template <bool fault> __global__ void read_constant(int *out, int index) {
    *out = weights[index] + biases[index + fault] + spare[index]; // here
}
} // namespace tables
CASE(write_past_a_device_array, "array-overrun") { tables::write_variable<fault><<<1, 64>>>(1); }
CASE(read_past_a_constant_array, "array-overrun") { tables::read_constant<fault><<<1, 1>>>(fresh(), 7); }

template <class T> __device__ T reversed(T value) {
    __shared__ T staged[64];
    staged[threadIdx.x] = value;
    __syncthreads();
    return staged[63 - threadIdx.x];
}

__device__ void clear(int *first, int *low) {
    first[threadIdx.x] = 0;
    low[threadIdx.x] = 0;
}

// Each of these reaches one array where the source has the name of another.
__global__ void borrow_names(int *out, int choice) {
    __shared__ int first[64], second[64], *either[2];
    __shared__ int2 pairs[64], copies[64];
    __shared__ short left, right;
    extern __shared__ int dynamic[], overlaid[];
    int own = threadIdx.x, other = 63 - own;
    first[own] = dynamic[own] = reversed(own) + reversed(1.0 * own);
    clear(second, tables::high);
    pairs[own] = {own, choice};
    if (own == 0) {
        either[choice] = second;
        left = right = choice;
    }
    __syncthreads();
    copies[own] = pairs[other];
    int sum = first[other] > choice ? second[other] : first[other / 2];
    sum += either[choice][other] + overlaid[other] + left + right;
    {
        int *first = second;
        sum += first[other / 3];
    }
    for (int round = 0; round < out[64 + own]; ++round)
        sum = sum * first[round] + second[own];
    __syncthreads();
    out[own] = sum + copies[other].y + (choice ? first : second)[other / 5];
}
CASE(names_that_mean_another_array, "") { borrow_names<<<1, 64, 256>>>(zeros(), 1); }

int main(int, char **arguments) {
    const Case &chosen = cases.at(arguments[1]);
    (strcmp(arguments[2], "faulty") ? chosen.healthy : chosen.faulty)();
    hipDeviceSynchronize();
}
