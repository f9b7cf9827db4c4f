// Kernels that are right at one width alone, each beside a healthy twin; then healthy kernels whose memory differs
// between the widths for a good reason. None checks a result. See ../faults/cases.h.
//
//     widths CASE faulty       or healthy
#include "../faults/cases.h"

#include <hip/hip_fp16.h>
#include <vector>

using bf16 = __bf16;

// The same on every run, between -1 and 1.
template <class T = float> T *noise(int size = count) {
    std::vector<T> on_host(size);
    unsigned state = 1;
    for (T &value : on_host)
        value = T(int(state = state * 1664525 + 1013904223) / 2147483648.0);
    T *values = fresh<T>(size);
    hipMemcpy(values, on_host.data(), size * sizeof(T), hipMemcpyDefault);
    return values;
}

int card_width() {
    int lanes;
    hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0);
    return lanes;
}

__device__ int lane() { return threadIdx.x % warpSize; }
__device__ int wave() { return global_id() / warpSize; }

template <class T> __device__ T from_lane(T value, int mask) {
    if constexpr (sizeof(T) == 2)
        return __builtin_bit_cast(T, short(__shfl_xor(int(__builtin_bit_cast(short, value)), mask)));
    else
        return __shfl_xor(value, mask);
}

template <class T> __device__ T wave_sum(T value, int lanes = warpSize) {
    for (int mask = lanes / 2; mask > 0; mask /= 2)
        value += from_lane(value, mask);
    return value;
}

template <class T> __device__ T block_sum(T value, int lanes = warpSize) {
    __shared__ T sums[threads / 32];
    value = wave_sum(value, lanes);
    __syncthreads();
    if (lane() == 0)
        sums[threadIdx.x / warpSize] = value;
    __syncthreads();
    T total = 0;
    for (int i = 0; i < threads / warpSize; ++i)
        total += sums[i];
    return total;
}

// Faults.

template <bool fault, class T> __global__ void sum_blocks(const T *in, T *out) {
    T total = block_sum(in[global_id()], fault ? 32 : warpSize);
    if (threadIdx.x == 0)
        out[blockIdx.x] = total; // here
}
CASE(sum_of_floats, "differs") { sum_blocks<fault><<<blocks, threads>>>(noise(), fresh<float>()); }
CASE(sum_of_doubles, "differs") { sum_blocks<fault><<<blocks, threads>>>(noise<double>(), fresh<double>()); }
CASE(sum_of_halves, "differs") { sum_blocks<fault><<<blocks, threads>>>(noise<_Float16>(), fresh<_Float16>()); }
CASE(sum_of_integers, "differs") { sum_blocks<fault><<<blocks, threads>>>(ramp(), fresh()); }

template <bool fault> __global__ void sum_to_bf16(const bf16 *in, bf16 *out) {
    float total = block_sum(float(in[global_id()]), fault ? 32 : warpSize);
    if (threadIdx.x == 0)
        out[blockIdx.x] = total; // here
}
CASE(sum_rounded_to_bf16, "differs") { sum_to_bf16<fault><<<blocks, threads>>>(noise<bf16>(), fresh<bf16>()); }

template <bool fault, class T> __global__ void sum_by_atomics(const T *in, T *out) {
    T sum = wave_sum(in[global_id()]);
    if (threadIdx.x % (fault ? 32 : warpSize) == 0)
        atomicAdd(out, sum); // here
}
CASE(atomic_floats, "differs") { sum_by_atomics<fault><<<blocks, threads>>>(noise(), zeros<float>()); }
CASE(atomic_doubles, "differs") { sum_by_atomics<fault><<<blocks, threads>>>(noise<double>(), zeros<double>()); }
CASE(atomic_integers, "differs") { sum_by_atomics<fault><<<blocks, threads>>>(ramp(), zeros()); }

