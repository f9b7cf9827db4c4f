// CUDA's arrays, as rows of texels in ordinary device memory. Part of textures.h.
// A cudaArray_t points to an Array, which HIP would not understand, so each function that takes one is the layer's.
#pragma once
#include "base.h"
#include <hip/hip_runtime_api.h>
#include <type_traits>

namespace gfxforge {

struct Array {
    char *texels;
    hipChannelFormatDesc format;
    // As it was asked for: a dimension that the array lacks is 0.
    hipExtent extent;
    unsigned flags;

    static const Array &of(hipArray_const_t handle) { return *reinterpret_cast<const Array *>(handle); }
    size_t texel_bytes() const { return (format.x + format.y + format.z + format.w) / 8; }
    size_t pitch() const { return extent.width * texel_bytes(); }
    size_t rows() const { return extent.height ? extent.height : 1; }
    size_t slices() const { return extent.depth ? extent.depth : 1; }
};

// One, two or four channels of one size.
inline bool is_texel(const hipChannelFormatDesc &format) {
    const bool is_float = format.f == hipChannelFormatKindFloat;
    const bool is_integer = format.f == hipChannelFormatKindSigned || format.f == hipChannelFormatKindUnsigned;
    return (is_float || is_integer) && (format.x == 32 || format.x == 16 || (format.x == 8 && is_integer)) &&
           (format.y == format.x || !format.y) && (format.z == format.y || !format.z) && format.w == format.z;
}

// The type of a number's or a vector's channels, and how many it has.
template <class T, class = void> struct Channels {
    using Type = T;
};
template <class T> struct Channels<T, std::void_t<decltype(T::x)>> {
    using Type = decltype(T::x);
};
template <class T> constexpr int channels_of = sizeof(T) / sizeof(typename Channels<T>::Type);

// One end of a copy. It has no memory if the copy would leave it.
struct Corner {
    char *start;
    size_t pitch, slice;
};

// `place.x` and `size.width` are in bytes.
inline Corner corner_of(hipArray_const_t handle, hipPos place, hipExtent size) {
    if (!handle)
        return {};
    const Array &array = Array::of(handle);
    const size_t pitch = array.pitch(), slice = pitch * array.rows();
    if (place.x + size.width > pitch || place.y + size.height > array.rows() || place.z + size.depth > array.slices())
        return {};
    return {array.texels + place.x + place.y * pitch + place.z * slice, pitch, slice};
}
inline Corner corner_of(hipPitchedPtr memory, hipPos place) {
    const size_t slice = memory.pitch * memory.ysize;
    return {memory.ptr ? static_cast<char *>(memory.ptr) + place.x + place.y * memory.pitch + place.z * slice : nullptr,
            memory.pitch, slice};
}

// With no stream, it waits.
inline hipError_t copy_box(Corner to, Corner from, hipExtent size, hipMemcpyKind kind, const hipStream_t *stream) {
    if (!size.width || !size.height || !size.depth)
        return hipSuccess;
    if (!to.start || !from.start)
        return hipErrorInvalidValue;
    if (to.slice == to.pitch * size.height && from.slice == from.pitch * size.height)
        size = {size.width, size.height * size.depth, 1};
    hipError_t status = hipSuccess;
    for (; size.depth-- && status == hipSuccess; to.start += to.slice, from.start += from.slice)
        status = stream ? hipMemcpy2DAsync(to.start, to.pitch, from.start, from.pitch, size.width, size.height, kind,
                                           *stream)
                        : hipMemcpy2D(to.start, to.pitch, from.start, from.pitch, size.width, size.height, kind);
    return status;
}

inline hipError_t copy_3d(const hipMemcpy3DParms *copy, const hipStream_t *stream) {
    if (!copy || !copy->srcArray == !copy->srcPtr.ptr || !copy->dstArray == !copy->dstPtr.ptr)
        return hipErrorInvalidValue;
    // Where there is an array, the width and both x count texels. CUDA's manual says bytes for the other side's x.
    const hipArray_t array = copy->srcArray ? copy->srcArray : copy->dstArray;
    const size_t unit = array ? Array::of(array).texel_bytes() : 1;
    const hipExtent size = {copy->extent.width * unit, copy->extent.height, copy->extent.depth};
    auto corner = [&](hipArray_t handle, hipPitchedPtr memory, hipPos place) {
        place.x *= unit;
        Corner found = handle ? corner_of(handle, place, size) : corner_of(memory, place);
        // The layers of a 1D array are copied as rows.
        if (!handle && array && !Array::of(array).extent.height)
            found.slice = found.pitch;
        return found;
    };
    return copy_box(corner(copy->dstArray, copy->dstPtr, copy->dstPos),
                    corner(copy->srcArray, copy->srcPtr, copy->srcPos), size, copy->kind, stream);
}

// Where `bytes` that run on from row to row begin, or null.
inline char *run_in(hipArray_const_t handle, size_t x, size_t y, size_t bytes) {
    const Corner corner = corner_of(handle, {x, y, 0}, {0, 1, 1});
    return corner.start && x + y * corner.pitch + bytes <= corner.slice ? corner.start : nullptr;
}

} // namespace gfxforge

