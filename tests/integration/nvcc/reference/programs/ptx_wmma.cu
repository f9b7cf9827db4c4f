// nvcuda::wmma: which lane has which element of a fragment, and products. On 64 lanes the third warp is alone.
#include "harness.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;
namespace narrow = experimental::precision;

template <class T> __device__ T from(int value) { return T(float(value)); }
template <> __device__ __half from<__half>(int value) { return __float2half(value); }
template <> __device__ __nv_bfloat16 from<__nv_bfloat16>(int value) { return __float2bfloat16(value); }
template <> __device__ signed char from<signed char>(int value) { return value; }
template <> __device__ unsigned char from<unsigned char>(int value) { return value; }
template <class T> __device__ int number(T value) { return int(value); }
__device__ int number(__half value) { return __half2float(value); }
__device__ int number(__nv_bfloat16 value) { return __bfloat162float(value); }

constexpr int stride = 32;

// For each element, its line in memory times 100 plus its place in the line.
template <class Fragment, int... layout> __global__ void places(int *out) {
    using Stored = typename Fragment::storage_element_type;
    __shared__ __align__(32) Stored tile[32 * stride];
    for (int weight : {100, 1}) {
        for (int index = threadIdx.x; index < 32 * stride; index += 32)
            tile[index] = from<Stored>(weight == 1 ? index % stride : index / stride);
        __syncwarp();
        Fragment loaded;
        load_matrix_sync(loaded, tile, stride, layout_t(layout)...);
        for (int index = 0; index < loaded.num_elements; ++index)
            out[threadIdx.x * loaded.num_elements + index] += weight * number(loaded.x[index]);
        __syncwarp();
    }
}

template <class Fragment, int... layout> void print_places(const std::string &name) {
    ref::Array<int> out(32 * Fragment::num_elements);
    places<Fragment, layout...><<<1, 32>>>(out.data);
    const std::vector<int> found = out.read();
    for (int lane = 0; lane < 32; ++lane) {
        printf("%s: %d ->", name.c_str(), lane);
        for (int index = 0; index < Fragment::num_elements; ++index)
            printf(" %d", found[lane * Fragment::num_elements + index]);
        puts("");
    }
}

template <int m, int n, int k, class T, class C, class D, class LayoutA, class LayoutB>
__global__ void product(int *out) {
    fragment<matrix_a, m, n, k, T, LayoutA> a;
    fragment<matrix_b, m, n, k, T, LayoutB> b;
    fragment<accumulator, m, n, k, C> c;
    fragment<accumulator, m, n, k, D> d;
    using Stored = typename decltype(a)::storage_element_type;
    constexpr bool is_packed = k > 16;
    __shared__ __align__(32) Stored inputs[36 * stride];
    __shared__ __align__(32) C start[32 * stride];
    __shared__ __align__(32) D results[3][32 * stride];
    for (int index = threadIdx.x; index < 36 * stride; index += 96) {
        ref::Random random{ref::Bits(index)};
        if constexpr (is_packed)
            inputs[index] = random();
        else
            inputs[index] = from<Stored>(int(random() % 7) - 3);
        start[index % (32 * stride)] = from<C>(index % (32 * stride) % 11);
    }
    const int warp = threadIdx.x / 32;
    for (int index = threadIdx.x % 32; index < 32 * stride; index += 32)
        results[warp][index] = from<D>(-1);
    __syncthreads();
    load_matrix_sync(a, inputs + warp * stride, is_packed ? 256 : stride);
    load_matrix_sync(b, inputs + (warp + 2) * stride, is_packed ? 128 : stride);
    load_matrix_sync(c, start, stride, mem_col_major);
    if constexpr (k == 128)
        bmma_sync(d, a, b, c);
    else
        mma_sync(d, a, b, c);
    // The elements that repeat take no part.
    if constexpr (std::is_same_v<T, __half>)
        for (int index = m * k / 32; index < a.num_elements; ++index)
            a.x[index] = from<T>(9);
    fill_fragment(b, from<Stored>(1));
    if constexpr (k == 128)
        bmma_sync(d, a, b, d, experimental::bmmaBitOpAND);
    else
        mma_sync(d, a, b, d);
    store_matrix_sync(results[warp], d, stride, std::is_same_v<LayoutA, LayoutB> ? mem_col_major : mem_row_major);
    __syncthreads();
    for (int index = threadIdx.x; index < 3 * 32 * stride; index += 96)
        out[index] = number(results[index / (32 * stride)][index % (32 * stride)]);
}

template <int m, int n, int k, class T, class C, class D, class LayoutA = row_major, class LayoutB = col_major>
void print_product(const std::string &name) {
    ref::Array<int> out(3 * 32 * stride);
    product<m, n, k, T, C, D, LayoutA, LayoutB><<<1, 96>>>(out.data);
    ref::print(name, out);
}

template <int m, int n, int k, class T, class Sum> void all_of(const std::string &type) {
    const std::string name = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k) + " " + type;
    print_places<fragment<matrix_a, m, n, k, T, row_major>>(name + " a by rows");
    print_places<fragment<matrix_a, m, n, k, T, col_major>>(name + " a by columns");
    print_places<fragment<matrix_b, m, n, k, T, row_major>>(name + " b by rows");
    print_places<fragment<matrix_b, m, n, k, T, col_major>>(name + " b by columns");
    print_places<fragment<accumulator, m, n, k, Sum>, mem_row_major>(name + " sums by rows");
    print_product<m, n, k, T, Sum, Sum>(name + " product");
}

template <int m, int n> void of_shape() {
    all_of<m, n, 16, __half, __half>("f16");
    all_of<m, n, 16, __nv_bfloat16, float>("bf16");
    all_of<m, n, 16, signed char, int>("s8");
    const std::string name = std::to_string(m) + "x" + std::to_string(n);
    print_product<m, n, 16, unsigned char, int, int, col_major, row_major>(name + " u8");
    print_product<m, n, 16, __half, float, float, row_major, row_major>(name + " f16 to f32");
}

ROW(to_tf32, out = __float_to_tf32(in[0].as<float>()))

int main() {
    of_shape<16, 16>();
    of_shape<32, 8>();
    of_shape<8, 32>();
    all_of<16, 16, 8, precision::tf32, float>("tf32");
    all_of<8, 8, 4, double, double>("f64");
    print_product<16, 16, 16, __half, __half, float>("f16 sums to f32");
    print_product<16, 16, 16, __half, float, __half>("f32 sums to f16");
    print_product<8, 8, 32, narrow::s4, int, int>("s4");
    print_product<8, 8, 32, narrow::u4, int, int>("u4");
    print_product<8, 8, 128, narrow::b1, int, int>("b1");
    ref::row("to tf32", to_tf32, {ref::f32});
}
