// The host's questions about the card. Its warps have 32 lanes and its compute capability is 8.0, as in the kernels:
// a project that took a gfx942's 9.4 for Hopper's would launch kernels that were compiled empty. This is C.
#pragma once
#include "base.h"

#define __gfxforge_CUDA_VERSION 12040
#define __gfxforge_CUDART_VERSION 12040

static inline void gfxforge_present(hipDeviceProp_t *card) {
    card->warpSize = 32, card->major = 8, card->minor = 0;
    // The layer's textures are in software, and a card with no texture unit gives 0 for these.
    card->maxTexture1D = card->maxTexture2D[0] = 131072, card->maxTexture2D[1] = 65536;
    card->maxTexture3D[0] = card->maxTexture3D[1] = card->maxTexture3D[2] = 16384;
    card->maxTexture1DLinear = 1 << 28, card->textureAlignment = 512, card->texturePitchAlignment = 32;
}

static inline hipError_t GFXFORGE_OWN(cudaGetDeviceProperties)(hipDeviceProp_t *card, int device) {
    hipError_t status = hipGetDeviceProperties(card, device);
    if (status == hipSuccess)
        gfxforge_present(card);
    return status;
}

static inline hipError_t GFXFORGE_OWN(cudaDeviceGetAttribute)(int *value, hipDeviceAttribute_t asked, int device) {
    hipError_t status = hipDeviceGetAttribute(value, asked, device);
    if (status == hipSuccess)
        *value = asked == hipDeviceAttributeWarpSize                 ? 32
                 : asked == hipDeviceAttributeComputeCapabilityMajor ? 8
                 : asked == hipDeviceAttributeComputeCapabilityMinor ? 0
                                                                     : *value;
    return status;
}

static inline hipError_t GFXFORGE_OWN(cuDeviceGetAttribute)(int *value, hipDeviceAttribute_t asked, int device) {
    return GFXFORGE_OWN(cudaDeviceGetAttribute)(value, asked, device);
}

static inline hipError_t GFXFORGE_OWN(cuDeviceComputeCapability)(int *major, int *minor, int device) {
    hipError_t status = GFXFORGE_OWN(cuDeviceGetAttribute)(major, hipDeviceAttributeComputeCapabilityMajor, device);
    return status ? status : GFXFORGE_OWN(cuDeviceGetAttribute)(minor, hipDeviceAttributeComputeCapabilityMinor, device);
}

static inline hipError_t GFXFORGE_OWN(cudaFuncGetAttributes)(hipFuncAttributes *attributes, const void *kernel) {
    hipError_t status = hipFuncGetAttributes(attributes, kernel);
    if (status == hipSuccess)
        attributes->ptxVersion = attributes->binaryVersion = 80;
    return status;
}

#define GFXFORGE_VERSION_QUERY(name)                                                                                   \
    static inline hipError_t GFXFORGE_OWN(name)(int *version) {                                                        \
        return version ? (*version = __gfxforge_CUDA_VERSION, hipSuccess) : hipErrorInvalidValue;                      \
    }
GFXFORGE_VERSION_QUERY(cudaRuntimeGetVersion)
GFXFORGE_VERSION_QUERY(cudaDriverGetVersion)
GFXFORGE_VERSION_QUERY(cuDriverGetVersion)
#undef GFXFORGE_VERSION_QUERY
