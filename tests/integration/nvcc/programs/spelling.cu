// Plain CUDA, which nvcc compiles too. Two warps share each wavefront.
#include "checking.cuh"
#include <array>
#include <optional>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/std/limits>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>
#include <device_launch_parameters.h>
#include <math.h>
#include <math_constants.h>

namespace cg = cooperative_groups;

__device__ float lerp(float from, float to, float share) { return from + share * (to - from); }

__global__ void warps() {
    const unsigned all = 0xffffffff, id = threadIdx.x, lane = id % 32, first = id - lane, odd = id / 32 % 2;
    EXPECT(__shfl_sync(all, id, 3) == first + 3);
    EXPECT(__shfl_sync(all, double(id), 35) == first + 3);
    EXPECT(__shfl_up_sync(all, id, 2) == (lane < 2 ? id : id - 2));
    EXPECT(__shfl_down_sync(all, id, 2) == (lane > 29 ? id : id + 2));
    EXPECT(__shfl_xor_sync(all, id, 5, 8) == (id ^ 5));
    EXPECT(__ballot_sync(all, lane < 3 + odd) == (odd ? 15 : 7));
    EXPECT(__any_sync(all, id == 40) == (first == 32));
    EXPECT(__all_sync(all, id != 40) == (first != 32));
    EXPECT(__match_any_sync(all, id % 2) == 0x55555555u << id % 2);
#ifdef __clang__
    EXPECT(__nvvm_read_ptx_sreg_laneid() == lane && __nvvm_read_ptx_sreg_lanemask_le() == (2u << lane) - 1 &&
           __nvvm_read_ptx_sreg_lanemask_gt() == ~1u << lane && __nvvm_read_ptx_sreg_tid_x() == id);
#endif
    int same;
    EXPECT(__match_all_sync(all, first, &same) == all && same);
    EXPECT(__reduce_add_sync(all, id) == 32 * first + 496);
    if (lane < 4 + odd) {
        const unsigned some = odd ? 31 : 15;
        __syncwarp(some);
        EXPECT(__activemask() == some);
        EXPECT(__reduce_max_sync(some, id) == first + 3 + odd);
    }
}