template <bool fault> __global__ void assume_64(const int *in, int *out) {
    int sum = wave_sum(in[global_id()]);
    if (threadIdx.x % (fault ? 64 : warpSize) == 0)
        atomicAdd(out, sum); // here
}
CASE(leader_of_64, "differs") { assume_64<fault><<<blocks, threads>>>(ramp(), zeros()); }

// Where each element goes depends on the order of the waves. How many there are does not.
template <bool fault> __global__ void compact(const float *in, float *out, int *kept) {
    float value = in[global_id()];
    unsigned long long votes = __ballot(value > 0);
    if (value > 0)
        out[atomicAdd(kept, 1)] = value;
    if (lane() == 0)
        atomicAdd(kept + 1, fault ? __popc(votes) : __popcll(votes)); // here
}
CASE(ballot_in_32_bits, "differs") { compact<fault><<<blocks, threads>>>(noise(), zeros<float>(), zeros()); }

template <bool fault> __global__ void broadcast(const float *in, float *out) {
    out[global_id()] = __shfl(in[global_id()], 0, fault ? warpSize : 32); // here
}
CASE(shuffle_with_no_width, "differs") { broadcast<fault><<<blocks, threads>>>(noise(), fresh<float>()); }

template <bool fault> __global__ void sum_rows(const float *in, float *out, int rows, int columns) {
    for (int row = wave(); row < rows; row += fault ? rows : gridDim.x * threads / warpSize) {
        float sum = 0;
        for (int column = lane(); column < columns; column += warpSize)
            sum += in[row * columns + column];
        if (sum = wave_sum(sum); lane() == 0)
            out[row] = sum; // here
    }
}
CASE(too_few_waves_for_the_rows, "differs") { sum_rows<fault><<<1, threads>>>(noise(), fresh<float>(), 8, 100); }

template <bool fault> __global__ void sum_groups(const float *in, float *out) {
    int lanes = fault ? warpSize : 32;
    if (float sum = wave_sum(in[global_id()], lanes); threadIdx.x % lanes == 0)
        out[global_id() / 32] = sum; // here
}
CASE(groups_of_32_and_of_a_wave, "differs") { sum_groups<fault><<<blocks, threads>>>(noise(), zeros<float>()); }

template <bool fault> __global__ void last_of_64(const int *in, int *out) {
    if ((fault ? __lane_id() : threadIdx.x) == 63)
        out[0] = in[threadIdx.x]; // here
}
CASE(lane_that_one_card_lacks, "differs") { last_of_64<fault><<<1, 64>>>(ramp(), fresh()); }

// Its indices come from divisions, and its values go through exp(), sqrt() and a local array.
template <bool fault> __global__ void softmax(const float *in, float *out, int columns, long stride) {
    int row = global_id() / columns, column = global_id() % stride;
    float table[40];
    for (int i = 0; i < 40; ++i)
        table[i] = in[i] * 0.5f;
    float weight = column < 200 ? expf(in[row * columns + column] + table[column % 40]) : expf(-INFINITY * columns);
    out[global_id()] = weight / sqrtf(block_sum(weight, fault ? 32 : warpSize)); // here
}
CASE(normalised_row, "differs") { softmax<fault><<<blocks, threads>>>(noise(), fresh<float>(), threads, threads); }

template <bool fault> __global__ void partial_sums(const float *in, float *partials) {
    if (float sum = wave_sum(in[global_id()]); lane() == 0)
        partials[wave()] = sum;
}
template <bool fault> __global__ void finish_sums(const float *partials, float *out) {
    float sum = 0;
    for (int i = 0; i < count / (fault ? 64 : warpSize); ++i)
        sum += partials[i];
    *out = sum; // here
}
CASE(second_stage_counts_waves_of_64, "differs") {
    float *partials = fresh<float>();
    partial_sums<fault><<<blocks, threads>>>(noise(), partials);
    finish_sums<fault><<<1, 1>>>(partials, fresh<float>());
}

