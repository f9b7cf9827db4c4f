// libcu++: atomics, barriers, pipelines, semaphores and latches, and the parts of the standard library.
#include "harness.h"
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/cmath>
#include <cuda/functional>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/optional>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#include <cuda_pipeline.h>
#include <thrust/iterator/zip_iterator.h>

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
constexpr int threads = 160, blocks = 3;

// Every operation, on a value of the thread's own.
template <class T, cuda::thread_scope scope> __device__ ref::Bits operations(T *place, T a, T b) {
    cuda::atomic_ref<T, scope> atom(*place);
    ref::Bits sum = 0;
    auto note = [&](T value) {
        ref::Bits bits = 0;
        memcpy(&bits, &value, sizeof value);
        sum = sum * 1000003 + bits;
    };
    atom.store(a, cuda::memory_order_release);
    note(atom.fetch_add(b, cuda::memory_order_relaxed));
    note(atom.fetch_max(b));
    note(atom.fetch_sub(a, cuda::std::memory_order_acq_rel));
    note(atom.fetch_min(a));
    note(atom.exchange(b));
    T expected = a;
    note(atom.compare_exchange_strong(expected, a));
    note(expected);
    note(atom.compare_exchange_strong(expected, a, cuda::memory_order_acq_rel, cuda::memory_order_acquire));
    note(atom += b);
    if constexpr (cuda::std::is_integral_v<T>) {
        note(atom.fetch_xor(b));
        note(atom.fetch_or(5));
        note(atom &= a);
        note(atom++);
        note(--atom);
    }
    note(atom.load(cuda::memory_order_acquire));
    return sum;
}
#define OPERATIONS(kernel, T, scope, read)                                                                             \
    ROW(kernel, out = operations<T, cuda::scope>((T *)&out, in[0].as<read>(), in[1].as<read>()))
OPERATIONS(of_int, int, thread_scope_device, short)
OPERATIONS(of_unsigned, unsigned, thread_scope_block, unsigned)
OPERATIONS(of_long, unsigned long long, thread_scope_system, unsigned long long)
OPERATIONS(of_float, float, thread_scope_device, short)
OPERATIONS(of_double, double, thread_scope_block, int)

__device__ cuda::atomic<int, cuda::thread_scope_device> total{0}, largest{0};
__device__ cuda::atomic<float, cuda::thread_scope_device> float_total{0};
__device__ cuda::std::atomic<int *> cursor{nullptr};
__device__ cuda::std::atomic<bool> published{false};
__device__ cuda::binary_semaphore<cuda::thread_scope_device> lock{1};
__device__ int guarded;

// NVIDIA's nvcc takes no __device__ variable that lacks a default constructor.
using Latch = cuda::latch<cuda::thread_scope_device>;
__global__ void construct(Latch *latch) { new (latch) Latch(threads * blocks); }

__global__ void contend(int *out, Latch *all_done) {
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        cursor = out + 8;
        out[0] = 77;
        published.store(true, cuda::memory_order_release);
        published.notify_all();
    }
    __syncthreads();
    published.wait(false, cuda::memory_order_acquire);
    total += out[0];
    float_total.fetch_add(0.5f, cuda::memory_order_relaxed);
    largest.fetch_max(threadIdx.x * 7 % 101);
    *cursor.fetch_add(1) = 1;
    if (threadIdx.x == 0) {
        lock.acquire();
        guarded += blockIdx.x + 1;
        lock.release();
    }
    __syncthreads();
    cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_device);
    all_done->arrive_and_wait();
    if (blockIdx.x == 1 && threadIdx.x == 0)
        out[1] = total, out[2] = float_total.load(), out[3] = largest, out[4] = guarded, out[5] = cursor.load() - out;
}

struct Count {
    int *phases;
    __device__ void operator()() const { ++*phases; }
};

// Each round reads what other threads wrote in the last. The first 64 threads leave on the way.
__global__ void barriers(int *out) {
    using Counting = cuda::barrier<cuda::thread_scope_block, Count>;
    __shared__ Barrier plain;
    __shared__ alignas(Counting) char room[sizeof(Counting)];
    __shared__ int values[threads], phases;
    auto *counting = reinterpret_cast<Counting *>(room);
    if (threadIdx.x == 0)
        init(&plain, threads), new (counting) Counting(threads, Count{&phases}), phases = 0;
    __syncthreads();
    int mine = threadIdx.x;
    for (int round = 0; round < 6; ++round) {
        values[threadIdx.x] = mine;
        auto token = plain.arrive();
        mine *= 3;
        plain.wait(std::move(token));
        mine += values[(threadIdx.x * 7 + 70) % threads];
        counting->arrive_and_wait();
        mine += phases;
        if (round == 2 && threadIdx.x < 64) {
            plain.arrive_and_drop(), counting->arrive_and_drop();
            break;
        }
    }
    out[blockIdx.x * threads + threadIdx.x] = mine;
}

