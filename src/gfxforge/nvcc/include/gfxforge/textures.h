// Texture and surface objects in software, on every card, as gfx942 and gfx950 have no texture unit.
// An object is the address of a Texture in device memory, which says where the texels are and how to read them.
#pragma once
#include "arrays.h"
#include <cstdio>

typedef unsigned long long GFXFORGE_OWN(cudaTextureObject_t), GFXFORGE_OWN(cudaSurfaceObject_t);

namespace gfxforge {

struct Texture {
    char *texels;
    // In bytes, and then in texels. Layers are the third dimension.
    size_t pitch, slice;
    int size[3];
    int channels, channel_bytes;
    hipChannelFormatKind kind;
    hipTextureDesc reading;
    hipResourceDesc resource;
};

inline hipError_t lacks(const char *what) {
    fprintf(stderr, "gfxforge: unsupported: %s\n", what);
    return hipErrorNotSupported;
}

inline hipError_t create_texture(unsigned long long *object, const hipResourceDesc *resource,
                                 const hipTextureDesc *reading) {
    if (!object || !resource || !reading)
        return hipErrorInvalidValue;
    const auto &linear = resource->res.linear;
    const auto &pitched = resource->res.pitch2D;
    Array array = {};
    if (resource->resType == hipResourceTypeArray && resource->res.array.array)
        array = Array::of(resource->res.array.array);
    else if (resource->resType == hipResourceTypeLinear)
        array = {static_cast<char *>(linear.devPtr), linear.desc, {}, 0};
    else if (resource->resType == hipResourceTypePitch2D)
        array = {static_cast<char *>(pitched.devPtr), pitched.desc, {pitched.width, pitched.height, 0}, 0};
    if (!array.texels)
        return hipErrorInvalidValue;
    if (!is_texel(array.format))
        return hipErrorInvalidChannelDescriptor;
    if (reading->sRGB)
        return lacks("sRGB textures");

    const bool is_linear = resource->resType == hipResourceTypeLinear;
    const bool is_float = array.format.f == hipChannelFormatKindFloat;
    const bool normalizes = reading->readMode == hipReadModeNormalizedFloat;
    if (is_linear)
        array.extent.width = linear.sizeInBytes / array.texel_bytes();
    const size_t pitch = resource->resType == hipResourceTypePitch2D ? pitched.pitchInBytes : array.pitch();
    if ((!is_linear && !array.extent.width) || array.extent.width >> 31 || pitch < array.pitch() ||
        (normalizes && !is_float && array.format.x == 32) ||
        (reading->filterMode == hipFilterModeLinear && !is_linear && !is_float && !normalizes))
        return hipErrorInvalidValue;

    const int channel_bytes = array.format.x / 8;
    const Texture texture = {array.texels,
                             pitch,
                             pitch * array.rows(),
                             {int(array.extent.width), int(array.rows()), int(array.slices())},
                             int(array.texel_bytes()) / channel_bytes,
                             channel_bytes,
                             array.format.f,
                             *reading,
                             *resource};
    void *copy = nullptr;
    hipError_t status = hipMalloc(&copy, sizeof texture);
    if (status == hipSuccess)
        status = hipMemcpy(copy, &texture, sizeof texture, hipMemcpyHostToDevice);
    *object = reinterpret_cast<unsigned long long>(copy);
    return status;
}

template <class Part> inline hipError_t part_of_texture(Part *part, unsigned long long object, size_t offset) {
    return object ? hipMemcpy(part, reinterpret_cast<char *>(object + offset), sizeof *part, hipMemcpyDeviceToHost)
                  : hipErrorInvalidValue;
}

} // namespace gfxforge

inline hipError_t GFXFORGE_OWN(cudaCreateTextureObject)(unsigned long long *object, const hipResourceDesc *resource,
                                                        const hipTextureDesc *reading,
                                                        const hipResourceViewDesc *view) {
    return view ? gfxforge::lacks("a resource view of a texture") : gfxforge::create_texture(object, resource, reading);
}
inline hipError_t GFXFORGE_OWN(cudaCreateSurfaceObject)(unsigned long long *object, const hipResourceDesc *resource) {
    const hipTextureDesc plainly = {};
    return resource && resource->resType == hipResourceTypeArray ? gfxforge::create_texture(object, resource, &plainly)
                                                                 : hipErrorInvalidValue;
}
inline hipError_t GFXFORGE_OWN(cudaDestroyTextureObject)(unsigned long long object) {
    return hipFree(reinterpret_cast<void *>(object));
}
inline hipError_t GFXFORGE_OWN(cudaGetTextureObjectResourceDesc)(hipResourceDesc *resource, unsigned long long object) {
    return gfxforge::part_of_texture(resource, object, __builtin_offsetof(gfxforge::Texture, resource));
}
inline hipError_t GFXFORGE_OWN(cudaGetTextureObjectTextureDesc)(hipTextureDesc *reading, unsigned long long object) {
    return gfxforge::part_of_texture(reading, object, __builtin_offsetof(gfxforge::Texture, reading));
}
#define __gfxforge_cudaDestroySurfaceObject GFXFORGE_OWN(cudaDestroyTextureObject)
#define __gfxforge_cudaGetSurfaceObjectResourceDesc GFXFORGE_OWN(cudaGetTextureObjectResourceDesc)

// HIP's would make arrays and objects of its own kind, or take ours for those.
#define GFXFORGE_ABSENT(name, what) GFXFORGE_LACKS(#name ": " what) hipError_t GFXFORGE_OWN(name)(...);
GFXFORGE_ABSENT(cudaMallocMipmappedArray, "mipmaps")
GFXFORGE_ABSENT(cudaGetMipmappedArrayLevel, "mipmaps")
GFXFORGE_ABSENT(cudaGraphicsSubResourceGetMappedArray, "arrays of a graphics library")
GFXFORGE_ABSENT(cudaGetTextureObjectResourceViewDesc, "resource views")
GFXFORGE_ABSENT(cuArrayCreate, "arrays of the driver's interface")
GFXFORGE_ABSENT(cuArray3DCreate, "arrays of the driver's interface")
GFXFORGE_ABSENT(cuMipmappedArrayCreate, "mipmaps")
GFXFORGE_ABSENT(cuTexObjectCreate, "textures of the driver's interface")
GFXFORGE_ABSENT(cuSurfObjectCreate, "surfaces of the driver's interface")
GFXFORGE_ABSENT(cudaBindTexture, "texture references, which CUDA 12 has dropped")
GFXFORGE_ABSENT(cudaBindTexture2D, "texture references, which CUDA 12 has dropped")
GFXFORGE_ABSENT(cudaBindTextureToArray, "texture references, which CUDA 12 has dropped")
#undef GFXFORGE_ABSENT

enum GFXFORGE_OWN(cudaSurfaceBoundaryMode) {
    GFXFORGE_OWN(cudaBoundaryModeZero),
    GFXFORGE_OWN(cudaBoundaryModeClamp),
    GFXFORGE_OWN(cudaBoundaryModeTrap)
};

#ifdef __HIP__
#include "surface_functions.h"
#include "texture_functions.h"
#endif