__global__ void doubled(const float *in, float *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }
CASE(first_of_two_kernels, "differs") {
    float *sums = fresh<float>();
    sum_blocks<fault><<<blocks, threads>>>(noise(), sums);
    doubled<<<1, blocks>>>(sums, fresh<float>());
}

__device__ int in_variable[blocks];
struct Table {
    const int *rows[2];
};
template <bool fault> __global__ void through_pointers(const Table *table) {
    if (int total = block_sum(table->rows[1][global_id()], fault ? 32 : warpSize); threadIdx.x == 0)
        in_variable[blockIdx.x] = total; // here
}
CASE(table_of_pointers_and_a_variable, "differs") {
    Table on_host{ramp(), ramp()}, *table = fresh<Table>(1);
    hipMemcpy(table, &on_host, sizeof on_host, hipMemcpyDefault);
    through_pointers<fault><<<blocks, threads>>>(table);
}

// Faults in kernels whose arguments have bytes that differ, and that they do not use.

// As a host's stack is: with stale pointers to the card's memory, in other places on each run.
template <class T> T *littered() {
    void **words = new void *[sizeof(T) / 8 + 1], *stale[] = {fresh(), fresh(32 << 20), words};
    for (size_t word = 0; word <= sizeof(T) / 8; ++word)
        words[word] = static_cast<char *>(stale[(word + card_width() / 32) % 3]) + card_width() / 32 * 257;
    return reinterpret_cast<T *>(words);
}

// Like PyTorch's TensorInfo.
struct Strided {
    const float *data;
    int sizes[25], strides[25], dimensions;

    __device__ float at(int index) const {
        int offset = 0;
        for (int axis = dimensions - 1; axis > 0; index /= sizes[axis--])
            offset += index % sizes[axis] * strides[axis];
        return data[offset + index * strides[0]];
    }
};

Strided &strided(int stride = 1) {
    Strided &tensor = *littered<Strided>();
    tensor.data = noise(2 * count);
    tensor.dimensions = 2;
    tensor.sizes[0] = blocks;
    tensor.sizes[1] = tensor.strides[0] = threads;
    tensor.strides[1] = stride;
    return tensor;
}

// One that is changed is first copied to scratch.
template <bool fault, bool changes> __global__ void sum_strided(Strided in, float *out) {
    if (changes)
        in.strides[in.dimensions - 1] *= 2;
    if (float total = block_sum(in.at(global_id()), fault ? 32 : warpSize); threadIdx.x == 0)
        out[blockIdx.x] = total; // here
}
CASE(structure_partly_set, "differs") { sum_strided<fault, false><<<blocks, threads>>>(strided(), fresh<float>()); }
CASE(structure_copied_whole, "differs") { sum_strided<fault, true><<<blocks, threads>>>(strided(), fresh<float>()); }

struct Options {
    bool negates;
    float *out;
    signed char shift;
    _Float16 scale;
    const char *on_the_host;
    bool has_bias, is_unset;
    const float *bias;
    short stride;
};
template <bool fault> __global__ void sum_with_options(const float *in, Options options) {
    float value = in[global_id() * options.stride] * float(options.scale) + options.shift;
    if (options.has_bias)
        value += options.bias[threadIdx.x];
    if (float total = block_sum(options.negates ? -value : value, fault ? 32 : warpSize); threadIdx.x == 0)
        options.out[blockIdx.x] = total; // here
}

Options &options() {
    Options &chosen = *littered<Options>();
    chosen.negates = true;
    chosen.has_bias = false;
    chosen.out = fresh<float>();
    chosen.scale = chosen.shift = chosen.stride = 1;
    return chosen;
}
CASE(padding_among_arguments, "differs") { sum_with_options<fault><<<blocks, threads>>>(noise(), options()); }

CASE(input_beside_what_differs, "differs") {
    float *values = noise(2 * count);
    hipMemset(values + count, card_width(), 4);
    sum_blocks<fault><<<blocks, threads>>>(values, fresh<float>());
}

