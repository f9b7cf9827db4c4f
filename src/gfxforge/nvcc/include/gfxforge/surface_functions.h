// Reading and writing a surface. Part of textures.h.
#pragma once
#include "numbers.h"

namespace gfxforge {

// No kernel changes it, so it is read as constant memory: once for a wavefront, and outside loops.
using ConstantTexture = const __attribute__((address_space(4))) Texture;
using Boundary = GFXFORGE_OWN(cudaSurfaceBoundaryMode);

__device__ inline int clamped(int index, int size) { return index < 0 ? 0 : index < size ? index : size - 1; }

// Null if the place is outside and `boundary` lets that pass. `x` is in bytes.
template <class T>
__device__ inline void *on_surface(unsigned long long object, int x, int y, int z, Boundary boundary) {
    ConstantTexture &surface = *(ConstantTexture *)object;
    const int fitting = surface.pitch / sizeof(T), index = x < 0 ? -1 : x / int(sizeof(T));
    const int column = clamped(index, fitting), row = clamped(y, surface.size[1]), slice = clamped(z, surface.size[2]);
    if (boundary != GFXFORGE_OWN(cudaBoundaryModeClamp) && (column != index || row != y || slice != z)) {
        if (boundary == GFXFORGE_OWN(cudaBoundaryModeTrap))
            __builtin_trap();
        return nullptr;
    }
    return surface.texels + column * sizeof(T) + row * surface.pitch + slice * surface.slice;
}

} // namespace gfxforge

#define GFXFORGE_SURFACE(name, parameters, ...)                                                                        \
    template <class T> __device__ inline T name##read(GFXFORGE_PARAMETERS parameters) {                                \
        T value = {};                                                                                                  \
        if (void *place = gfxforge::on_surface<T>(surface, __VA_ARGS__, boundary))                                     \
            __builtin_memcpy(&value, place, sizeof(T));                                                                \
        return value;                                                                                                  \
    }                                                                                                                  \
    template <class = void, class T, class... Rest> __device__ inline void name##read(T *value, Rest... rest) {        \
        *value = name##read<T>(rest...);                                                                               \
    }                                                                                                                  \
    template <class T> __device__ inline void name##write(T value, GFXFORGE_PARAMETERS parameters) {                   \
        if (void *place = gfxforge::on_surface<T>(surface, __VA_ARGS__, boundary))                                     \
            __builtin_memcpy(place, &value, sizeof(T));                                                                \
    }
#define GFXFORGE_PARAMETERS(...)                                                                                       \
    unsigned long long surface, __VA_ARGS__, gfxforge::Boundary boundary = GFXFORGE_OWN(cudaBoundaryModeTrap)
GFXFORGE_SURFACE(surf1D, (int x), x, 0, 0)
GFXFORGE_SURFACE(surf2D, (int x, int y), x, y, 0)
GFXFORGE_SURFACE(surf3D, (int x, int y, int z), x, y, z)
GFXFORGE_SURFACE(surf1DLayered, (int x, int layer), x, 0, layer)
GFXFORGE_SURFACE(surf2DLayered, (int x, int y, int layer), x, y, layer)
#undef GFXFORGE_PARAMETERS
#undef GFXFORGE_SURFACE
