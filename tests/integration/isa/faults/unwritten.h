// Memory that was never written, or is not there.
#include "cases.h"

__global__ void accumulate(const float *in, float *out) {
    out[global_id()] += in[global_id()]; // here
}
CASE(output_not_cleared, "uninitialised-read") {
    accumulate<<<blocks, threads>>>(ramp<float>(), fault ? fresh<float>() : zeros<float>());
}

__global__ void histogram(const int *in, int *bins) {
    atomicAdd(bins + in[global_id()] % 16, 1); // here
}
CASE(memset_counts_elements, "uninitialised-read") {
    int *bins = fresh(16);
    cudaMemset(bins, 0, fault ? 16 : 16 * sizeof(int));
    histogram<<<blocks, threads>>>(ramp(), bins);
}

template <bool fault> __global__ void scale_and_add(const double *in, double *out, double beta) {
    double old = fault || beta != 0 ? out[global_id()] : 0; // here
    out[global_id()] = in[global_id()] + beta * old;        // here
}
CASE(zero_times_unwritten, "uninitialised-read") {
    scale_and_add<fault><<<blocks, threads>>>(ramp<double>(), fresh<double>(), 0);
}

__global__ void mark(const float *scores, int *out) {
    if (scores[global_id()] > 100) // here
        out[global_id()] = 1;      // here
}
CASE(last_element_unwritten, "uninitialised-read") {
    float *scores = fresh<float>();
    cudaMemset(scores, 0, (count - fault) * sizeof(float));
    mark<<<blocks, threads>>>(scores, zeros());
}

__global__ void gather(const unsigned char *indices, const int *in, int *out) {
    out[global_id()] = in[indices[global_id()]]; // here
}
CASE(unwritten_index, "uninitialised-read") {
    gather<<<blocks, threads>>>(fault ? fresh<unsigned char>() : zeros<unsigned char>(), ramp(), fresh());
}

struct Padded {
    char tag;
    double value;
};
__global__ void fill_fields(Padded *records, bool all) {
    records[global_id()].tag = 1;
    if (all)
        records[global_id()].value = 2;
}
__global__ void copy_records(const Padded *in, Padded *out) {
    __shared__ Padded staged[threads];
    staged[threadIdx.x] = in[global_id()];
    __syncthreads();
    out[global_id()] = staged[threads - 1 - threadIdx.x];
}
__global__ void use_fields(const Padded *records, double *out) {
    out[global_id()] = records[global_id()].tag + records[global_id()].value; // here
}
// Both forms copy padding that was never written.
CASE(field_unwritten_and_copied, "uninitialised-read") {
    Padded *records = fresh<Padded>(), *copies = fresh<Padded>();
    fill_fields<<<blocks, threads>>>(records, !fault);
    copy_records<<<blocks, threads>>>(records, copies);
    use_fields<<<blocks, threads>>>(copies, fresh<double>());
}

template <bool fault> __global__ void shared_counts(const int *in, int *out) {
    __shared__ int bins[16];
    if (!fault && threadIdx.x < 16)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(bins + in[threadIdx.x] % 16, 1);
    __syncthreads();
    if (threadIdx.x < 16)
        out[threadIdx.x] = bins[threadIdx.x]; // here
}
CASE(shared_bins_not_cleared, "uninitialised-read") { shared_counts<fault><<<1, threads>>>(ramp(), fresh()); }

// Both forms load the unwritten tail of the tile. The healthy one discards it.
template <bool fault> __global__ void partial_tile(const float *in, float *out, int size) {
    __shared__ float tile[threads];
    if (threadIdx.x < size)
        tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    float other = ((volatile float *)tile)[threadIdx.x ^ 128];                      // here
    out[threadIdx.x] = fault || (threadIdx.x ^ 128) < size ? other * other + 1 : 0; // here
}
CASE(tail_of_a_partial_tile, "uninitialised-read") {
    partial_tile<fault><<<1, threads>>>(ramp<float>(), fresh<float>(), 200);
}

template <bool fault> __global__ void halo(const int *in, int *out) {
    __shared__ int tile[threads + 1];
    tile[threadIdx.x] = in[threadIdx.x];
    if (!fault && threadIdx.x == 0)
        tile[threads] = in[threads];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x + 1]; // here
}
CASE(halo_not_loaded, "uninitialised-read") { halo<fault><<<1, threads>>>(ramp(), fresh()); }

__global__ void shifted(const int *in, int *out, int shift) {
    __shared__ int tile[threads];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x / 2 + shift] + 1; // here
}
CASE(shared_read_past_the_end, "lds-out-of-range") { shifted<<<1, threads>>>(ramp(), fresh(), fault ? 1000 : 100); }

__global__ void staged(int *out) {
    extern __shared__ int dynamic[];
    dynamic[threadIdx.x] = threadIdx.x; // here
    __syncthreads();
    out[threadIdx.x] = dynamic[threadIdx.x ^ 1];
}
CASE(dynamic_size_counts_elements, "bad-access") {
    staged<<<1, threads, fault ? threads : threads * sizeof(int)>>>(fresh());
}

template <bool fault> __global__ void bounded(int *out, int size) {
    if (global_id() < size + fault)
        out[global_id()] = 1; // here
}
CASE(write_one_past_the_end, "bad-access") { bounded<fault><<<blocks, threads>>>(fresh(1000), 1000); }

CASE(use_after_free, "bad-access") {
    int *values = fresh();
    if (fault)
        cudaFree(values);
    bounded<false><<<blocks, threads>>>(values, count);
}
