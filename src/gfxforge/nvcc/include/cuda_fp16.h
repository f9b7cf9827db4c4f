// CUDA's half and half2, in place of HIP's, whose conversions and comparisons differ. Names and layout are the same.
#pragma once
#define HIP_INCLUDE_HIP_AMD_DETAIL_HIP_FP16_H
#include <hip/amd_detail/amd_hip_vector_types.h>

typedef struct __attribute__((aligned(2))) __half_raw {
    unsigned short x;
} __half_raw;
typedef struct __attribute__((aligned(4))) __half2_raw {
    unsigned short x, y;
} __half2_raw;

#ifdef __cplusplus
#define GFXFORGE_ONE __half
#define GFXFORGE_TWO __half2
#define GFXFORGE_FORMAT gfxforge::F16
#define GFXFORGE_NAME(before, after) before##half##after
#define GFXFORGE_OTHER __hip_bfloat16
#ifndef __CUDA_NO_HALF_CONVERSIONS__
#define GFXFORGE_CONVERSIONS
#endif
#ifndef __CUDA_NO_HALF_OPERATORS__
#define GFXFORGE_OPERATORS
#elif !defined(__HIP_NO_HALF_OPERATORS__)
// hipCUB asks.
#define __HIP_NO_HALF_OPERATORS__ 1
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define GFXFORGE_PAIR_OPERATORS
#endif
#include "gfxforge/narrow_types.h"

#include "gfxforge/narrow_functions.h"

typedef __half __nv_half, nv_half;
typedef __half2 __nv_half2, nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;
#ifndef CUDA_NO_HALF
typedef __half half;
typedef __half2 half2;
#endif

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#endif
