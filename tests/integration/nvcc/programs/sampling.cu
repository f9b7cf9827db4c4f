// Reads textures in every way, and compares with CUDA's formulas, rounded as an H100's texture unit rounds them.
#include <cmath>
#include <cstdio>
#include <cstdlib>

constexpr int size[] = {5, 3, 4}, count = 256;
int checks, failures;

void expect(bool right, const char *what, int which) {
    ++checks;
    if (!right && ++failures < 10)
        printf("%s %d\n", what, which);
}

// A negative number of dimensions is a layered texture.
__global__ void sample(cudaTextureObject_t texture, int dimensions, const float3 *places, float2 *out) {
    const auto [x, y, z] = places[threadIdx.x];
    out[threadIdx.x] = dimensions == 1    ? tex1D<float2>(texture, x)
                       : dimensions == 2  ? tex2D<float2>(texture, x, y)
                       : dimensions == 3  ? tex3D<float2>(texture, x, y, z)
                       : dimensions == -1 ? tex1DLayered<float2>(texture, x, threadIdx.x % 4)
                                          : tex2DLayered<float2>(texture, x, y, threadIdx.x % 4);
}

// -1 for the border.
int addressed(int index, int length, cudaTextureAddressMode mode, bool normalized) {
    const int turned = (index % (2 * length) + 2 * length) % (2 * length);
    if (mode == cudaAddressModeWrap && normalized)
        return turned % length;
    if (mode == cudaAddressModeMirror && normalized)
        return turned < length ? turned : 2 * length - 1 - turned;
    if (mode == cudaAddressModeBorder)
        return index >= 0 && index < length ? index : -1;
    return min(max(index, 0), length - 1);
}

uchar2 texel(int x, int y, int z) { return make_uchar2(x * 47 + y * 89 + z * 31 + x * y * 7, 255); }

// A corner's weight in 256ths, from the second texel's along each axis.
int weight(int corner, const int *seconds) {
    auto part = [&](int axis) { return (corner >> axis & 1 ? seconds[axis] : 256 - seconds[axis]) / 256.0; };
    const double slice = 256 * part(2), right = round(slice * seconds[0] / 256);
    const double exact = (corner & 1 ? right : slice - right) * part(1);
    return (corner ^ corner >> 1) & 1 ? ceil(exact - 0.5) : round(exact);
}

// Three weights along the axes, and then those that an H100 gave the corners.
constexpr int measured[][11] = {
    {45, 110, 107, 70, 15, 53, 11, 50, 11, 38, 8}, {70, 161, 226, 8, 3, 14, 5, 61, 23, 103, 39},
    {37, 207, 44, 35, 6, 146, 25, 7, 1, 31, 5},    {131, 116, 207, 13, 14, 11, 11, 55, 58, 46, 48},
    {15, 224, 76, 21, 1, 148, 10, 9, 0, 63, 4},    {211, 21, 30, 37, 171, 3, 15, 5, 23, 0, 2}};

double expected(const cudaTextureDesc &how, int dimensions, const float *place, int layer) {
    int firsts[3] = {}, seconds[3] = {};
    const int axes = max(abs(dimensions), 2);
    for (int axis = 0; axis < axes; ++axis) {
        double x = axis < abs(dimensions) ? place[axis] : 0;
        x = how.normalizedCoords ? floor(x * 0x1p21) * 0x1p-21 * size[axis] : x;
        x = how.filterMode == cudaFilterModeLinear ? floor((x - 0.5) * 256 + 0.5) / 256 : floor(x);
        firsts[axis] = floor(x), seconds[axis] = (x - floor(x)) * 256;
    }
    double sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
        int index[] = {0, 0, dimensions < 0 ? layer : 0};
        for (int axis = 0; axis < axes; ++axis)
            index[axis] = addressed(firsts[axis] + (corner >> axis & 1), axis < abs(dimensions) ? size[axis] : 1,
                                    how.addressMode[axis], how.normalizedCoords);
        if ((index[0] | index[1] | index[2]) >= 0)
            sum += weight(corner, seconds) / 256.0 * texel(index[0], index[1], index[2]).x / 255;
    }
    return sum;
}

