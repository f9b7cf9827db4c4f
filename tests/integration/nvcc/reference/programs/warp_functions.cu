// Every warp function and block barrier: in whole and partly full warps, in branches, and after lanes have returned.
// test: -O0
#include "warp_cases.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> __device__ void shuffle_type(Thread t, Digest &out) {
    T value = ref::Operand{Bits(t.draw(1)) << 32 | t.draw(2)}.as<T>();
    out << __shfl_sync(full, value, t.draw(3)) << __shfl_up_sync(full, value, 3) << __shfl_down_sync(full, value, 5, 8)
        << __shfl_xor_sync(full, value, 17);
}

template <class T> __device__ void match_type(Thread t, Digest &out) {
    // Zeros of both signs and a NaN, if these are floats.
    const Bits top = 1ull << (8 * sizeof(T) - 1), choices[] = {0, top, top - 1, 1};
    int same;
    out << __match_any_sync(t.lanes(), ref::Operand{choices[t.draw(1) % 4]}.as<T>());
    out << __match_all_sync(t.lanes(), ref::Operand{choices[t.warp % 2 ? t.lane % 2 : 2]}.as<T>(), &same);
    out << same;
}

__device__ void votes(unsigned mask, Thread t, Digest &out) {
    for (int holds : {int(t.draw(1) & 4), t.warp % 2, int(t.lane != 3), int(t.id == 35)})
        out << __ballot_sync(mask, holds) << __any_sync(mask, holds) << __all_sync(mask, holds)
            << __uni_sync(mask, holds);
}

__device__ void reductions(unsigned mask, Thread t, Digest &out) {
    unsigned bits = t.draw(1);
    int number = bits;
    out << __reduce_add_sync(mask, bits) << __reduce_min_sync(mask, bits) << __reduce_max_sync(mask, bits);
    out << __reduce_add_sync(mask, number) << __reduce_min_sync(mask, number) << __reduce_max_sync(mask, number);
    out << __reduce_and_sync(mask, ~(1u << bits % 32)) << __reduce_or_sync(mask, 1u << bits % 32)
        << __reduce_xor_sync(mask, bits);
}

struct Ticket {
    int number;
    bool late;
};
template <class T> __device__ T from_first(T value) { return __shfl_sync(full, value, 0); }
__device__ Ticket from_first(Ticket ticket) { return {from_first(ticket.number), from_first(ticket.late)}; }

__device__ __noinline__ unsigned rotate(unsigned mask, unsigned value, int source) {
    return __shfl_sync(mask, value, source);
}