__global__ void groups(const int *numbers) {
    const unsigned id = threadIdx.x, lane = id % 32, first = id - lane;
    auto block = cg::this_thread_block();
    auto tile = cg::tiled_partition<32>(block);
    EXPECT(cg::reduce(tile, float(id), cg::plus<float>()) == 32 * first + 496);
    EXPECT(cg::reduce(cg::tiled_partition<8>(block), id, cg::greater<unsigned>()) == (id | 7));
    EXPECT(cg::inclusive_scan(tile, 1) == lane + 1);
    EXPECT(cg::exclusive_scan(tile, 2.0) == 2 * lane);
    auto thirds = cg::labeled_partition(tile, lane % 3);
    EXPECT(thirds.size() == (lane % 3 == 2 ? 10 : 11) && thirds.thread_rank() == lane / 3);
    EXPECT(cg::reduce(thirds, id, cg::less<unsigned>()) == first + lane % 3);
    EXPECT(cg::inclusive_scan(thirds, 1) == lane / 3 + 1);
    __shared__ int copied[128], piped[128];
    cg::memcpy_async(block, copied, numbers, sizeof copied);
    cg::wait(block);
    __pipeline_memcpy_async(piped + id, numbers + id, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    EXPECT(copied[127 - id] == 0x01010101 && piped[id] == 0x01010101);
}

// `one` is 1, and the compiler does not know it.
__global__ void intrinsics(float one, int *numbers) {
    const unsigned x = 0x80ff7f01 * unsigned(one), y = 0x7f017f02;
    EXPECT(__vadd4(x, y) == 0xff00fe03 && __vaddus4(x, y) == 0xfffffe03 && __vaddss4(x, y) == 0xff007f03);
    EXPECT(__vsubus2(x, y) == 0x01fe0000 && __vabsss4(x) == 0x7f017f01 && __vneg2(x) == 0x7f0180ff);
    EXPECT(__vcmpgts4(x, y) == 0 && __vcmpgtu4(x, y) == 0xffff0000 && __vseteq4(x, y) == 0x00000100);
    EXPECT(__vavgu4(x, y) == 0x80807f02 && __vavgs4(x, y) == 0xff007f02 && __vsadu4(x, y) == 256);
    EXPECT(__dp4a(int(x), int(y), 5) == -121 && __dp4a(x, y, 5u) == 32647);
    EXPECT(__dp2a_hi(int(x), int(y), 0) == 0x7f01 - 127 * 0x7f01);
    EXPECT(__fadd_ru(one, 1e-20f) > 1 && __fadd_rd(one, 1e-20f) == 1 && __fsub_rz(one, 1e-20f) < 1);
    EXPECT(__fdiv_ru(one, 3) == nextafterf(__fdiv_rd(one, 3), 1) && double(__fdiv_rd(one, 3)) < 1. / 3);
    EXPECT(__fmul_rz(3e38f * one, 2) == cuda::std::numeric_limits<float>::max());
    EXPECT(__dsqrt_rd(2. * one) < __dsqrt_ru(2. * one) && __dsqrt_ru(4. * one) == 2);
    EXPECT(CUDART_INF_F > one && lerp(0, 4, one / 4) == 1);
    EXPECT(std::array<int, 2>{5, 6}.at(one) == 6 && std::optional<float>(one).value() == 1);
    __stcg(numbers, 7);
    EXPECT(__ldcg(numbers) == 7 && atomicAdd_block(numbers, 1) == 7 && __ldcv(numbers) == 8);

    const nv_bfloat162 pair = __floats2bfloat162_rn(one, -2.5f);
    EXPECT(__bfloat162int_rd(pair.y) == -3 && __bfloat162int_rn(pair.y) == -2 && __bfloat162uint_rz(pair.y) == 0);
    EXPECT(__bfloat162float(__float2bfloat16_ru(one + 1e-4f)) == 1.0078125f);
    EXPECT(__bfloat162float(__ll2bfloat16_ru((1ll << 40) + int(one))) == 0x1.02p40f);
    EXPECT(__hgt2_mask(pair, __float2bfloat162_rn(0)) == 0xffff);
    __shared__ __half sums[2];
    sums[0] = sums[1] = __double2half(one);
    atomicAdd(sums + 1, __float2half(2));
    EXPECT(__half2float(sums[0]) == 1 && __half2float(sums[1]) == 3);
    EXPECT(__low2float(__hmax2(__floats2half2_rn(one, 0), __floats2half2_rn(2, 0))) == 2);
}

template <class T> __global__ void __launch_bounds__(192) by_address(T *most) { EXPECT(*most == 192); }

int main() {
    static_assert(CUDART_VERSION >= 11000, "");
    int *numbers;
    (void)cudaMalloc(&numbers, 512);
    (void)cudaMemset(numbers, 1, 512);
    // clang-format off
    warps << < 1, 128 >> > ();
    // clang-format on
    groups<<<1, 128>>>(numbers);
    intrinsics<<<1, 1>>>(1, numbers);
    cudaFuncAttributes attributes;
    cudaEvent_t event;
    int *pinned, *mapped;
    void *arguments[] = {&mapped};
    if (cudaFuncSetAttribute(by_address<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024) ||
        cudaFuncSetCacheConfig(&by_address<int>, cudaFuncCachePreferShared) ||
        cudaFuncGetAttributes(&attributes, by_address<int>) || cudaEventCreate(&event, cudaEventDisableTiming) ||
        cudaMallocHost(&pinned, 4) || cudaHostGetDevicePointer(&mapped, pinned, 0))
        return 2;
    *pinned = attributes.maxThreadsPerBlock;
    (void)cudaLaunchKernel(by_address<int>, 1, 1, arguments);
    return verdict();
}
