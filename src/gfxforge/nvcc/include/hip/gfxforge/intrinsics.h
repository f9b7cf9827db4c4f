// CUDA's device functions that HIP lacks.
//
// Each is a template, so that a project's own definition, as for old NVIDIA cards, is preferred and is no clash.
#pragma once
#include <hip/hip_runtime.h>
#include <type_traits>

#define GFXFORGE_FALLBACK template <class = void> __device__ inline

#include "overloads.h"
#include "packed.h"
#include "rounding.h"

// Loads and stores with a hint for NVIDIA's caches.
#define GFXFORGE_LOAD(name)                                                                                            \
    template <class Pointer, class = void>                                                                             \
    __device__ inline auto name(Pointer address)->std::decay_t<decltype(*address)> {                                   \
        return *address;                                                                                               \
    }
GFXFORGE_LOAD(__ldg)
GFXFORGE_LOAD(__ldca)
GFXFORGE_LOAD(__ldcs)
GFXFORGE_LOAD(__ldlu)
#undef GFXFORGE_LOAD

namespace gfxforge {

template <class T> using Word = std::conditional_t<alignof(T) % 4 == 0, unsigned, unsigned char>;

// Past the compute unit's cache: code uses these to see, or show, what another block writes or reads.
template <class T> __device__ inline T load_coherent(const T *address) {
    Word<T> words[sizeof(T) / sizeof(Word<T>)];
    for (unsigned index = 0; index < sizeof(T) / sizeof(Word<T>); ++index)
        words[index] = __hip_atomic_load(reinterpret_cast<const Word<T> *>(address) + index, __ATOMIC_RELAXED,
                                         __HIP_MEMORY_SCOPE_AGENT);
    T value;
    __builtin_memcpy(static_cast<void *>(&value), words, sizeof(T));
    return value;
}

template <class T> __device__ inline void store_coherent(T *address, T value) {
    Word<T> words[sizeof(T) / sizeof(Word<T>)];
    __builtin_memcpy(words, &value, sizeof(T));
    for (unsigned index = 0; index < sizeof(T) / sizeof(Word<T>); ++index)
        __hip_atomic_store(reinterpret_cast<Word<T> *>(address) + index, words[index], __ATOMIC_RELAXED,
                           __HIP_MEMORY_SCOPE_AGENT);
}

} // namespace gfxforge

template <class Pointer, class = void> __device__ inline auto __ldcg(Pointer at) { return gfxforge::load_coherent(at); }
template <class Pointer, class = void> __device__ inline auto __ldcv(Pointer at) { return gfxforge::load_coherent(at); }
template <class Pointer, class T> __device__ inline void __stwb(Pointer at, T value) { *at = value; }
template <class Pointer, class T> __device__ inline void __stcs(Pointer at, T value) { *at = value; }
template <class Pointer, class T> __device__ inline void __stcg(Pointer at, T value) {
    gfxforge::store_coherent<std::remove_pointer_t<Pointer>>(at, value);
}
template <class Pointer, class T> __device__ inline void __stwt(Pointer at, T value) { __stcg(at, value); }

// An atomic over the device is one over the block too.
#define GFXFORGE_IN_BLOCK(name)                                                                                        \
    template <class... Arguments> __device__ inline auto name##_block(Arguments... arguments) {                        \
        return name(arguments...);                                                                                     \
    }
GFXFORGE_IN_BLOCK(atomicAdd)
GFXFORGE_IN_BLOCK(atomicSub)
GFXFORGE_IN_BLOCK(atomicExch)
GFXFORGE_IN_BLOCK(atomicMin)
GFXFORGE_IN_BLOCK(atomicMax)
GFXFORGE_IN_BLOCK(atomicInc)
GFXFORGE_IN_BLOCK(atomicDec)
GFXFORGE_IN_BLOCK(atomicCAS)
GFXFORGE_IN_BLOCK(atomicAnd)
GFXFORGE_IN_BLOCK(atomicOr)
GFXFORGE_IN_BLOCK(atomicXor)
#undef GFXFORGE_IN_BLOCK

GFXFORGE_FALLBACK unsigned atomicInc_system(unsigned *address, unsigned limit) {
    return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "");
}
GFXFORGE_FALLBACK unsigned atomicDec_system(unsigned *address, unsigned limit) {
    return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "");
}

GFXFORGE_FALLBACK void __trap() { __builtin_trap(); }
GFXFORGE_FALLBACK void __brkpt() { __builtin_debugtrap(); }
GFXFORGE_FALLBACK void __prof_trigger(int) {}
// It may sleep for any time from none to twice that asked.
GFXFORGE_FALLBACK void __nanosleep(unsigned) { __builtin_amdgcn_s_sleep(1); }

GFXFORGE_FALLBACK unsigned __isShared(const void *address) { return __builtin_amdgcn_is_shared(address); }
GFXFORGE_FALLBACK unsigned __isLocal(const void *address) { return __builtin_amdgcn_is_private(address); }
GFXFORGE_FALLBACK unsigned __isGlobal(const void *address) { return !__isShared(address) && !__isLocal(address); }

GFXFORGE_FALLBACK float __tanhf(float x) { return tanhf(x); }
GFXFORGE_FALLBACK double fdivide(double x, double y) { return x / y; }

#define GFXFORGE_EXTREMES(prefix, T)                                                                                   \
    template <class = void> __host__ __device__ inline T prefix##min(T x, T y) { return y < x ? y : x; }               \
    template <class = void> __host__ __device__ inline T prefix##max(T x, T y) { return x < y ? y : x; }
GFXFORGE_EXTREMES(u, unsigned)
GFXFORGE_EXTREMES(ll, long long)
GFXFORGE_EXTREMES(ull, unsigned long long)
#undef GFXFORGE_EXTREMES