int main() {
    run(
        "shuffles of every width", WHOLE, EACH {
            for (int width = 1; width <= 32; width *= 2)
                for (int by : {0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, -1, -33, int(t.draw(width) % 32)})
                    out << __shfl_sync(full, t.id, by, width) << __shfl_up_sync(full, t.id, by, width)
                        << __shfl_down_sync(full, t.id, by, width) << __shfl_xor_sync(full, t.id, by, width);
        });
    run(
        "shuffles of integers", WHOLE, EACH {
            shuffle_type<signed char>(t, out), shuffle_type<unsigned short>(t, out), shuffle_type<unsigned>(t, out),
                shuffle_type<long>(t, out);
            shuffle_type<unsigned long>(t, out), shuffle_type<long long>(t, out),
                shuffle_type<unsigned long long>(t, out);
        });
    run(
        "shuffles of floats", WHOLE, EACH {
            shuffle_type<float>(t, out), shuffle_type<double>(t, out), shuffle_type<__half>(t, out),
                shuffle_type<__half2>(t, out);
            shuffle_type<__nv_bfloat16>(t, out), shuffle_type<__nv_bfloat162>(t, out);
        });
    run(
        "a sum from offset 16", WHOLE, EACH {
            float sum = t.real(1);
            for (int by = 16; by; by /= 2)
                sum += __shfl_down_sync(full, sum, by);
            out << sum << (t.id % warpSize == 0) << int(warpSize);
        });
    run(
        "a sum of a partly full warp", RAGGED, EACH {
            float sum = t.real(1);
            for (int by = 16; by; by /= 2) {
                float other = __shfl_down_sync(full, sum, by);
                sum += t.lane + by < __popc(t.lanes()) ? other : 0;
            }
            out << sum;
        });
    run(
        "a value that one lane has set", WHOLE, EACH {
            __shared__ int counts[8];
            if (t.lane == 0)
                counts[t.warp] = t.seed;
            __syncwarp();
            int first, second;
            bool third;
            Ticket fourth;
            if (t.lane == 0)
                first = atomicAdd(counts + t.warp, 32);
            out << __shfl_sync(full, first, 0);
            if (t.lane == 0)
                second = atomicAdd(counts + t.warp, 32);
            out << from_first(second);
            if (t.lane == 0)
                third = atomicAdd(counts + t.warp, 32) & 32;
            out << from_first(third);
            if (t.lane == 0)
                fourth = {atomicAdd(counts + t.warp, 32), true};
            out << from_first(fourth).number;
            __syncwarp();
            out << counts[t.warp];
        });
    run("votes", RAGGED, EACH { votes(full, t, out), votes(t.lanes(), t, out); });
    run("reductions", RAGGED, EACH { reductions(full, t, out), reductions(t.lanes(), t, out); });
    run(
        "matches", RAGGED, EACH {
            match_type<int>(t, out), match_type<unsigned>(t, out), match_type<long>(t, out),
                match_type<unsigned long long>(t, out);
            match_type<float>(t, out), match_type<double>(t, out);
        });
    run("the active lanes", RAGGED, EACH { out << __activemask(); });
    run(
        "a mask for each group, in one call", RAGGED, EACH {
            unsigned mask = __match_any_sync(full, t.draw(7) % 3);
            votes(mask, t, out), reductions(mask, t, out);
            out << rotate(mask, t.seed, __ffs(mask) - 1) << __match_any_sync(mask, t.draw(8) % 2);
        });
    run(
        "a mask for each branch", RAGGED, EACH {
            bool taken = t.draw(7) % 3;
            unsigned mask = __ballot_sync(full, taken);
            if (taken)
                votes(mask, t, out);
            else
                reductions(t.lanes() & ~mask, t, out);
            out << __ballot_sync(full, out.bits & 16);
        });
    run(
        "a branch for each warp", WHOLE, EACH {
            if (t.warp % 2)
                for (int turn = 0; turn < t.warp; ++turn)
                    out << rotate(full, t.seed, t.lane + turn) << __ballot_sync(full, t.draw(turn) & 1);
            else
                reductions(full, t, out);
        });
    run(
        "after lanes have returned", RAGGED, EACH {
            if (t.draw(9) % 3 == 0)
                return;
            votes(full, t, out), reductions(full, t, out);
            out << __match_any_sync(full, t.draw(2) % 3);
            __syncwarp();
        });
    run(
        "match_all after lanes have returned", RAGGED, EACH {
            if (t.draw(9) % 3 == 0)
                return;
            int same;
            out << __match_all_sync(full, t.warp, &same);
            out << same;
        });
    run(
        "a loop that lanes leave in turn", RAGGED, EACH {
            unsigned mask = __ballot_sync(full, t.id < 150);
            for (int index = t.id; index < 150; index += 37) {
                out << __reduce_add_sync(mask, index);
                mask = __ballot_sync(mask, index + 37 < 150);
            }
            out << __ballot_sync(full, out.bits & 2);
        });
    run(
        "shared memory between lanes", WHOLE, EACH {
            __shared__ unsigned cells[256];
            unsigned value = t.draw(1);
            for (int by = 16; by; by /= 2) {
                cells[t.id] = value;
                __syncwarp();
                value = value * 3 + cells[t.id ^ by];
                __syncwarp();
            }
            out << value;
        });
    run(
        "barriers that count", RAGGED, EACH {
            for (int holds : {int(t.draw(1) & 4), 0, 2, int(t.id == t.count - 1), int(t.id != t.count - 1)})
                out << __syncthreads_count(holds) << bool(__syncthreads_and(holds)) << bool(__syncthreads_or(holds));
        });
    run(
        "barriers after threads have returned", {dim3(96), dim3(200), dim3(256)}, EACH {
            __shared__ unsigned cells[256];
            out << __syncthreads_count(1);
            cells[t.id] = t.seed;
            if (t.id < 70 || t.id % 5 == 0 || t.warp == 5)
                return;
            __syncthreads();
            out << cells[71] << __syncthreads_count(t.id % 2) << bool(__syncthreads_or(t.id < 70));
        });
    run(
        "a barrier that ands, after threads have returned", {dim3(96), dim3(200)}, EACH {
            if (t.id < 70 || t.id % 5 == 0)
                return;
            out << bool(__syncthreads_and(1));
        });
}
