// Runs a function in every thread of two blocks, and prints what each returns.
#pragma once
#include "harness.h"

using ref::Bits;
constexpr unsigned full = 0xffffffff;

// Half a wavefront; one; one and a half; and several.
#define WHOLE {dim3(32), dim3(64), dim3(96), dim3(16, 4, 4)}
// The last warp is partly full, in either half of a wavefront.
#define RAGGED {dim3(1), dim3(20), dim3(40), dim3(64), dim3(7, 11), dim3(5, 5, 5)}

struct Thread {
    int id, lane, warp, count;
    unsigned seed;

    __device__ unsigned draw(unsigned salt) const { return ref::Random{seed * 1000003ull + salt}(); }
    // Sums of these round differently in each order.
    __device__ float real(unsigned salt) const {
        return float(int(draw(salt)) >> 8) * (1.0f / (1 << draw(salt + 1) % 12));
    }
    __device__ unsigned lanes() const { return count - warp * 32 < 32 ? (1u << count % 32) - 1 : full; }
};

// A checksum of values.
struct Digest {
    Bits bits = 0;
    template <class T> __device__ Digest &operator<<(const T &value) {
        Bits words[(sizeof(T) + 7) / 8] = {};
        memcpy(words, &value, sizeof(T));
        for (Bits word : words)
            bits = bits * 1000003 + word + sizeof(T);
        return *this;
    }
};

template <class Function> __global__ void each_thread(Function function, Bits *results) {
    int id = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z),
        count = blockDim.x * blockDim.y * blockDim.z;
    Digest out;
    function(Thread{id, id % 32, id / 32, count, blockIdx.x * 4096 + id}, out);
    results[blockIdx.x * count + id] = out.bits;
}

template <class Function> void run(const std::string &name, std::initializer_list<dim3> blocks, Function function) {
    for (dim3 block : blocks) {
        unsigned count = block.x * block.y * block.z;
        ref::Array<Bits> results(2 * count);
        each_thread<<<2, block>>>(function, results.data);
        std::vector<Bits> values = results.read();
        for (unsigned index = 0; index < values.size(); ++index)
            printf("%s: thread %u of %u -> %llx\n", name.c_str(), index, count, values[index]);
    }
}

#define EACH [] __device__(Thread t, Digest &out)

// Functions x -> a * x + b. Composing them is associative but not commutative.
struct Affine {
    unsigned a, b;
};
struct Compose {
    __host__ __device__ Affine operator()(Affine f, Affine g) const { return {f.a * g.a, f.b * g.a + g.b}; }
};
__device__ inline Affine affine(Thread t, unsigned salt = 0) { return {t.draw(salt) | 1, t.draw(salt + 1)}; }
