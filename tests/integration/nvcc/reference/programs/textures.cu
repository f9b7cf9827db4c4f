// Texture and surface objects: each kind of resource, address mode, filter and format.
#include "harness.h"
#include <cmath>
#include <cuda_fp16.h>

using ref::Array;
using std::string;
using std::vector;

ref::Random draw{3};

enum Shape { Fetch, One, Two, Three, OneLayered, TwoLayered, Gather, Lod };

template <class T> __global__ void sample(cudaTextureObject_t texture, Shape shape, const float3 *places, T *out) {
    const float3 at = places[threadIdx.x];
    T &result = out[threadIdx.x];
    const int layer = int(threadIdx.x % 5);
    if (shape == Fetch)
        result = tex1Dfetch<T>(texture, int(at.x));
    else if (shape == One)
        tex1D(&result, texture, at.x);
    else if (shape == Two)
        result = tex2D<T>(texture, at.x, at.y);
    else if (shape == Three)
        result = tex3D<T>(texture, at.x, at.y, at.z);
    else if (shape == OneLayered)
        result = tex1DLayered<T>(texture, at.x, layer);
    else if (shape == TwoLayered)
        result = tex2DLayered<T>(texture, at.x, at.y, layer);
    else if (shape == Lod)
        result = tex2DLod<T>(texture, at.x, at.y, 0);
    else if constexpr (sizeof(T) == 16)
        result = tex2Dgather<T>(texture, at.x, at.y, threadIdx.x % 2);
}

constexpr int width = 7, height = 5, depth = 3;

// Texels with random bits, or floats between -1 and 1.
vector<char> texels(cudaChannelFormatDesc format, size_t bytes) {
    vector<char> data(bytes);
    for (size_t at = 0; at < bytes; at += format.x / 8) {
        ref::Bits bits = draw();
        const float value = int(bits) * 0x1p-31f;
        if (format.f == cudaChannelFormatKindFloat && format.x == 32)
            memcpy(&bits, &value, 4);
        else if (format.f == cudaChannelFormatKindFloat)
            bits = __half_as_ushort(__float2half(value));
        memcpy(&data[at], &bits, format.x / 8);
    }
    return data;
}

struct Resource {
    cudaResourceDesc desc = {};
    Array<char> memory{16384};
    Shape shape;

    Resource(Shape shape, cudaChannelFormatDesc format, bool pitched = false) : shape(shape) {
        const size_t texel = (format.x + format.y + format.z + format.w) / 8;
        vector<char> data = texels(format, 8192);
        CHECK(cudaMemcpy(memory.data, data.data(), 8192, cudaMemcpyHostToDevice));
        if (shape == Fetch) {
            desc.resType = cudaResourceTypeLinear;
            desc.res.linear = {memory.data, format, width * texel};
            return;
        }
        if (pitched) {
            desc.resType = cudaResourceTypePitch2D;
            desc.res.pitch2D = {memory.data, format, width, height, 512};
            return;
        }
        const bool layered = shape == OneLayered || shape == TwoLayered, flat = shape == One || shape == OneLayered;
        const size_t slices = layered || shape == Three ? depth : 0;
        const unsigned flags = layered ? cudaArrayLayered : shape == Gather ? cudaArrayTextureGather : 0;
        cudaArray_t &array = desc.res.array.array;
        desc.resType = cudaResourceTypeArray;
        if (!slices) {
            CHECK(cudaMallocArray(&array, &format, width, flat ? 0 : height, flags | cudaArraySurfaceLoadStore));
            CHECK(cudaMemcpy2DToArray(array, 0, 0, data.data(), 200, width * texel, flat ? 1 : height,
                                      cudaMemcpyHostToDevice));
            return;
        }
        CHECK(cudaMalloc3DArray(&array, &format, make_cudaExtent(width, flat ? 0 : height, slices),
                                flags | cudaArraySurfaceLoadStore));
        cudaMemcpy3DParms copy = {};
        copy.srcPtr = make_cudaPitchedPtr(memory.data, 256, 256, 8);
        copy.srcPos = make_cudaPos(2, 1, 1);
        copy.dstArray = array;
        copy.extent = make_cudaExtent(width, flat ? 1 : height, depth);
        copy.kind = cudaMemcpyDeviceToDevice;
        CHECK(cudaMemcpy3DAsync(&copy));
    }
    ~Resource() {
        if (desc.resType == cudaResourceTypeArray)
            CHECK(cudaFreeArray(desc.res.array.array));
    }
};