// Writes each texel, and reads it back from outside, where it is clamped or zero.
__global__ void fill(cudaSurfaceObject_t surface, cudaTextureObject_t linear, int *out) {
    const int x = threadIdx.x, y = threadIdx.y;
    surf2Dwrite(tex1Dfetch<int>(linear, x + 5 * y - 1), surface, 4 * x, y);
    __syncthreads();
    out[x + 5 * y] = surf2Dread<int>(surface, 4 * x + 4, y - 1, cudaBoundaryModeClamp) +
                     100 * surf2Dread<int>(surface, 4 * x - 4, y, cudaBoundaryModeZero);
}

int main() {
    for (const int *row : measured)
        for (int corner = 0; corner < 8; ++corner)
            expect(weight(corner, row) == row[3 + corner], "weight", row[0]);
    float3 *places;
    float2 *out;
    if (cudaMallocManaged(&places, count * sizeof *places) || cudaMallocManaged(&out, count * sizeof *out))
        return 1;
    uchar2 texels[4][3][8];
    for (int index = 0; index < 96; ++index)
        texels[index / 24][index / 8 % 3][index % 8] = texel(index % 8, index / 8 % 3, index / 24);
    cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar2>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaArray_t &array = resource.res.array.array;
    cudaTextureObject_t texture;

    for (int dimensions : {1, 2, 3, -1, -2}) {
        const size_t height = abs(dimensions) > 1 ? 3 : 0, depth = dimensions < 0 || dimensions == 3 ? 4 : 0;
        cudaMemcpy3DParms copy = {};
        if (cudaMalloc3DArray(&array, &format, {5, height, depth}, dimensions < 0 ? cudaArrayLayered : 0))
            return 2;
        copy.srcPtr = make_cudaPitchedPtr(texels, sizeof texels[0][0], 8, 3), copy.dstArray = array;
        copy.extent = {5, height ? height : 1, depth ? depth : 1}, copy.kind = cudaMemcpyHostToDevice;
        if (cudaMemcpy3D(&copy))
            return 3;
        for (int way = 0; way < 16; ++way) {
            cudaTextureDesc how = {};
            for (int axis = 0; axis < 3; ++axis)
                how.addressMode[axis] = cudaTextureAddressMode((way + axis) % 4);
            how.normalizedCoords = way >> 2 & 1, how.filterMode = cudaTextureFilterMode(way >> 3);
            how.readMode = cudaReadModeNormalizedFloat;
            for (int index = 0; index < 3 * count; ++index)
                (&places->x)[index] = (drand48() * 5 - 2) * (how.normalizedCoords ? 1 : 2);
            if (cudaCreateTextureObject(&texture, &resource, &how, nullptr))
                return 4;
            sample<<<1, count>>>(texture, dimensions, places, out);
            if (cudaDeviceSynchronize() || cudaDestroyTextureObject(texture))
                return 5;
            for (int index = 0; index < count; ++index)
                expect(fabs(out[index].x - expected(how, dimensions, &places[index].x, index % 4)) < 8e-6, "way",
                       100 * dimensions + way);
        }
        cudaFreeArray(array);
    }

    int *numbers = reinterpret_cast<int *>(places), *read = reinterpret_cast<int *>(out), back[15];
    for (int index = 0; index < 15; ++index)
        numbers[index] = index + 1;
    format = cudaCreateChannelDesc<int>();
    cudaResourceDesc linear = {cudaResourceTypeLinear};
    linear.res.linear = {numbers, format, 15 * sizeof(int)};
    cudaTextureDesc plainly = {};
    cudaSurfaceObject_t surface;
    if (cudaMallocArray(&array, &format, 5, 3, cudaArraySurfaceLoadStore) ||
        cudaCreateSurfaceObject(&surface, &resource) || cudaCreateTextureObject(&texture, &linear, &plainly, nullptr))
        return 6;
    fill<<<1, dim3(5, 3)>>>(surface, texture, read);
    if (cudaDeviceSynchronize() || cudaMemcpy2DFromArray(back, 20, array, 0, 0, 20, 3, cudaMemcpyDeviceToHost))
        return 7;
    for (int index = 0; index < 15; ++index) {
        const int x = index % 5, y = index / 5;
        expect(back[index] == index, "written", index);
        expect(read[index] == min(x + 1, 4) + 5 * max(y - 1, 0) + (x ? 100 * (index - 1) : 0), "read", index);
    }
    expect(cudaMemcpy2DFromArray(back, 20, array, 4, 0, 20, 3, cudaMemcpyDeviceToHost), "copy past the end", 0);
    printf("%d of %d\n", checks - failures, checks);
}
