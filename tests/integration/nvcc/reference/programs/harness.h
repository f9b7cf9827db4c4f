// What the reference programs share. rows.py describes the lines that they print.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <initializer_list>
#include <string>
#include <vector>

#define CHECK(...) ref::check((__VA_ARGS__), __LINE__)

namespace ref {

typedef unsigned long long Bits;

inline void check(cudaError_t status, int line) {
    if (status != cudaSuccess) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(status));
        exit(1);
    }
}

// Calls with side effects go in statements of their own: compilers evaluate arguments in different orders.
struct Random {
    Bits state;
    __host__ __device__ Bits operator()() {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        Bits mixed = (state ^ state >> 32) * 0xd6e8feb86659fd93ull;
        return mixed ^ mixed >> 32;
    }
};

// An array on the device, which starts as zeros or as `values`.
template <class T> struct Array {
    T *data;
    size_t size;
    explicit Array(size_t size) : size(size) {
        CHECK(cudaMalloc(&data, size * sizeof(T)));
        CHECK(cudaMemset(data, 0, size * sizeof(T)));
    }
    explicit Array(const std::vector<T> &values) : Array(values.size()) {
        CHECK(cudaMemcpy(data, values.data(), size * sizeof(T), cudaMemcpyHostToDevice));
    }
    Array(const Array &) = delete;
    ~Array() { CHECK(cudaFree(data)); }
    std::vector<T> read() const {
        CHECK(cudaGetLastError());
        std::vector<T> values(size);
        CHECK(cudaMemcpy(values.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }
};

// The bytes as one little-endian number.
inline std::string hex(const void *value, size_t bytes) {
    std::string text;
    while (bytes--)
        for (int shift : {4, 0})
            text += "0123456789abcdef"[static_cast<const unsigned char *>(value)[bytes] >> shift & 15];
    return text;
}

// One case for each element, with its index as the operand.
template <class T> void print(const std::string &name, const std::vector<T> &results) {
    for (size_t index = 0; index < results.size(); ++index)
        printf("%s: %zu -> %s\n", name.c_str(), index, hex(&results[index], sizeof(T)).c_str());
}
template <class T> void print(const std::string &name, const Array<T> &results) { print(name, results.read()); }

// The values of one operand, as bits: edges, and a way to draw others.
struct Domain {
    std::vector<Bits> edges;
    Bits (*draw)(Random &);
};

template <int width> Domain integers() {
    const Bits all = ~0ull >> (64 - width), top = 1ull << (width - 1);
    Domain domain{{0, 1, 2, 3, 7, 8, 31, 32, 33, 64, all, all - 1, top, top - 1, top + 1, all / 3}, [](Random &random) {
                      Bits bits = random() >> (64 - width), kind = random();
                      bits = kind & 1 ? bits >> (kind >> 8) % width : bits;
                      return (kind & 2 ? ~bits : bits) & ~0ull >> (64 - width);
                  }};
    for (Bits bits : {0x80ull, 0xffull, 0x8000ull, 0xffffull, 0x800000ull, 0x1000001ull, 0x80000000ull, 0x100000000ull})
        if (bits < top)
            domain.edges.push_back(bits);
    return domain;
}

// With `e` bits of exponent and `m` of mantissa. Draws are anywhere, near 1, or short, so that they tie and cancel.
template <int e, int m> Domain floats() {
    const Bits unit = 1ull << m, one = ((1ull << (e - 1)) - 1) << m, infinity = ((1ull << e) - 1) << m;
    Domain domain{{}, [](Random &random) {
                      Bits bits = random() >> (63 - e - m), kind = random();
                      Bits near = (1ull << (e - 1)) - 9 + (kind >> 8) % (e > 5 && kind & 16 ? 80 : 20);
                      bits = kind & 3 ? (bits & ~(((1ull << e) - 1) << m)) | near << m : bits;
                      int cut = kind & 4 ? (kind >> 32) % (m + 1) : 0;
                      return bits >> cut << cut;
                  }};
    for (Bits bits :
         {0ull, 1ull, unit - 1, unit, one - (m + 1) * unit, one - unit, one - 1, one, one + 1, one + unit / 2,
          one + unit + unit / 4, one + unit + unit / 2, infinity - 1, infinity, infinity + unit / 2 + 1})
        for (Bits sign : {0ull, 1ull << (e + m)})
            domain.edges.push_back(bits | sign);
    return domain;
}

// Two values of `width` bits side by side, as in a half2.
template <Domain (*half)(), int width = 16> Domain pairs() {
    static const Domain one = half();
    Domain domain{{}, [](Random &random) {
                      Bits low = one.draw(random);
                      return low | one.draw(random) << width;
                  }};
    for (size_t index = 0; index < one.edges.size(); ++index)
        domain.edges.push_back(one.edges[index] | one.edges[(index * 7 + 3) % one.edges.size()] << width);
    return domain;
}

static const Domain i8 = integers<8>(), i16 = integers<16>(), i32 = integers<32>(), i64 = integers<64>();
static const Domain f16 = floats<5, 10>(), bf16 = floats<8, 7>(), f32 = floats<8, 23>(), f64 = floats<11, 52>();
static const Domain f16x2 = pairs<floats<5, 10>>(), bf16x2 = pairs<floats<8, 7>>(), i16x2 = pairs<integers<16>>();

// An operand, as bits.
struct Operand {
    Bits bits;
    template <class T> __host__ __device__ T as() const {
        T value;
        memcpy(static_cast<void *>(&value), &bits, sizeof(T));
        return value;
    }
};

struct Result {
    Bits words[2], bytes;
    template <class T> __host__ __device__ void operator=(const T &value) {
        static_assert(sizeof(T) <= sizeof words, "a result has at most 16 bytes");
        // In whole words: stored byte by byte, the low byte of a 16-bit float comes out converted on an H100.
        Bits whole[2] = {};
        memcpy(whole, &value, sizeof(T));
        words[0] = whole[0], words[1] = whole[1];
        bytes = sizeof(T);
    }
};

// Every combination of edges, or `edges` of them if there are more; and then `draws` random cases.
inline std::vector<Operand> cases(std::initializer_list<Domain> domains, size_t edges, size_t draws) {
    Random random{1};
    size_t combinations = 1;
    for (const Domain &domain : domains)
        combinations *= domain.edges.size();
    std::vector<Operand> operands;
    for (size_t index = 0; index < combinations && index < edges; ++index) {
        size_t rest = combinations <= edges ? index : random() % combinations;
        for (const Domain &domain : domains) {
            operands.push_back({domain.edges[rest % domain.edges.size()]});
            rest /= domain.edges.size();
        }
    }
    while (draws--)
        for (const Domain &domain : domains)
            operands.push_back({domain.draw(random)});
    return operands;
}

inline void print(const char *name, const std::vector<Operand> &operands, const std::vector<Result> &results) {
    size_t arity = operands.size() / results.size();
    for (size_t index = 0; index < results.size(); ++index) {
        printf("%s:", name);
        for (size_t place = 0; place < arity; ++place)
            printf(" %llx", operands[index * arity + place].bits);
        printf(" -> %s\n", hex(results[index].words, results[index].bytes).c_str());
    }
}

#ifdef __CUDACC__
typedef void Kernel(const Operand *, Result *, unsigned arity, unsigned count);

// Runs a kernel of ROW on each case, and prints the row.
inline void row(const char *name, Kernel *kernel, std::initializer_list<Domain> domains, size_t edges = 1024,
                size_t draws = 256) {
    std::vector<Operand> operands = cases(domains, edges, draws);
    unsigned count = operands.size() / domains.size();
    Array<Operand> inputs(operands);
    Array<Result> results(count);
    kernel<<<(count + 127) / 128, 128>>>(inputs.data, results.data, domains.size(), count);
    print(name, operands, results.read());
}
#endif

} // namespace ref

// Defines a kernel for ref::row. Its statements read `in[0]`, `in[1]`... and assign to `out`:
//     ROW(add, out = __fadd_rz(in[0].as<float>(), in[1].as<float>()))
//     ref::row("__fadd_rz", add, {ref::f32, ref::f32});
#define ROW(kernel, ...)                                                                                               \
    __global__ void kernel(const ref::Operand *operands, ref::Result *results, unsigned arity, unsigned count) {       \
        unsigned index = blockIdx.x * 128 + threadIdx.x;                                                               \
        if (index < count) {                                                                                           \
            const ref::Operand *in = operands + index * arity;                                                         \
            ref::Result &out = results[index];                                                                         \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    }
