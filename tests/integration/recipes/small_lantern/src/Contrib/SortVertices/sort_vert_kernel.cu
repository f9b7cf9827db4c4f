#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime.h>

__global__ void add(const float *input, float addend, float *output, int count) {
    if (const int index = blockIdx.x * blockDim.x + threadIdx.x; index < count)
        output[index] = input[index] + addend;
}

void launchAdd(const float *input, float addend, float *output, int count) {
    add<<<(count + 63) / 64, 64, 0, c10::cuda::getCurrentCUDAStream()>>>(input, addend, output, count);
}