inline hipError_t GFXFORGE_OWN(cudaMalloc3DArray)(hipArray_t *handle, const hipChannelFormatDesc *format,
                                                  hipExtent extent, unsigned flags = 0) {
    if (!handle || !format || !extent.width ||
        (flags & hipArrayLayered ? !extent.depth : extent.depth && !extent.height))
        return hipErrorInvalidValue;
    if (!gfxforge::is_texel(*format))
        return hipErrorInvalidChannelDescriptor;
    if (flags & ~(hipArrayLayered | hipArraySurfaceLoadStore | hipArrayTextureGather))
        return hipErrorNotSupported;
    gfxforge::Array array = {nullptr, *format, extent, flags};
    hipError_t status = hipMalloc(&array.texels, array.pitch() * array.rows() * array.slices());
    if (status == hipSuccess)
        *handle = reinterpret_cast<hipArray_t>(new gfxforge::Array(array));
    return status;
}

inline hipError_t GFXFORGE_OWN(cudaMallocArray)(hipArray_t *handle, const hipChannelFormatDesc *format, size_t width,
                                                size_t height = 0, unsigned flags = 0) {
    return GFXFORGE_OWN(cudaMalloc3DArray)(handle, format, {width, height, 0}, flags);
}

inline hipError_t GFXFORGE_OWN(cudaFreeArray)(hipArray_t handle) {
    hipError_t status = handle ? hipFree(gfxforge::Array::of(handle).texels) : hipSuccess;
    delete reinterpret_cast<gfxforge::Array *>(handle);
    return status;
}

inline hipError_t GFXFORGE_OWN(cudaArrayGetInfo)(hipChannelFormatDesc *format, hipExtent *extent, unsigned *flags,
                                                 hipArray_const_t handle) {
    if (!handle)
        return hipErrorInvalidHandle;
    const gfxforge::Array &array = gfxforge::Array::of(handle);
    if (format)
        *format = array.format;
    if (extent)
        *extent = array.extent;
    if (flags)
        *flags = array.flags;
    return hipSuccess;
}

inline hipError_t GFXFORGE_OWN(cudaGetChannelDesc)(hipChannelFormatDesc *format, hipArray_const_t handle) {
    return GFXFORGE_OWN(cudaArrayGetInfo)(format, nullptr, nullptr, handle);
}

// A copy that waits, and its twin on a stream. The expression sees `stream` as copy_box takes it.
#define GFXFORGE_COPY(name, parameters, ...)                                                                           \
    inline hipError_t GFXFORGE_OWN(name)(GFXFORGE_LIST parameters) {                                                   \
        using namespace gfxforge;                                                                                      \
        const hipStream_t *stream = nullptr;                                                                           \
        return __VA_ARGS__;                                                                                            \
    }                                                                                                                  \
    inline hipError_t GFXFORGE_OWN(name##Async)(GFXFORGE_LIST parameters, hipStream_t given = nullptr) {               \
        using namespace gfxforge;                                                                                      \
        const hipStream_t *stream = &given;                                                                            \
        return __VA_ARGS__;                                                                                            \
    }