// Inside and outside, on the texels' edges and centres, and anywhere. A tolerance needs fewer, as it is kept in full.
template <class T> void read(string name, const Resource &resource, cudaTextureDesc how, const char *tolerance = "") {
    vector<float3> places(*tolerance ? 96 / sizeof(T) : 256);
    for (float3 &place : places) {
        auto along = [&](int size) {
            const ref::Bits bits = draw();
            const float x = (bits & 1 ? 3 : 1.25f) * size * (unsigned(bits >> 32) * 0x1p-32f - 0.5f) + size / 2.f;
            return how.normalizedCoords ? x / size : bits & 6 ? x : int(2 * x) / 2.f;
        };
        place = {along(width), along(height), along(depth)};
    }
    cudaTextureObject_t texture = 0;
    CHECK(cudaCreateTextureObject(&texture, &resource.desc, &how, nullptr));
    Array<float3> in(places);
    Array<T> out(places.size());
    sample<<<1, places.size()>>>(texture, resource.shape, in.data, out.data);
    ref::print(name + tolerance, out);
    CHECK(cudaDestroyTextureObject(texture));
}

const char *const near = " ~f32,1ulp,2e-7abs", *const near_of_16_bits = " ~f32,0ulp,3.1e-5abs";

void address_modes(string name, const Resource &resource) {
    for (int mode = 0; mode < 4; ++mode)
        for (int normalized : {0, 1}) {
            cudaTextureDesc how = {};
            for (int axis = 0; axis < 3; ++axis)
                how.addressMode[axis] = cudaTextureAddressMode((mode + axis) % 4);
            how.normalizedCoords = normalized;
            how.borderColor[0] = mode % 2 * 0.75f;
            string full = name + ", modes from " + std::to_string(mode) + (normalized ? ", normalized" : "");
            read<float>(full, resource, how);
            how.filterMode = cudaFilterModeLinear;
            read<float>(full + ", linear", resource, how, near);
        }
}

template <class Stored, class Read>
void format(string name, cudaChannelFormatDesc desc = cudaCreateChannelDesc<Stored>(), const char *linear = nullptr) {
    cudaTextureDesc how = {};
    how.addressMode[0] = cudaAddressModeBorder, how.addressMode[1] = cudaAddressModeClamp;
    how.borderColor[0] = 0.3f, how.borderColor[1] = -0.7f, how.borderColor[2] = 300.6f, how.borderColor[3] = -5;
    if (linear && desc.f != cudaChannelFormatKindFloat)
        how.readMode = cudaReadModeNormalizedFloat;
    read<Read>(name + ", fetched", Resource(Fetch, desc), how);
    read<Read>(name, Resource(Two, desc), how);
    how.filterMode = cudaFilterModeLinear;
    if (linear)
        read<Read>(name + ", linear", Resource(Two, desc), how, linear);
}

// How finely a normalised coordinate is taken. The texels are 0 and 1 in turn, so that each result is a weight.
void precision(int columns, int rows, int slices) {
    const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
    const cudaExtent whole = make_cudaExtent(columns, rows ? rows : 1, slices ? slices : 1);
    vector<float> data(whole.width * whole.height * whole.depth);
    for (size_t at = 0; at < data.size(); ++at)
        data[at] = at % columns % 2;
    cudaResourceDesc desc = {};
    desc.resType = cudaResourceTypeArray;
    CHECK(cudaMalloc3DArray(&desc.res.array.array, &floats, make_cudaExtent(columns, rows, slices)));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(data.data(), columns * 4, columns, whole.height);
    copy.dstArray = desc.res.array.array, copy.extent = whole, copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));
    vector<float3> places;
    for (float x : {NAN, INFINITY, -INFINITY, 1e30f, -1e30f, -1e-30f, -1e-40f, 0.f, 1.f, -1.f})
        places.push_back({x, 0.5f, 0.5f});
    while (places.size() < 256)
        places.push_back({int(draw()) * 0x1p-30f, 0.5f, 0.5f});
    Array<float3> in(places);
    Array<float> out(places.size());
    for (int mode = 0; mode < 4; ++mode) {
        cudaTextureDesc how = {};
        how.addressMode[0] = cudaTextureAddressMode(mode), how.filterMode = cudaFilterModeLinear;
        how.normalizedCoords = 1;
        cudaTextureObject_t texture = 0;
        CHECK(cudaCreateTextureObject(&texture, &desc, &how, nullptr));
        sample<<<1, places.size()>>>(texture, slices ? Three : rows ? Two : One, in.data, out.data);
        const vector<float> weights = out.read();
        for (size_t at = 0; at < places.size(); ++at)
            printf("%d x %d x %d, mode %d: %a -> %a\n", columns, rows, slices, mode, places[at].x, weights[at]);
        CHECK(cudaDestroyTextureObject(texture));
    }
    CHECK(cudaFreeArray(desc.res.array.array));
}