// Faults in launches whose shape the host chose by the width.

template <bool fault> __global__ void row_for_each_wave(const float *in, float *out, int rows, int columns) {
    float sum = 0;
    for (int column = lane(); wave() < rows && column < columns; column += fault ? 64 : warpSize)
        sum += in[wave() * columns + column];
    if (sum = wave_sum(sum); wave() < rows && lane() == 0)
        out[wave()] = sum; // here
}
CASE(workgroup_of_one_wave, "differs") {
    row_for_each_wave<fault><<<8, card_width()>>>(noise(), fresh<float>(), 8, 100);
}
CASE(grid_by_the_width, "differs") {
    row_for_each_wave<fault><<<16 / (threads / card_width()), threads>>>(noise(), fresh<float>(), 16, 64);
}

template <bool fault, int lanes, int factor> __global__ void sum_at_width(const int *in, int *out) {
    if (int sum = wave_sum(in[global_id()], fault ? 32 : lanes); threadIdx.x % lanes == 0)
        atomicAdd(out, factor * sum); // here
}
CASE(width_in_a_template, "differs") {
    bool is_wide = card_width() == 64;
    (is_wide ? sum_at_width<false, 64, 2> : sum_at_width<false, 32, 2>)<<<blocks, threads>>>(ramp(), zeros());
    (is_wide ? sum_at_width<fault, 64, 1> : sum_at_width<fault, 32, 1>)<<<blocks, threads>>>(ramp(), zeros());
}

template <bool fault> __global__ void copy_rows(const int *in, int *out) {
    for (int column = threadIdx.x; column < threads; column += fault ? 64 : blockDim.x)
        out[blockIdx.x * threads + column] = in[column]; // here
}
CASE(copy_that_skips_columns, "differs") { copy_rows<fault><<<blocks, card_width()>>>(ramp(), fresh()); }

template <bool fault> __global__ void sum_strides(const int *in, int *out, bool is_partial) {
    int sum = 0;
    for (int i = global_id(); i < count; i += gridDim.x * blockDim.x)
        sum += in[i];
    if (sum = wave_sum(sum, fault ? 32 : warpSize); threadIdx.x == 0 && is_partial)
        out[blockIdx.x] = sum;
    else if (threadIdx.x == 0)
        atomicAdd(out, sum); // here
}
CASE(grid_that_strides, "differs") { sum_strides<fault><<<blocks, card_width()>>>(ramp(), zeros(), false); }

// Healthy.

CASE(partial_sums_of_other_shares, "") { sum_strides<false><<<blocks, card_width()>>>(ramp(), fresh(), true); }
CASE(partial_sums_of_other_grids, "") {
    sum_strides<false><<<card_width() == 64 ? 13 : 3, card_width()>>>(ramp(), fresh(), true);
}

__global__ void volunteer(volatile int *chosen) {
    if (lane() == 0)
        *chosen = global_id();
}
CASE(atomic_stores_to_one_place, "where they have a scope") { volunteer<<<1, threads>>>(fresh()); }

__global__ void residue(const float *in, float *out) {
    float value = 1000 * in[global_id()] + 1e4f, mean = block_sum(value) / threads, left = block_sum(value - mean);
    out[global_id()] = left / (fabsf(left) + 1e-3f);
    out[count + global_id()] = left;
}
CASE(all_terms_cancel, "") { residue<<<blocks, threads>>>(noise(), fresh<float>(2 * count)); }

