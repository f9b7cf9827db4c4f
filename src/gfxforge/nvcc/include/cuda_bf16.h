// CUDA's bfloat16 and bfloat162, in place of HIP's, and under HIP's names, which PyTorch's headers use.
#pragma once
#define _HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_
#include "cuda_fp16.h"

typedef struct __attribute__((aligned(2))) __hip_bfloat16_raw {
    unsigned short x;
} __hip_bfloat16_raw, __nv_bfloat16_raw;
typedef struct __attribute__((aligned(4))) __hip_bfloat162_raw {
    unsigned short x, y;
} __hip_bfloat162_raw, __nv_bfloat162_raw;

#ifdef __cplusplus
#define GFXFORGE_ONE __hip_bfloat16
#define GFXFORGE_TWO __hip_bfloat162
#define GFXFORGE_FORMAT gfxforge::BF16
#define GFXFORGE_NAME(before, after) before##bfloat16##after
#define GFXFORGE_OTHER __half
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define GFXFORGE_CONVERSIONS
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define GFXFORGE_OPERATORS
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define GFXFORGE_PAIR_OPERATORS
#endif
#include "gfxforge/narrow_types.h"

#include "gfxforge/narrow_functions.h"

typedef __hip_bfloat16 __nv_bfloat16, nv_bfloat16;
typedef __hip_bfloat162 __nv_bfloat162, nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#endif