// Each thread writes a texel, some of them outside, and later reads another.
template <class T>
__global__ void surface(cudaSurfaceObject_t object, Shape shape, bool writes, bool clamps, T *values) {
    const int me = threadIdx.x, x = (me % 9 - 1) * int(sizeof(T)), y = me / 9 % 7 - 1, z = me / 63;
    T &value = values[me];
#define EACH(mode)                                                                                                     \
    if (shape == One && writes && me < 9)                                                                              \
        surf1Dwrite(value, object, x, mode);                                                                           \
    if (shape == Two && writes && me < 63)                                                                             \
        surf2Dwrite(value, object, x, y, mode);                                                                        \
    if (shape == Three && writes)                                                                                      \
        surf3Dwrite(value, object, x, y, z, mode);                                                                     \
    if (shape == TwoLayered && writes && z < depth)                                                                    \
        surf2DLayeredwrite(value, object, x, y, z, mode);                                                              \
    if (shape == One && !writes)                                                                                       \
        value = surf1Dread<T>(object, x, mode);                                                                        \
    if (shape == Two && !writes)                                                                                       \
        surf2Dread(&value, object, x, y, mode);                                                                        \
    if (shape == Three && !writes)                                                                                     \
        value = surf3Dread<T>(object, x, y, z, mode);                                                                  \
    if (shape == TwoLayered && !writes && z < depth)                                                                   \
        value = surf2DLayeredread<T>(object, x, y, z, mode);
    if (clamps) {
        EACH(cudaBoundaryModeClamp)
    } else {
        EACH(cudaBoundaryModeZero)
    }
}

template <class T> void surfaces(string name, Shape shape) {
    Resource resource(shape, cudaCreateChannelDesc<T>());
    cudaSurfaceObject_t object = 0;
    CHECK(cudaCreateSurfaceObject(&object, &resource.desc));
    vector<T> values(252);
    memcpy(values.data(), texels(cudaCreateChannelDesc<T>(), sizeof(T) * 252).data(), sizeof(T) * 252);
    Array<T> out(values);
    surface<<<1, 252>>>(object, shape, true, false, out.data);
    for (bool clamps : {false, true}) {
        surface<<<1, 252>>>(object, shape, false, clamps, out.data);
        ref::print(name + (clamps ? ", clamped" : ", zero outside"), out);
    }
    CHECK(cudaDestroySurfaceObject(object));
}

