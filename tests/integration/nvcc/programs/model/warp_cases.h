// Stands in for the reference programs' header of this name, and runs the random kernels on the CPU.
//
// There is no lockstep here. Each thread is a fibre that waits at a warp function until all that its mask names have
// come to one like it, or have returned, as CUDA's guide defines.
#pragma once
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <ucontext.h>
#include <vector>

#define __device__
#define __noinline__
#define __shared__ static
#define __ffs __builtin_ffs
#define EACH [](Thread t, Digest & out)

using Bits = unsigned long long;
constexpr unsigned full = 0xffffffff;

struct dim3 {
    int count;
    dim3(int x, int y = 1) : count(x * y) {}
};

struct Thread {
    int id, lane, warp;
    unsigned seed;
    unsigned draw(unsigned salt) const {
        Bits state = (seed * 1000003ull + salt) * 6364136223846793005ull + 1442695040888963407ull;
        Bits mixed = (state ^ state >> 32) * 0xd6e8feb86659fd93ull;
        return mixed ^ mixed >> 32;
    }
};

struct Digest {
    Bits bits = 0;
    Digest &operator<<(unsigned value) { return bits = bits * 1000003 + value + sizeof value, *this; }
};

// By the number of a lane, or at a barrier by that of a thread.
using Values = std::map<int, unsigned>;

struct Fibre {
    enum { Runs, Waits, Returned } state = Runs;
    std::string function;
    unsigned mask, value;
    Values given;
    Digest out;
    ucontext_t context;
    char stack[1 << 15];
};

inline std::vector<Fibre> fibres;
inline ucontext_t scheduler;
inline int current;
inline std::function<void()> entry;

// A mask of 0 stands for the whole block.
inline const Values &meet(const char *function, unsigned mask, unsigned value) {
    Fibre &own = fibres[current];
    own.state = Fibre::Waits, own.function = function, own.mask = mask, own.value = value;
    swapcontext(&own.context, &scheduler);
    return own.given;
}

inline bool release_if_all_came(int id) {
    const Fibre &own = fibres[id];
    const int first = own.mask ? id / 32 * 32 : 0;
    Values given;
    for (int other = first; other < int(fibres.size()); ++other) {
        const Fibre &peer = fibres[other];
        if (peer.state == Fibre::Returned || (own.mask && (other >= first + 32 || !(own.mask >> other % 32 & 1))))
            continue;
        if (peer.state != Fibre::Waits || peer.mask != own.mask || peer.function != own.function)
            return false;
        given[other - first] = peer.value;
    }
    for (auto [place, value] : given)
        fibres[first + place].state = Fibre::Runs, fibres[first + place].given = given;
    return given.count(id - first);
}

inline void run_block(int block, int count, void (*kernel)(Thread, Digest &)) {
    fibres = std::vector<Fibre>(count);
    entry = [=] {
        kernel({current, current % 32, current / 32, unsigned(block * 4096 + current)}, fibres[current].out);
        fibres[current].state = Fibre::Returned;
    };
    for (Fibre &fibre : fibres) {
        getcontext(&fibre.context);
        fibre.context.uc_stack = {fibre.stack, 0, sizeof fibre.stack}, fibre.context.uc_link = &scheduler;
        makecontext(&fibre.context, [] { entry(); }, 0);
    }
    for (bool released = true; released;) {
        for (current = 0; current < count; ++current)
            if (fibres[current].state == Fibre::Runs)
                swapcontext(&scheduler, &fibres[current].context);
        released = false;
        for (int id = 0; id < count; ++id)
            released |= fibres[id].state == Fibre::Waits && release_if_all_came(id);
    }
}

inline void run(const char *name, std::initializer_list<dim3> shapes, void (*kernel)(Thread, Digest &)) {
    for (dim3 shape : shapes)
        for (int block = 0; block < 2; ++block) {
            run_block(block, shape.count, kernel);
            for (int id = 0; id < shape.count; ++id) {
                if (fibres[id].state != Fibre::Returned)
                    fprintf(stderr, "%s would hang in CUDA\n", name), exit(1);
                printf("%s: thread %d of %d -> %llx\n", name, block * shape.count + id, shape.count,
                       fibres[id].out.bits);
            }
        }
}

#define FOLD(name, step)                                                                                               \
    inline unsigned name(unsigned mask, unsigned own) {                                                                \
        unsigned result = 0;                                                                                           \
        for (auto [lane, value] : meet(#name, mask, own))                                                              \
            result = step;                                                                                             \
        return result;                                                                                                 \
    }
FOLD(__ballot_sync, result | unsigned(value != 0) << lane)
FOLD(__match_any_sync, result | unsigned(value == own) << lane)
FOLD(__reduce_add_sync, result + value)
FOLD(__reduce_xor_sync, result ^ value)
FOLD(__reduce_max_sync, std::max(result, value))

inline int __any_sync(unsigned mask, int holds) { return __ballot_sync(mask, holds) != 0; }
inline int __all_sync(unsigned mask, int holds) { return !__any_sync(mask, !holds); }
inline int __uni_sync(unsigned mask, int holds) { return __all_sync(mask, holds) | __all_sync(mask, !holds); }
inline void __syncwarp(unsigned mask) { meet("__syncwarp", mask, 0); }
inline int __syncthreads_count(int holds) { return __reduce_add_sync(0, holds != 0); }
inline void __syncthreads() { __syncthreads_count(0); }

#define SHUFFLE(name, source)                                                                                          \
    inline unsigned name(unsigned mask, unsigned own, int by, int width) {                                             \
        const int lane = current % 32;                                                                                 \
        const Values &given = meet(#name, mask, own);                                                                  \
        return given.count(source) ? given.at(source) : 0xdead;                                                        \
    }
SHUFFLE(__shfl_sync, lane / width * width + by % width)
SHUFFLE(__shfl_up_sync, lane % width >= by ? lane - by : lane)
SHUFFLE(__shfl_down_sync, lane % width + by < width ? lane + by : lane)
SHUFFLE(__shfl_xor_sync, (lane ^ by) / width > lane / width ? lane : lane ^ by)