__global__ void copies(const int *in, int *out) {
    __shared__ Barrier barrier;
    __shared__ alignas(16) int values[4][threads];
    auto block = cg::this_thread_block();
    const int me = threadIdx.x;
    if (me == 0)
        init(&barrier, threads);
    block.sync();
    cuda::memcpy_async(block, values[0], in + 1, sizeof values[0], barrier);
    cuda::memcpy_async(block, values[1], in + 4, cuda::aligned_size_t<16>(sizeof values[1]), barrier);
    auto pipe = cuda::make_pipeline();
    pipe.producer_acquire();
    cuda::memcpy_async(&values[2][me], in + 2 * me, sizeof(int), pipe);
    pipe.producer_commit();
    cuda::pipeline_consumer_wait_prior<0>(pipe);
    pipe.consumer_release();
    if (me < threads / 4)
        __pipeline_memcpy_async(&values[3][4 * me], in + 8 * me, 16, me % 2 * 8);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    barrier.arrive_and_wait();
    const int other = threads - 1 - me;
    out[blockIdx.x * threads + me] =
        values[0][other] + 3 * values[1][other] + 5 * values[2][other] + 7 * values[3][other];
}

constexpr int batches = 7;

__global__ void unified(const int *in, int *out) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ int values[2][threads];
    auto block = cg::this_thread_block();
    auto pipe = cuda::make_pipeline(block, &state);
    int sum = 0;
    for (int batch = 0, fetched = 0; batch < batches; ++batch) {
        for (; fetched < batches && fetched < batch + 2; ++fetched) {
            pipe.producer_acquire();
            cuda::memcpy_async(block, values[fetched % 2], in + fetched * threads, sizeof values[0], pipe);
            pipe.producer_commit();
        }
        pipe.consumer_wait();
        sum = sum * 3 + values[batch % 2][(threadIdx.x + 77) % threads];
        pipe.consumer_release();
    }
    out[blockIdx.x * threads + threadIdx.x] = sum;
}

// The producers fill a wavefront, so no lane waits for another of its own.
__global__ void partitioned(const int *in, int *out) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 3> state;
    __shared__ int values[3][64];
    const bool produces = threadIdx.x < 64;
    auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state,
                                    produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
    int sum = 0;
    for (int batch = 0; batch < batches; ++batch)
        if (produces) {
            pipe.producer_acquire();
            cuda::memcpy_async(&values[batch % 3][threadIdx.x], in + batch * 64 + threadIdx.x, sizeof(int), pipe);
            pipe.producer_commit();
        } else {
            pipe.consumer_wait();
            sum = sum * 3 + values[batch % 3][threadIdx.x * 5 % 64];
            pipe.consumer_release();
        }
    out[blockIdx.x * threads + threadIdx.x] = sum;
}

__device__ cuda::std::tuple<int, int> turned(const cuda::std::tuple<int, int> &two) {
    auto [first, second] = two;
    return {second, first + 1};
}

__device__ int standard(int a, int b) {
    namespace s = cuda::std;
    int xs[] = {a, 2}, ys[] = {b, 3};
    auto zip = thrust::make_zip_iterator(thrust::make_tuple(+xs, +ys));
    zip[1] = turned(zip[0]);
    s::tie(a, b) = s::make_tuple(xs[1] * 2, thrust::get<1>(turned(thrust::make_tuple(ys[1], 9))));
    s::swap(a, b);
    s::array<int, 3> three = {a, b, s::get<1>(zip[1])};
    s::pair<int, float> two = s::make_pair(s::get<2>(three), 2.f);
    s::optional<int> maybe = a & 1 ? s::optional<int>(5) : s::nullopt;
    auto square = s::complex<float>(a % 9, b % 9) * s::complex<float>(1, 2);
    return three[0] + 3 * three.back() + two.first + maybe.value_or(6) + int(square.imag()) + s::popcount(unsigned(a)) +
           s::bit_ceil(unsigned(b & 255)) + s::numeric_limits<short>::max() + cuda::maximum<>{}(a, b) +
           s::plus<int>{}(a, 1) + cuda::ceil_div(a & 255, 7) + int(s::sqrt(16.f)) + s::bit_cast<int>(1.f) +
           s::apply([](int x, int y) { return x - y; }, s::tuple<int, int>(a, b)) +
           cuda::proclaim_return_type<int>([](int x) { return x * 2; })(b) + s::tuple_size<s::tuple<int, char>>::value;
}
ROW(of_the_library, out = standard(in[0].as<short>(), in[1].as<short>()))

int main() {
    ref::row("atomic_ref<int>", of_int, {ref::i16, ref::i16});
    ref::row("atomic_ref<unsigned>", of_unsigned, {ref::i32, ref::i32});
    ref::row("atomic_ref<unsigned long long>", of_long, {ref::i64, ref::i64});
    ref::row("atomic_ref<float>", of_float, {ref::i16, ref::i16});
    ref::row("atomic_ref<double>", of_double, {ref::i32, ref::i32});
    ref::row("cuda::std", of_the_library, {ref::i16, ref::i16});

    std::vector<int> numbers(batches * threads);
    ref::Random random{2};
    for (int &number : numbers)
        number = random() % 1000;
    ref::Array<int> in(numbers), out(blocks * threads + 8);
    ref::Array<Latch> latch(1);
    construct<<<1, 1>>>(latch.data);
    contend<<<blocks, threads>>>(out.data, latch.data);
    ref::print("atomic, latch and semaphore", out);
    barriers<<<blocks, threads>>>(out.data);
    ref::print("barrier", out);
    copies<<<blocks, threads>>>(in.data, out.data);
    ref::print("memcpy_async", out);
    unified<<<blocks, threads>>>(in.data, out.data);
    ref::print("unified pipeline", out);
    partitioned<<<blocks, threads>>>(in.data, out.data);
    ref::print("partitioned pipeline", out);
}