void copies() {
    Resource first(Two, cudaCreateChannelDesc<int>()), second(Two, cudaCreateChannelDesc<int>());
    cudaArray_t from = first.desc.res.array.array, to = second.desc.res.array.array;
    vector<int> values(width * height);
    CHECK(cudaMemcpy2DArrayToArray(to, 4, 1, from, 8, 2, 12, 3));
    CHECK(cudaMemcpy2DFromArray(values.data(), width * 4, to, 4, 0, 20, height, cudaMemcpyDeviceToHost));
    ref::print("cudaMemcpy2DArrayToArray", values);
    CHECK(cudaMemcpyToArray(from, 0, 1, values.data(), width * 4 * 3, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyFromArray(values.data(), from, 0, 0, width * height * 4, cudaMemcpyDeviceToHost));
    ref::print("cudaMemcpyToArray", values);
    cudaMemcpy3DParms copy = {};
    copy.srcArray = to, copy.srcPos = make_cudaPos(1, 2, 0);
    copy.dstPtr = make_cudaPitchedPtr(values.data(), width * 4, width, height), copy.dstPos = make_cudaPos(4, 1, 0);
    copy.extent = make_cudaExtent(3, 2, 1), copy.kind = cudaMemcpyDeviceToHost;
    CHECK(cudaMemcpy3D(&copy));
    ref::print("cudaMemcpy3D from an array", values);
    copy.srcArray = nullptr, copy.srcPtr = make_cudaPitchedPtr(first.memory.data, 256, 256, 8);
    CHECK(cudaMemcpy3D(&copy));
    ref::print("cudaMemcpy3D with no array", values);
    cudaChannelFormatDesc desc;
    cudaExtent extent;
    unsigned flags;
    CHECK(cudaArrayGetInfo(&desc, &extent, &flags, to));
    printf("cudaArrayGetInfo: 0 -> %d %d %zu %zu %zu %u\n", desc.x, desc.f, extent.width, extent.height, extent.depth,
           flags);
    cudaTextureDesc how = {};
    cudaTextureObject_t texture;
    how.filterMode = cudaFilterModeLinear;
    printf("refused: filtered integers -> %d\n",
           cudaCreateTextureObject(&texture, &first.desc, &how, nullptr) != cudaSuccess);
    printf("refused: copy past the end -> %d\n", cudaMemcpy2DToArray(to, 8, 0, values.data(), width * 4, width * 4, 1,
                                                                     cudaMemcpyHostToDevice) != cudaSuccess);
    desc = cudaCreateChannelDesc(32, 32, 32, 0, cudaChannelFormatKindFloat);
    printf("refused: three channels -> %d\n", cudaMallocArray(&to, &desc, 4, 4) != cudaSuccess);
}

int main() {
    const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
    address_modes("1D", Resource(One, floats));
    address_modes("2D", Resource(Two, floats));
    address_modes("pitched", Resource(Two, floats, true));
    address_modes("3D", Resource(Three, floats));
    address_modes("1D layered", Resource(OneLayered, floats));
    address_modes("2D layered", Resource(TwoLayered, floats));
    read<float>("tex2DLod", Resource(Lod, floats), {});
    read<float4>("tex2Dgather", Resource(Gather, cudaCreateChannelDesc<float2>()), {});

    format<int, int>("int");
    format<uint2, uint2>("uint2");
    format<short4, short4>("short4");
    format<char2, char2>("char2");
    format<unsigned char, unsigned char>("unsigned char");
    format<unsigned char, unsigned>("unsigned char as unsigned");
    format<signed char, int>("signed char as int");
    format<short2, int2>("short2 as int2");
    format<float4, float4>("float4", cudaCreateChannelDesc<float4>(), near);
    format<float2, float4>("float2 as float4", cudaCreateChannelDesc<float2>(), near);
    format<float, float>("half", cudaCreateChannelDescHalf(), " ~f32,0ulp,5e-4abs");
    format<float, float4>("half4", cudaCreateChannelDescHalf4(), " ~f32,0ulp,5e-4abs");
    format<float, float4>("normalized uchar4", cudaCreateChannelDesc<uchar4>(), near_of_16_bits);
    format<float, float>("normalized signed char", cudaCreateChannelDesc<signed char>(), " ~f32,0ulp,1e-4abs");
    format<float, float2>("normalized ushort2", cudaCreateChannelDesc<ushort2>(), near_of_16_bits);
    format<float, float>("normalized short", cudaCreateChannelDesc<short>(), near_of_16_bits);

    for (int columns : {1000, 5000, 8192, 8193, 16385, 40000, 65536, 65537, 131072})
        precision(columns, 0, 0);
    precision(1000, 3, 0), precision(20000, 3, 0), precision(300, 20000, 0), precision(70000, 3, 0);
    precision(1000, 3, 3), precision(3000, 3, 3), precision(10000, 3, 3), precision(300, 2, 10000);

    surfaces<float>("surf1D", One);
    surfaces<uchar4>("surf2D", Two);
    surfaces<unsigned char>("surf2D of bytes", Two);
    surfaces<float4>("surf3D", Three);
    surfaces<short>("surf2DLayered", TwoLayered);
    copies();
}