// Lanes that stride over a row sum it in an order that depends on the width.
__global__ void decide(const float *in, int *signs, int *steps, int *count_of_positive) {
    float sum = 0;
    for (int i = lane(); i < threads; i += warpSize)
        sum += in[blockIdx.x + i];
    for (int i = lane(); i < threads; i += warpSize)
        sum -= in[blockIdx.x + threads - 1 - i];
    sum = wave_sum(sum);
    if (threadIdx.x == 0) {
        signs[blockIdx.x] = sum > 0;
        steps[blockIdx.x] = floorf(sum);
        if (sum > 0)
            atomicAdd(count_of_positive, 1);
    }
}
CASE(rounding_turns_a_decision, "") { decide<<<64, 64>>>(noise(), fresh(), fresh(), zeros()); }

__global__ void add_narrow(const float *in, __half2 *pairs, float *seen, float *sum) {
    unsafeAtomicAdd(pairs + threadIdx.x % 2, __half2(in[global_id()], in[count - 1 - global_id()]));
    seen[global_id()] = atomicAdd(sum, in[global_id()]);
}
CASE(order_of_float_atomics, "") {
    add_narrow<<<blocks, threads>>>(noise(), zeros<__half2>(), fresh<float>(), zeros<float>());
}

__global__ void claim(int *slots, int *last, int *queue, int *owners) {
    for (int slot = global_id() % 7; atomicCAS(slots + slot, 0, global_id() + 1) != 0;)
        ++slot;
    atomicExch(last, global_id());
    for (int item; lane() == 0 && (item = atomicAdd(queue, 1)) < 100;)
        owners[item] = global_id();
}
CASE(order_of_tickets_and_claims, "") { claim<<<1, threads>>>(zeros(), zeros(), zeros(), fresh()); }

__device__ __noinline__ int callee(int x) { return x + 1; }
__global__ void addresses(int *target, void **out, unsigned *hashes, long long *times) {
    out[threadIdx.x] = threadIdx.x ? static_cast<void *>(target + threadIdx.x) : reinterpret_cast<void *>(callee);
    hashes[threadIdx.x] = reinterpret_cast<uintptr_t>(target + threadIdx.x) * 2654435761u >> 7;
    times[threadIdx.x] = clock64();
}
CASE(pointers_and_clocks, "") { addresses<<<1, 64>>>(fresh(), fresh<void *>(), fresh<unsigned>(), fresh<long long>()); }

struct Padded {
    char tag;
    double value;
    short code;
};
__global__ void copy_padding(const int *in, Padded *out) {
    __shared__ Padded staged[threads];
    Padded own;
    own.tag = own.code = own.value = in[threadIdx.x];
    staged[threadIdx.x] = own;
    __syncthreads();
    out[threadIdx.x] = staged[threadIdx.x ^ 33];
    out[threads + threadIdx.x] = own;
}
CASE(padding, "") { copy_padding<<<1, threads>>>(ramp(), fresh<Padded>()); }

__global__ void by_wave(const int *in, int *sums, int *largest, int *waves) {
    if (int sum = wave_sum(in[global_id()]); lane() == 0) {
        sums[blockIdx.x * 32 + threadIdx.x / warpSize] = sum;
        largest[wave()] = 7;
        atomicAdd(waves, 1);
    }
}
CASE(a_result_for_each_wave, "") { by_wave<<<blocks, threads>>>(ramp(), zeros(), fresh(), zeros()); }

__global__ void stripe(const int *in, int *out) {
    for (int item = 0; item < 2; ++item)
        out[(wave() * 2 + item) * warpSize + lane()] = in[global_id() * 2 + item];
}
CASE(striped_by_wave, "") { stripe<<<2, threads>>>(ramp(), fresh()); }

__global__ void tell_width(int *out) { *out = warpSize; }
CASE(the_width_itself, "") { tell_width<<<1, 1>>>(fresh()); }

