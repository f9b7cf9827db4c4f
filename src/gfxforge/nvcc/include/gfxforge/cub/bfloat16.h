// CUB knows __nv_bfloat16, and hipCUB only HIP's older hip_bfloat16. It would start a maximum from zero.
#pragma once
#include <hip/hip_bf16.h>

template <> struct rocprim::traits::define<__hip_bfloat16> : rocprim::traits::define<hip_bfloat16> {};

namespace cub {

template <> struct FpLimits<__hip_bfloat16> {
    static __host__ __device__ __hip_bfloat16 Max() { return __hip_bfloat16_raw{0x7f7f}; }
    static __host__ __device__ __hip_bfloat16 Lowest() { return __hip_bfloat16_raw{0xff7f}; }
};

template <>
struct NumericTraits<__hip_bfloat16> : BaseTraits<FLOATING_POINT, true, false, unsigned short, __hip_bfloat16> {};

template <> __host__ __device__ inline __hip_bfloat16 detail::get_max_value() {
    return FpLimits<__hip_bfloat16>::Max();
}
template <> __host__ __device__ inline __hip_bfloat16 detail::get_lowest_value() {
    return FpLimits<__hip_bfloat16>::Lowest();
}
template <> inline __hip_bfloat16 detail::get_max_special_value<__hip_bfloat16>() { return __hip_bfloat16_raw{0x7f80}; }
template <> inline __hip_bfloat16 detail::get_lowest_special_value<__hip_bfloat16>() {
    return __hip_bfloat16_raw{0xff80};
}

} // namespace cub
