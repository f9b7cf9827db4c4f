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

template <bool fault> __global__ void count_in_volatile(volatile int *total) {
    if (fault || threadIdx.x == 0)
        *total = *total + 1; // here
}
CASE(lanes_count_in_volatile_memory, "global-race") { count_in_volatile<fault><<<1, 32>>>(zeros()); }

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

// Sorted 16-bit keys soon have the poison's value side by side.
CASE(host_data_that_looks_unwritten, "uninitialised-read") {
    short keys[] = {32758, 32758, 32759, 32759};
    int *masks = fresh();
    hipMemcpy(masks, keys, sizeof keys, hipMemcpyDefault);
    set_bits<<<1, 2 + fault>>>(masks);
}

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

template <bool fault> __global__ void sum_partials(volatile float *partials, int *done, float *out) {
    partials[blockIdx.x] = 1; // here
    __threadfence();
    if (fault ? blockIdx.x != gridDim.x - 1 : atomicAdd(done, 1) != gridDim.x - 1)
        return;
    float sum = 0;
    for (int block = 0; block < gridDim.x; ++block)
        sum += partials[block]; // here
    *out = sum;
}
CASE(volatile_reads_in_a_loop, "global-race") {
    sum_partials<fault><<<4, 1>>>(zeros<float>(), zeros(), fresh<float>());
}

template <bool fault> __global__ void read_total(int *total, int *out) {
    atomicAdd(total, 1); // here
    while (!fault && *static_cast<volatile int *>(total) != gridDim.x) {
    }
    out[blockIdx.x] = *static_cast<volatile int *>(total); // here
}
CASE(volatile_read_of_an_unfinished_sum, "global-race") { read_total<fault><<<4, 1>>>(zeros(), fresh()); }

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

__global__ void add_up(float *sum) {
    unsafeAtomicAdd(sum, threadIdx.x); // here
}
CASE(host_reads_a_sum_of_floats, "host-race") {
    float *sum = reinterpret_cast<float *>(pinned(1));
    add_up<<<1, 32>>>(sum);
    if (!fault)
        hipDeviceSynchronize();
    printf("%f\n", *sum);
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
    high[32 + threadIdx.x + fault * one] = low[threadIdx.x] + highest[threadIdx.x]; // here
}
template <bool fault> __global__ void read_constant(int *out, int index) {
    *out = weights[index] + biases[index + fault] + spare[index]; // here
}
} // namespace tables
CASE(write_past_a_device_array, "array-overrun") { tables::write_variable<fault><<<1, 32>>>(1); }
CASE(read_past_a_constant_array, "array-overrun") { tables::read_constant<fault><<<1, 1>>>(fresh(), 7); }

// The same through pointers, functions and macros.

template <int size, class T> __device__ void put(T *__restrict__ to, int index, T value) {
    to[index % size] = value; // here
}
__device__ int take(const int *from, int index) {
    return *(from + index); // here
}
__device__ int take_from_row(const int (*rows)[8], int row) { return take(rows[row], threadIdx.x % 8); }
#define AT(array, index) ((array)[index])
#define CELL(y, x) grid[(y) * 8 + (x)]

enum class Way { Pointer, Moved, Helper, Nested, Reference, Cast, Macro, Atomic, Paired, Assigned };

template <bool fault, Way way> __global__ void reach_indirectly(int *out, int one) {
    __shared__ int grid[64], tile[8][8], last[64];
    int own = threadIdx.x, next = own + fault * one, sum = 0;
    grid[own] = 1; // here
    __syncthreads();
    tile[own / 8][own % 8] = 2; // here
    __syncthreads();
    last[own] = 3; // here
    __syncthreads();
    const int *half = &grid[32];
    auto walker = grid + own;
    int &cell = grid[next];
    if constexpr (way == Way::Pointer)
        sum = half[next - 32]; // here
    if constexpr (way == Way::Moved)
        for (int step = 0; step <= fault * one; ++step)
            sum = 3 * sum + *walker++; // here
    if constexpr (way == Way::Helper)
        put<100>(grid, next, own);
    if constexpr (way == Way::Nested)
        sum = take_from_row(reinterpret_cast<int (*)[8]>(grid), next / 8);
    if constexpr (way == Way::Reference)
        cell += own; // here
    if constexpr (way == Way::Cast)
        sum = ((const short *)grid)[2 * next]; // here
    if constexpr (way == Way::Macro)
        sum = CELL(next / 8, own % 8); // here
    if constexpr (way == Way::Atomic)
        atomicAdd(grid + next, 1); // here
    const int *later;
    later = grid + 1;
    later = later + own;
    if constexpr (way == Way::Assigned)
        sum = later[fault * one - 1]; // here
    if constexpr (way == Way::Paired)
        sum = grid[own / 2 + 31 + 2 * fault * one] * grid[own / 2 + 32 + 2 * fault * one]; // here
    __syncthreads();
    out[own] = sum * AT(grid, own / 2) * tile[own % 8][own / 16] * last[own / 3]; // here
}
#define INDIRECTLY(way) reach_indirectly<fault, Way::way><<<1, 64>>>(fresh(), 1)
CASE(overrun_by_a_pointer, "array-overrun") { INDIRECTLY(Pointer); }
CASE(overrun_by_a_pointer_that_moves, "array-overrun") { INDIRECTLY(Moved); }
CASE(overrun_in_a_function, "array-overrun") { INDIRECTLY(Helper); }
CASE(overrun_two_calls_down, "array-overrun") { INDIRECTLY(Nested); }
CASE(overrun_by_a_reference, "array-overrun") { INDIRECTLY(Reference); }
CASE(overrun_by_a_cast, "array-overrun") { INDIRECTLY(Cast); }
CASE(overrun_in_a_macro, "array-overrun") { INDIRECTLY(Macro); }
CASE(overrun_by_an_atomics_pointer, "array-overrun") { INDIRECTLY(Atomic); }
CASE(overrun_by_two_reads_in_one, "array-overrun") { INDIRECTLY(Paired); }
CASE(overrun_by_a_pointer_assigned_later, "array-overrun") { INDIRECTLY(Assigned); }