#define GFXFORGE_LIST(...) __VA_ARGS__
GFXFORGE_COPY(cudaMemcpy3D, (const hipMemcpy3DParms *copy), copy_3d(copy, stream))
GFXFORGE_COPY(cudaMemcpy2DToArray,
              (hipArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
               hipMemcpyKind kind),
              copy_box(corner_of(to, {x, y, 0}, {width, height, 1}), {(char *)from, pitch, 0}, {width, height, 1}, kind,
                       stream))
GFXFORGE_COPY(cudaMemcpy2DFromArray,
              (void *to, size_t pitch, hipArray_const_t from, size_t x, size_t y, size_t width, size_t height,
               hipMemcpyKind kind),
              copy_box({(char *)to, pitch, 0}, corner_of(from, {x, y, 0}, {width, height, 1}), {width, height, 1}, kind,
                       stream))
GFXFORGE_COPY(cudaMemcpyToArray,
              (hipArray_t to, size_t x, size_t y, const void *from, size_t bytes, hipMemcpyKind kind),
              copy_box({run_in(to, x, y, bytes), bytes, 0}, {(char *)from, bytes, 0}, {bytes, 1, 1}, kind, stream))
GFXFORGE_COPY(cudaMemcpyFromArray,
              (void *to, hipArray_const_t from, size_t x, size_t y, size_t bytes, hipMemcpyKind kind),
              copy_box({(char *)to, bytes, 0}, {run_in(from, x, y, bytes), bytes, 0}, {bytes, 1, 1}, kind, stream))
#undef GFXFORGE_LIST
#undef GFXFORGE_COPY

inline hipError_t GFXFORGE_OWN(cudaMemcpy2DArrayToArray)(hipArray_t to, size_t to_x, size_t to_y, hipArray_const_t from,
                                                         size_t from_x, size_t from_y, size_t width, size_t height,
                                                         hipMemcpyKind kind = hipMemcpyDeviceToDevice) {
    const hipExtent size = {width, height, 1};
    return gfxforge::copy_box(gfxforge::corner_of(to, {to_x, to_y, 0}, size),
                              gfxforge::corner_of(from, {from_x, from_y, 0}, size), size, kind, nullptr);
}

inline hipError_t GFXFORGE_OWN(cudaMemcpyArrayToArray)(hipArray_t to, size_t to_x, size_t to_y, hipArray_const_t from,
                                                       size_t from_x, size_t from_y, size_t bytes,
                                                       hipMemcpyKind kind = hipMemcpyDeviceToDevice) {
    return GFXFORGE_OWN(cudaMemcpyToArray)(to, to_x, to_y, gfxforge::run_in(from, from_x, from_y, bytes), bytes, kind);
}

inline hipChannelFormatDesc GFXFORGE_OWN(cudaCreateChannelDesc)(int x, int y, int z, int w, hipChannelFormatKind kind) {
    return {x, y, z, w, kind};
}
template <class T> inline hipChannelFormatDesc GFXFORGE_OWN(cudaCreateChannelDesc)() {
    using Channel = typename gfxforge::Channels<T>::Type;
    constexpr int bits = 8 * sizeof(Channel), count = gfxforge::channels_of<T>;
    if (!std::is_arithmetic_v<Channel> || bits > 32 || count == 3 || count > 4)
        return {0, 0, 0, 0, hipChannelFormatKindNone};
    return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0,
            std::is_floating_point_v<Channel> ? hipChannelFormatKindFloat
            : std::is_signed_v<Channel>       ? hipChannelFormatKindSigned
                                              : hipChannelFormatKindUnsigned};
}
#define GFXFORGE_HALVES(name, y, zw)                                                                                   \
    inline hipChannelFormatDesc GFXFORGE_OWN(cudaCreateChannelDesc##name)() {                                          \
        return {16, y, zw, zw, hipChannelFormatKindFloat};                                                             \
    }
GFXFORGE_HALVES(Half, 0, 0)
GFXFORGE_HALVES(Half1, 0, 0)
GFXFORGE_HALVES(Half2, 16, 0)
GFXFORGE_HALVES(Half4, 16, 16)
#undef GFXFORGE_HALVES
