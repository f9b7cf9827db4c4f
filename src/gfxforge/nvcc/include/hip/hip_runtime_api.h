// HIP's C interface, whose answers about the card agree with what the layer has told the project's code.
#pragma once
#include <gfxforge/base.h>

// The translation renames `warpSize` wherever it stands, so the member of the card's properties has both names.
#define warpSize : 0; union { int warpSize, GFXFORGE_OWN(warpSize); }
#include_next <hip/hip_runtime_api.h>
#undef warpSize

#include <gfxforge/host_queries.h>

#define __gfxforge_CUDARTAPI
#define __gfxforge_CUDAAPI
#define __gfxforge_CUDART_CB
#define __gfxforge_CUDA_CB

// Percentages, for a hint that HIP takes and has no names for.
enum {
    GFXFORGE_OWN(cudaSharedmemCarveoutDefault) = -1,
    GFXFORGE_OWN(cudaSharedmemCarveoutMaxL1) = 0,
    GFXFORGE_OWN(cudaSharedmemCarveoutMaxShared) = 100
};

#ifdef __cplusplus
#include <gfxforge/textures.h>
#endif