#define HALO 1 + 1
constexpr int inner = 2 * (20 - 5), unused = 4;

// Its neighbours are reached by no name that can be followed.
template <bool fault, const int rows = 2, int spare = 0> __global__ void pass_declared_size(int *out, int one) {
    __shared__ struct {
        int values[64];
    } before, after;
    __shared__ int sized_by_others[rows][8], edged[inner * HALO * 34];
    before.values[threadIdx.x] = after.values[threadIdx.x] = 1;
    sized_by_others[threadIdx.x / 8][threadIdx.x % 8] = 2;
    __syncthreads();
    edged[threadIdx.x] = 3; // here
    __syncthreads();
    int sum = edged[threadIdx.x + fault * one]; // here
    out[threadIdx.x] = sum * before.values[threadIdx.x / 2] * after.values[threadIdx.x / 3] * sized_by_others[one][1];
}
CASE(overrun_of_a_declared_size, "array-overrun") { pass_declared_size<fault, 8><<<1, 64>>>(fresh(), 1); }

template <bool fault> __global__ void reach_dynamic(int *out, int one) {
    __shared__ int fixed[64];
    extern __shared__ int sized[];
    sized[threadIdx.x] = 1; // here
    __syncthreads();
    AT(fixed, threadIdx.x + fault * one) = 2; // here
    __syncthreads();
    out[threadIdx.x] = fixed[threadIdx.x / 2 + 1] * sized[63 - threadIdx.x]; // here
}
CASE(overrun_into_dynamic_memory, "array-overrun") { reach_dynamic<fault><<<1, 64, 256>>>(fresh(), 1); }

namespace tables {
template <bool fault> __global__ void write_in_a_function(int index) { put<100>(high, index + fault, 5); }
} // namespace tables
CASE(device_array_in_a_function, "array-overrun") { tables::write_in_a_function<fault><<<1, 1>>>(63); }

__global__ void number(int *values) {
    values[threadIdx.x] = threadIdx.x; // here
}
CASE(device_array_from_the_host, "array-overrun") {
    void *address;
    hipGetSymbolAddress(&address, HIP_SYMBOL(tables::high));
    number<<<1, 64>>>(static_cast<int *>(address) + fault);
}

template <class T> __device__ void exchange(T &one, T &other) {
    T held = one;
    one = other;
    other = held;
}
__device__ void aim(int **pointer, int *at) { *pointer = at; }
__device__ int alternate(int *from, int *to, int rounds) {
    for (int round = 0; round < rounds; ++round) {
        to[threadIdx.x] = from[63 - threadIdx.x] + 1;
        __syncthreads();
        int *held = from;
        from = to;
        to = held;
    }
    return from[threadIdx.x];
}
#define FLIP flipped = flipped == ping ? pong : ping
#define LOOK_UP(index) ping[pong[index] % 64]
#define SHIFTED(index) ping[(index + shift) % 64]

// Each of these pointers starts in one array, and reaches another.
__global__ void change_targets(int *out, int rounds) {
    __shared__ int ping[64], pong[64], shift;
    __shared__ struct {
        int *pointer;
    } holders[2];
    int own = threadIdx.x, *front = ping, *back = pong, *aimed = ping, *flipped = ping, *bound = ping;
    int *chosen = rounds > 100 ? ping : pong, sum = 0;
    ping[own] = own;
    __syncthreads();
    pong[own] = own;
    if (own == 0) {
        shift = rounds;
        holders[rounds % 2].pointer = pong;
    }
    for (int round = 0; round < rounds; ++round) {
        __syncthreads();
        back[own] = front[63 - own];
        exchange(front, back);
    }
    __syncthreads();
    sum += alternate(ping, pong, rounds);
    int *stepping = ping;
    for (int round = 0; round < rounds; ++round) {
        sum = sum ^ *stepping;
        sum += stepping[own / 14];
        stepping = pong;
    }
    aim(&aimed, pong);
    FLIP;
    auto &alias = bound;
    alias = pong;
    int *held = holders[rounds % 2].pointer;
    __syncthreads();
    sum += aimed[own / 2] * flipped[own / 3] * bound[own / 5] * chosen[own / 6] * held[own / 7];
    sum += rounds > own ? take(ping, own / 9) : take(pong, own / 10);
    out[own] = sum + LOOK_UP(own / 11) + SHIFTED(own) + take(ping, own / 12) * take(pong, own / 13);
}
CASE(pointers_that_change_arrays, "") { change_targets<<<1, 64>>>(fresh(), 3); }

// Atomic loads and stores that are plain instructions.

__device__ int atomic_load(int *from) { return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
__device__ void atomic_store(int *to, int value) {
    __hip_atomic_store(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); // here
}
template <bool fault> __global__ void store_and_load(int *in_global, int *out) {
    __shared__ int in_lds;
    atomic_store(&in_lds, threadIdx.x);
    atomic_store(in_global, atomic_load(in_global) & threadIdx.x);
    asm volatile("" ::: "memory");
    out[threadIdx.x] = fault ? in_lds : atomic_load(&in_lds); // here
    atomic_store(&in_lds, threadIdx.x + 1);
}
CASE(plain_read_beside_atomic_stores, "lds-race") { store_and_load<fault><<<1, threads>>>(zeros(), fresh()); }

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
