// What every GPU file begins with, as nvcc gives each <cuda_runtime.h> unasked.
#pragma once

// HIP's memcpy calls a namesake of this that copies by bytes, where LLVM 22 turns a signed shift into a rotation.
// enable_if makes this overload the one chosen.
__attribute__((device, always_inline)) inline void *__hip_hc_memcpy(void *to, const void *from, __SIZE_TYPE__ size)
    __attribute__((enable_if(true, ""))) {
    return __builtin_memcpy(to, from, size);
}

#include <hip/hip_runtime.h>

#include "address_spaces.h"
#include "base.h"
#include "intrinsics.h"
#include "special_registers.h"
#include "warp.h"

// The compiler and the card that a project's conditions are told of: CUDA 12.4, on an A100.
#define __gfxforge___CUDACC__ 1
#define __gfxforge___NVCC__ 1
#define __gfxforge___CUDACC_VER_MAJOR__ 12
#define __gfxforge___CUDACC_VER_MINOR__ 4
#define __gfxforge___CUDACC_VER_BUILD__ 0
#define __gfxforge___CUDACC_EXTENDED_LAMBDA__ 1
#define __gfxforge___CUDACC_RELAXED_CONSTEXPR__ 1
#define __gfxforge___CUDA_ARCH_LIST__ 800
#ifdef __HIP_DEVICE_COMPILE__
#define __gfxforge___CUDA_ARCH__ 800
#endif

static constexpr int GFXFORGE_OWN(warpSize) = 32;

// The other arguments count blocks on a multiprocessor. HIP would take them for wavefronts on a SIMD.
#define __gfxforge___launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define __gfxforge___builtin_align__(bytes) __attribute__((aligned(bytes)))
#define __gfxforge___grid_constant__
#define __gfxforge___maxnreg__(registers)
