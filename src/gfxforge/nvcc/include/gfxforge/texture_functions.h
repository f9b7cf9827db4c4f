// Reading a texture. Part of textures.h.
#pragma once
#include "conversions.h"
#include "surface_functions.h"

namespace gfxforge::sampling {

// A texel's channels, as the bits of ints or floats.
using Words = unsigned __attribute__((ext_vector_type(4)));
using Floats = float __attribute__((ext_vector_type(4)));

__device__ inline bool normalizes(ConstantTexture &texture) {
    return texture.reading.readMode == hipReadModeNormalizedFloat && texture.kind != hipChannelFormatKindFloat;
}

// The integer of `bytes` bytes that is read as 1.
__device__ inline float full_scale(ConstantTexture &texture, int bytes) {
    return (1 << (8 * bytes - (texture.kind == hipChannelFormatKindSigned))) - 1;
}

// The border is a texel of the texture's own format. A plain integer takes the low bits of the float.
__device__ inline unsigned border(ConstantTexture &texture, int index) {
    const float color = texture.reading.borderColor[index];
    if (texture.channel_bytes == 4)
        return as<unsigned>(color);
    if (texture.kind == hipChannelFormatKindFloat)
        return narrow<F16, rz>(color);
    const float least = texture.kind == hipChannelFormatKindSigned ? -1 : 0;
    const int scaled = __builtin_fminf(__builtin_fmaxf(color, least), 1) * full_scale(texture, texture.channel_bytes);
    return (normalizes(texture) ? scaled : as<int>(color)) & ((1 << 8 * texture.channel_bytes) - 1);
}

__device__ inline unsigned stored(ConstantTexture &texture, const char *texel, int index) {
    typedef unsigned __attribute__((may_alias)) Word;
    typedef unsigned short __attribute__((may_alias)) Short;
    return texture.channel_bytes == 4   ? reinterpret_cast<const Word *>(texel)[index]
           : texture.channel_bytes == 2 ? reinterpret_cast<const Short *>(texel)[index]
                                        : (unsigned char)texel[index];
}

// What is read from a channel's bits. The most negative integer is a little below -1, and is raised to `least`.
__device__ inline unsigned channel(ConstantTexture &texture, unsigned bits, float least) {
    const int width = 8 * texture.channel_bytes;
    if (width == 32)
        return bits;
    if (texture.kind == hipChannelFormatKindFloat)
        return as<unsigned>(widen<F16>(bits));
    const bool is_signed = texture.kind == hipChannelFormatKindSigned;
    const int value = is_signed ? int(bits << (32 - width)) >> (32 - width) : bits;
    return normalizes(texture) ? as<unsigned>(__builtin_fmaxf(value / full_scale(texture, width / 8), least)) : value;
}

// A negative index is outside, where the border is.
template <int channels> __device__ inline Words texel(ConstantTexture &texture, int x, int y, int z, float least = -1) {
    const bool outside = (x | y | z) < 0;
    const char *place =
        texture.texels + size_t(x) * (texture.channels * texture.channel_bytes) + y * texture.pitch + z * texture.slice;
    Words words = 0;
#pragma unroll
    for (int index = 0; index < channels; ++index)
        if (index < texture.channels)
            words[index] = channel(texture, outside ? border(texture, index) : stored(texture, place, index), least);
    return words;
}

// Along one dimension: the two texels around a coordinate, and the second one's weight in 256ths.
struct Span {
    int first, second, weight;
};

__device__ inline Span span(ConstantTexture &texture, int axis, float x, bool filters) {
    const int size = texture.size[axis];
    hipTextureAddressMode mode = texture.reading.addressMode[axis];
    const bool repeats =
        texture.reading.normalizedCoords && (mode == hipAddressModeWrap || mode == hipAddressModeMirror);
    double place = __builtin_fabsf(x) >= 0x1p-126f ? x : 0;
    if (texture.reading.normalizedCoords) {
        // NVIDIA's texture unit keeps 21 to 23 bits of the fraction, by the texture's longest side.
        const int longest = (texture.size[0] - 1) | (texture.size[1] - 1) | (texture.size[2] - 1);
        const int bits = 21 + (longest >= 8192) + (longest >= 65536);
        place = __builtin_ldexp(__builtin_floor(__builtin_ldexp(place, bits)), -bits);
    }
    if (repeats)
        place = __builtin_isinf(x) ? 0 : place - 2 * __builtin_floor(place / 2);
    place = __builtin_fmin(__builtin_fmax(texture.reading.normalizedCoords ? place * size : place, -0x1p30), 0x1p30);
    const long long fixed = __builtin_floor(filters ? place * 256 - 127.5 : place * 256);
    auto address = [&](int index) {
        if (!repeats)
            return mode != hipAddressModeBorder ? clamped(index, size) : index < size ? index : -1;
        index += index < 0 ? 2 * size : index >= 2 * size ? -2 * size : 0;
        return index < size ? index : mode == hipAddressModeWrap ? index - size : 2 * size - 1 - index;
    };
    // Past a clamped edge, the whole weight is the first's.
    const int first = address(fixed >> 8), second = address((fixed >> 8) + 1);
    return {first, second, filters && (repeats || first != second) ? int(fixed & 255) : 0};
}

// A corner's weight in 256ths, as NVIDIA's texture unit rounds it: the whole is split along z, then x, and then y.
__device__ inline int weight_of(int corner, int x, int y, int z) {
    const int slice = corner & 4 ? z : 256 - z, right = (slice * x + 128) >> 8;
    const int column = corner & 1 ? right : slice - right, lower = (column * y + 127 + (corner & 1)) >> 8;
    return corner & 2 ? lower : column - lower;
}

// A filter gives 16 bits for texels of fewer than 32, and no denormal float.
__device__ inline float filtered(ConstantTexture &texture, float sum) {
    if (normalizes(texture))
        return __builtin_fmaxf(__builtin_roundf(sum * full_scale(texture, 2)) / full_scale(texture, 2), -1);
    // The last bit sends a tie away from zero.
    if (texture.channel_bytes == 2)
        return __builtin_isfinite(sum) ? widen<F16>(narrow<F16>(as<float>(as<unsigned>(sum) | 1))) : sum;
    return __builtin_fabsf(sum) < 0x1p-126f ? __builtin_copysignf(0, sum) : sum;
}

template <class T> __device__ inline T result(Words words) {
    using Channel = typename Channels<T>::Type;
    static_assert(std::is_arithmetic_v<Channel> && sizeof(Channel) <= 4, "a texture gives no such type");
    Channel parts[channels_of<T>];
#pragma unroll
    for (int index = 0; index < channels_of<T>; ++index)
        parts[index] =
            std::is_same_v<Channel, float> ? Channel(as<float>(unsigned(words[index]))) : Channel(words[index]);
    return as<T>(parts);
}

// `layer` is the third index, unless there are three dimensions.
template <class T, int dimensions>
__device__ inline T sample(unsigned long long object, float x, float y, float z, int layer) {
    ConstantTexture &texture = *(ConstantTexture *)object;
    const bool filters =
        std::is_same_v<typename Channels<T>::Type, float> && texture.reading.filterMode == hipFilterModeLinear;
    const Span across = span(texture, 0, x, filters), down = dimensions > 1 ? span(texture, 1, y, filters) : Span{};
    const Span deep = dimensions > 2 ? span(texture, 2, z, filters) : Span{clamped(layer, texture.size[2])};
    if (!filters)
        return result<T>(texel<channels_of<T>>(texture, across.first, down.first, deep.first));
    Floats sum = -0.f;
#pragma nounroll
    for (int corner = 0; corner < (dimensions > 2 ? 8 : 4); ++corner) {
        auto index = [&](Span span, int bit) { return corner & bit ? span.second : span.first; };
        if (const float weight = weight_of(corner, across.weight, down.weight, deep.weight) * 0x1p-8f)
            sum += weight *
                   as<Floats>(texel<channels_of<T>>(texture, index(across, 1), index(down, 2), index(deep, 4), -2));
    }
#pragma unroll
    for (int index = 0; index < channels_of<T>; ++index)
        sum[index] = filtered(texture, sum[index]);
    return result<T>(as<Words>(sum));
}

} // namespace gfxforge::sampling

