// CUB: hipCUB, moved into namespace cub, with our own version of all that depends on the size of a warp.
#pragma once
#include "../gfxforge/warp.h"

#include "../gfxforge/cub/hipcub.h"

#include "../gfxforge/cub/bfloat16.h"
#include "../gfxforge/cub/block.h"
#include "../gfxforge/cub/utilities.h"
#include "../gfxforge/cub/warp.h"

// The number that PyTorch's headers give hipCUB.
#define CUB_VERSION 200001
#define CUB_MAJOR_VERSION 2
#define CUB_MINOR_VERSION 0
#define CUB_SUBMINOR_VERSION 1

#ifdef __HIP_DEVICE_COMPILE__
#define CUB_PTX_ARCH 800
#else
#define CUB_PTX_ARCH 0
#endif
#define CUB_WARP_THREADS(arch) 32
#define CUB_LOG_WARP_THREADS(arch) 5
#define CUB_PTX_WARP_THREADS 32
#define CUB_PTX_LOG_WARP_THREADS 5

#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#define CUB_QUOTIENT_FLOOR(x, y) ((x) / (y))
#define CUB_QUOTIENT_CEILING(x, y) (((x) + (y) - 1) / (y))
#define CUB_ROUND_DOWN_NEAREST(x, y) (CUB_QUOTIENT_FLOOR(x, y) * (y))
#define CUB_ROUND_UP_NEAREST(x, y) (CUB_QUOTIENT_CEILING(x, y) * (y))

#define CUB_RUNTIME_FUNCTION __host__
#define CUB_NS_QUALIFIER ::cub
#define CUB_NAMESPACE_BEGIN namespace cub {
#define CUB_NAMESPACE_END }
#define CubDebug(status) ::cub::Debug(static_cast<hipError_t>(status), __FILE__, __LINE__)
#define CubDebugExit(status)                                                                                           \
    if (CubDebug(status)) {                                                                                            \
        exit(1);                                                                                                       \
    }

// Where PyTorch for CUDA, and a project that asks for it, keep CUB.
namespace at_cuda_detail {
namespace cub = ::cub;
}
#ifdef CUB_WRAPPED_NAMESPACE
namespace CUB_WRAPPED_NAMESPACE {
namespace cub = ::cub;
}
#endif