__global__ void scan_waves(const float *in, float *scanned) {
    float sum = in[global_id()];
    for (int step = 1; step < warpSize; step *= 2)
        if (float below = __shfl_up(sum, step); lane() >= step)
            sum += below;
    scanned[global_id()] = sum;
}
__global__ void join_scans(const float *scanned, float *out) {
    float sum = scanned[global_id()];
    for (int earlier = 0; earlier < wave(); ++earlier)
        sum += scanned[(earlier + 1) * warpSize - 1];
    out[global_id()] = sum;
}
CASE(scratch_between_two_kernels, "") {
    float *scanned = fresh<float>();
    scan_waves<<<blocks, threads>>>(noise(), scanned);
    join_scans<<<blocks, threads>>>(scanned, fresh<float>());
}

// The second kernel's results differ, but by the order of the first one's atomics.
__global__ void gather_and_count(int *kept, int *list, int *counts) {
    list[atomicAdd(kept, 1)] = global_id();
    if (lane() == 0)
        counts[wave()] = warpSize;
}
__global__ void use_list(const int *list, const int *counts, int *out) {
    out[global_id()] = list[global_id()] * global_id() + counts[wave()] / warpSize;
}
CASE(scratch_beside_an_unordered_list, "") {
    int *list = fresh(), *counts = fresh();
    gather_and_count<<<blocks, threads>>>(zeros(), list, counts);
    use_list<<<blocks, threads>>>(list, counts, fresh());
}

__global__ void with_workspace(const int *in, int *workspace, int *out) {
    workspace[threadIdx.x] = wave_sum(in[threadIdx.x]);
    __syncthreads();
    int sum = 0;
    for (int i = 0; i < threads; i += warpSize)
        sum += workspace[i];
    out[threadIdx.x] = sum;
}
CASE(scratch_within_a_kernel, "") { with_workspace<<<1, threads>>>(ramp(), fresh(), fresh()); }

// Healthy, and noted or not to be compared.

__global__ void number_threads(int *out) {
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        out[i] = threadIdx.x;
}
CASE(numbers_of_threads, "note") { number_threads<<<1, 2 * card_width()>>>(fresh()); }

CASE(other_stride_in_a_structure, "other arguments") {
    sum_strided<false, false><<<1, threads>>>(strided(card_width() / 32), fresh<float>());
}
CASE(other_stride_in_a_copy, "other arguments") {
    sum_strided<false, true><<<1, threads>>>(strided(card_width() / 32), fresh<float>());
}

template <class Change> void with_other(Change change) {
    Options &chosen = options();
    if (card_width() == 64)
        change(chosen);
    sum_with_options<false><<<1, threads>>>(noise(), chosen);
}
CASE(other_flag, "other arguments") {
    with_other([](Options &chosen) { chosen.negates = false; });
}
CASE(other_byte, "other arguments") {
    with_other([](Options &chosen) { chosen.shift = 2; });
}
CASE(other_half, "other arguments") {
    with_other([](Options &chosen) { chosen.scale = 2; });
}
CASE(other_short, "other arguments") {
    with_other([](Options &chosen) { chosen.stride = 2; });
}
CASE(other_offset, "other arguments") {
    with_other([](Options &chosen) { ++chosen.out; });
}

CASE(other_aliases, "other arguments") {
    float *values = noise();
    doubled<<<1, threads>>>(values, card_width() == 64 ? values : noise());
}

CASE(only_on_64_lanes, "launches on one card alone") {
    if (card_width() == 64)
        doubled<<<1, threads>>>(noise(), fresh<float>());
}

CASE(other_seeds, "other inputs") {
    float *values = fresh<float>();
    hipMemset(values, card_width(), count * sizeof(float));
    doubled<<<1, threads>>>(values, fresh<float>());
}

__global__ void overwrite(int *out) { out[0] = wave(); }
CASE(last_writer_wins, "a race") { overwrite<<<blocks, threads>>>(fresh()); }

CASE(large_result, "too much memory") { number_threads<<<1, 64>>>(fresh(2 << 20)); }

int main(int, char **arguments) {
    const Case &chosen = cases.at(arguments[1]);
    (strcmp(arguments[2], "faulty") ? chosen.healthy : chosen.faulty)();
    hipDeviceSynchronize();
}