template <class T> __device__ inline T tex1Dfetch(unsigned long long object, int x) {
    using namespace gfxforge::sampling;
    auto &texture = *(gfxforge::ConstantTexture *)object;
    return result<T>(x >= 0 && x < texture.size[0] ? texel<gfxforge::channels_of<T>>(texture, x, 0, 0) : Words(0));
}

// One channel of the four texels that a linear filter would take.
template <class T> __device__ inline T tex2Dgather(unsigned long long object, float x, float y, int channel = 0) {
    using namespace gfxforge::sampling;
    auto &texture = *(gfxforge::ConstantTexture *)object;
    const Span across = span(texture, 0, x, true), down = span(texture, 1, y, true);
    Words words;
#pragma nounroll
    for (int corner = 0; corner < 4; ++corner)
        words[corner] = texel<4>(texture, corner % 3 ? across.second : across.first,
                                 corner < 2 ? down.second : down.first, 0)[channel & 3];
    return result<T>(words);
}

// No texture has mipmaps, so a level or a gradient changes nothing.
#define GFXFORGE_TEXTURE(name, dimensions, Gradient, parameters, ...)                                                  \
    GFXFORGE_SAMPLE(name, dimensions, (GFXFORGE_LIST parameters), __VA_ARGS__)                                         \
    GFXFORGE_SAMPLE(name##Lod, dimensions, (GFXFORGE_LIST parameters, float), __VA_ARGS__)                             \
    GFXFORGE_SAMPLE(name##Grad, dimensions, (GFXFORGE_LIST parameters, Gradient, Gradient), __VA_ARGS__)
#define GFXFORGE_SAMPLE(name, dimensions, parameters, ...)                                                             \
    template <class T> __device__ inline T name(unsigned long long object, GFXFORGE_UNPACK parameters) {               \
        return gfxforge::sampling::sample<T, dimensions>(object, __VA_ARGS__);                                         \
    }                                                                                                                  \
    GFXFORGE_BY_POINTER(name)
#define GFXFORGE_BY_POINTER(name)                                                                                      \
    template <class = void, class T, class... Rest>                                                                    \
    __device__ inline void name(T *value, unsigned long long object, Rest... rest) {                                   \
        *value = name<T>(object, rest...);                                                                             \
    }
#define GFXFORGE_LIST(...) __VA_ARGS__
#define GFXFORGE_UNPACK(...) __VA_ARGS__
GFXFORGE_BY_POINTER(tex1Dfetch)
GFXFORGE_BY_POINTER(tex2Dgather)
// It reads a row at y = 0, so a filter takes half from the border if y's mode has one.
GFXFORGE_TEXTURE(tex1D, 2, float, (float x), x, 0, 0, 0)
GFXFORGE_TEXTURE(tex2D, 2, float2, (float x, float y), x, y, 0, 0)
GFXFORGE_TEXTURE(tex3D, 3, float4, (float x, float y, float z), x, y, z, 0)
GFXFORGE_TEXTURE(tex1DLayered, 1, float, (float x, int layer), x, 0, 0, layer)
GFXFORGE_TEXTURE(tex2DLayered, 2, float2, (float x, float y, int layer), x, y, 0, layer)
#undef GFXFORGE_UNPACK
#undef GFXFORGE_LIST
#undef GFXFORGE_BY_POINTER
#undef GFXFORGE_SAMPLE
#undef GFXFORGE_TEXTURE

#define GFXFORGE_CUBEMAP(name)                                                                                         \
    template <class T = void, class... Any> __device__ GFXFORGE_LACKS(#name ": cubemaps") T name(Any...);
GFXFORGE_CUBEMAP(texCubemap)
GFXFORGE_CUBEMAP(texCubemapLod)
GFXFORGE_CUBEMAP(texCubemapGrad)
GFXFORGE_CUBEMAP(texCubemapLayered)
GFXFORGE_CUBEMAP(texCubemapLayeredLod)
GFXFORGE_CUBEMAP(texCubemapLayeredGrad)
GFXFORGE_CUBEMAP(surfCubemapread)
GFXFORGE_CUBEMAP(surfCubemapLayeredread)
GFXFORGE_CUBEMAP(surfCubemapwrite)
GFXFORGE_CUBEMAP(surfCubemapLayeredwrite)
#undef GFXFORGE_CUBEMAP
