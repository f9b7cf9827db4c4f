// What <cuda_fp16.h> has and HIP lacks.
#pragma once
#include "intrinsics.h"
#include <hip/hip_fp16.h>

template <class = void> __host__ __device__ inline __half __double2half(double x) {
    return __half_raw{static_cast<_Float16>(x)};
}
GFXFORGE_FALLBACK signed char __half2char_rz(__half x) { return gfxforge::saturated<signed char>(__half2int_rz(x)); }
GFXFORGE_FALLBACK unsigned char __half2uchar_rz(__half x) {
    return gfxforge::saturated<unsigned char>(__half2int_rz(x));
}

#define GFXFORGE_ONE __half
#define GFXFORGE_TWO __half2
#define GFXFORGE_WIDEN __half2float
#define GFXFORGE_NARROW __float2half
#include "narrow.h"
