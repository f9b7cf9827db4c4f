// In place of HIP's atomic functions. It has overloads that CUDA lacks, such as atomicMax of floats, which projects
// therefore define. AMD's libraries use them, so they stay, but as templates, which yield to a project's.
#pragma once
#include <gfxforge/numbers.h>
#include <hip/amd_detail/amd_device_functions.h>

// As in HIP: right in any kind of memory, though the card then needs a loop for some of them.
#define __HIP_ATOMIC_BACKWARD_COMPAT_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#include <hip/amd_detail/amd_hip_unsafe_atomics.h>

// An atomic over the device is one over the block too.
#define GFXFORGE_SCOPES(define, name, ...)                                                                             \
    define(name, __HIP_MEMORY_SCOPE_AGENT, "agent", __VA_ARGS__)                                                       \
        define(name##_block, __HIP_MEMORY_SCOPE_AGENT, "agent", __VA_ARGS__)                                           \
            define(name##_system, __HIP_MEMORY_SCOPE_SYSTEM, "", __VA_ARGS__)
#define GFXFORGE_UPDATE(name, scope, scope_name, T, operation)                                                         \
    template <class U = T> __device__ inline T name(T *address, T value) {                                             \
        if constexpr (std::is_integral_v<U> && scope == __HIP_MEMORY_SCOPE_AGENT)                                      \
            return __hip_atomic_##operation(address, value, __ATOMIC_RELAXED, scope);                                  \
        __HIP_ATOMIC_BACKWARD_COMPAT_MEMORY {                                                                          \
            return __hip_atomic_##operation(address, value, __ATOMIC_RELAXED, scope);                                  \
        }                                                                                                              \
    }
#define GFXFORGE_SWAP(name, scope, scope_name, T)                                                                      \
    GFXFORGE_ON_DEVICE T name(T *address, T expected, T value) {                                                       \
        __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope);    \
        return expected;                                                                                               \
    }
#define GFXFORGE_COUNT(name, scope, scope_name, operation)                                                             \
    GFXFORGE_ON_DEVICE unsigned name(unsigned *address, unsigned limit) {                                              \
        return __builtin_amdgcn_atomic_##operation(address, limit, __ATOMIC_RELAXED, scope_name);                      \
    }
#define GFXFORGE_EXTREMES(T)                                                                                           \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicMin, T, fetch_min)                                                          \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicMax, T, fetch_max)
#define GFXFORGE_BITWISE(T)                                                                                            \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicAnd, T, fetch_and)                                                          \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicOr, T, fetch_or)                                                            \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicXor, T, fetch_xor)
#define GFXFORGE_NUMBER(T)                                                                                             \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicAdd, T, fetch_add)                                                          \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicSub, T, fetch_sub)                                                          \
    GFXFORGE_SCOPES(GFXFORGE_UPDATE, atomicExch, T, exchange)                                                          \
    GFXFORGE_SCOPES(GFXFORGE_SWAP, atomicCAS, T) GFXFORGE_EXTREMES(T)
#define GFXFORGE_INTEGER(T) GFXFORGE_NUMBER(T) GFXFORGE_BITWISE(T)
GFXFORGE_INTEGER(int)
GFXFORGE_INTEGER(unsigned)
GFXFORGE_INTEGER(unsigned long)
GFXFORGE_INTEGER(unsigned long long)
GFXFORGE_NUMBER(float)
GFXFORGE_NUMBER(double)
GFXFORGE_EXTREMES(long long)
GFXFORGE_BITWISE(long long)
GFXFORGE_SCOPES(GFXFORGE_SWAP, atomicCAS, unsigned short)
GFXFORGE_SCOPES(GFXFORGE_COUNT, atomicInc, inc32)
GFXFORGE_SCOPES(GFXFORGE_COUNT, atomicDec, dec32)
#undef GFXFORGE_INTEGER
#undef GFXFORGE_NUMBER
#undef GFXFORGE_BITWISE
#undef GFXFORGE_EXTREMES
#undef GFXFORGE_COUNT
#undef GFXFORGE_SWAP
#undef GFXFORGE_UPDATE
#undef GFXFORGE_SCOPES

GFXFORGE_ON_DEVICE void atomicAddNoRet(float *address, float value) { unsafeAtomicAdd(address, value); }
