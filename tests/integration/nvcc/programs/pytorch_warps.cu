// PyTorch's device headers, as a project written for CUDA uses them. Prints the line of a wrong result.
#include <ATen/cuda/AsmUtils.cuh>
#include <ATen/cuda/DeviceUtils.cuh>
#include <ATen/cuda/ScanUtils.cuh>
#include <ATen/cuda/cub.cuh>
#include <ATen/native/cuda/SortingRadixSelect.cuh>
#include <ATen/native/cuda/block_reduce.cuh>

#include <ATen/native/cuda/PersistentSoftmax.cuh>

#include <cstdio>

#define EXPECT(...) (__VA_ARGS__) ? 0 : atomicMax(wrong, __LINE__)

static_assert(C10_WARP_SIZE == 32 && C10_WARP_SIZE_UPPER_BOUND == 32);

__global__ void helpers(int *wrong) {
    const int id = threadIdx.x, lane = id % 32, first = id - lane;
    EXPECT(WARP_SHFL(id, 3) == first + 3);
    EXPECT(WARP_SHFL_UP(id, 1) == (lane ? id - 1 : id));
    EXPECT(WARP_SHFL_XOR(c10::BFloat16(id), 1) == float(id ^ 1));
    EXPECT(WARP_SHFL_DOWN(int64_t(id), 1, 8) == (id % 8 == 7 ? id : id + 1));
    EXPECT(WARP_SHFL_DOWN(c10::Half(id), 16) == float(id | 16));
    EXPECT(WARP_SHFL_DOWN(c10::complex<float>(0, id), 16).imag() == (id | 16));
    EXPECT(WARP_BALLOT(id % 33 == 0) == 1u << id / 32);
    EXPECT(at::cuda::getLaneId() == lane);
    EXPECT(at::cuda::getLaneMaskLt() == (1u << lane) - 1 && at::cuda::getLaneMaskGt() == ~1u << lane);
    if (lane < 4)
        EXPECT(ACTIVE_MASK() == 15 && WARP_BALLOT(1, 15) == 15);
    WARP_SYNC();

    __shared__ int shared[64];
    int sum = at::native::cuda_utils::WarpReduceSum(1);
    EXPECT(lane || sum == 32);
    sum = at::native::cuda_utils::BlockReduceSum(id, shared);
    EXPECT(id || sum == 95 * 48);
    __syncthreads();
    int before, all;
    at::cuda::exclusiveBinaryPrefixScan<int, true>(shared, id % 2 == 0, &before, &all, cub::Sum());
    EXPECT(before == (id + 1) / 2 && all == 48);

    __shared__ at_cuda_detail::cub::WarpReduce<int>::TempStorage storage[3];
    sum = NO_ROCM(at_cuda_detail) ROCM_HIPCUB(::cub)::WarpReduce<int>(storage[id / 32]).Sum(1);
    EXPECT(lane || sum == 32);
}

__global__ void fifth_largest(const float *numbers, int *wrong) {
    __shared__ int shared[64];
    float fifth;
    at::native::radixSelect<float, unsigned, int>(numbers, 5, true, 150, 1, shared, &fifth);
    EXPECT(fifth == 145);
}

int main() {
    int *wrong;
    float *numbers;
    if (cudaMallocManaged(&wrong, sizeof(int)) || cudaMallocManaged(&numbers, 300 * sizeof(float)))
        return 1;
    *wrong = 0;
    for (int index = 0; index < 150; ++index)
        numbers[index] = index * 7 % 150;
    helpers<<<1, 96>>>(wrong);
    fifth_largest<<<1, 96>>>(numbers, wrong);
    // It sizes its launch with at::cuda::warp_size().
    dispatch_softmax_forward<float, float, float, false, false>(numbers + 150, numbers, 75, 75, 2);
    if (cudaDeviceSynchronize())
        return 1;
    float total = 0;
    for (int index = 150; index < 300; ++index)
        total += numbers[index];
    printf("wrong at line %d, warps of %d, two rows sum to %.3f\n", *wrong, at::cuda::warp_size(), total);
}
