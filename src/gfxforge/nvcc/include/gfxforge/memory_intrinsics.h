// Loads and stores with a hint for NVIDIA's caches. Part of intrinsics.h.
#pragma once
#include "numbers.h"

namespace gfxforge {

// The widest word that an atomic access can move of a T.
template <class T>
using AtomicWord =
    std::conditional_t<alignof(T) >= 4, std::conditional_t<alignof(T) >= 8, unsigned long long, unsigned>,
                       std::conditional_t<alignof(T) == 2, unsigned short, unsigned char>>;

// Past the compute unit's cache: code uses these to see, or show, what another block writes or reads.
template <class T> __device__ inline T load_coherent(const T *address) {
    typedef AtomicWord<T> __attribute__((may_alias)) Word;
    Word words[sizeof(T) / sizeof(Word)];
    for (unsigned index = 0; index < sizeof(T) / sizeof(Word); ++index)
        words[index] = __hip_atomic_load(reinterpret_cast<const Word *>(address) + index, __ATOMIC_RELAXED,
                                         __HIP_MEMORY_SCOPE_AGENT);
    T value;
    __builtin_memcpy(static_cast<void *>(&value), words, sizeof(T));
    return value;
}

template <class T> __device__ inline void store_coherent(T *address, T value) {
    typedef AtomicWord<T> __attribute__((may_alias)) Word;
    Word words[sizeof(T) / sizeof(Word)];
    __builtin_memcpy(words, &value, sizeof(T));
    for (unsigned index = 0; index < sizeof(T) / sizeof(Word); ++index)
        __hip_atomic_store(reinterpret_cast<Word *>(address) + index, words[index], __ATOMIC_RELAXED,
                           __HIP_MEMORY_SCOPE_AGENT);
}

} // namespace gfxforge

// `Pointer`, and not `const T *`, so that a project's own template is the more special one.
#define GFXFORGE_LOAD(name, ...)                                                                                       \
    template <class Pointer, class = void>                                                                             \
    __device__ inline auto name(Pointer address) -> std::decay_t<decltype(*address)> {                                 \
        return __VA_ARGS__;                                                                                            \
    }
GFXFORGE_LOAD(__ldg, *address)
GFXFORGE_LOAD(__ldca, *address)
GFXFORGE_LOAD(__ldcs, *address)
GFXFORGE_LOAD(__ldlu, *address)
GFXFORGE_LOAD(__ldcg, gfxforge::load_coherent(address))
GFXFORGE_LOAD(__ldcv, gfxforge::load_coherent(address))
#undef GFXFORGE_LOAD

#define GFXFORGE_STORE(name, ...)                                                                                      \
    template <class Pointer> __device__ inline void name(Pointer address, std::decay_t<decltype(*address)> value) {    \
        __VA_ARGS__;                                                                                                   \
    }
GFXFORGE_STORE(__stwb, *address = value)
GFXFORGE_STORE(__stcs, *address = value)
GFXFORGE_STORE(__stcg, gfxforge::store_coherent(address, value))
GFXFORGE_STORE(__stwt, gfxforge::store_coherent(address, value))
#undef GFXFORGE_STORE
