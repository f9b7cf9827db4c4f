// HIP's runtime, with the conversions to and from uint3 that CUDA's dim3, threadIdx and their like have.
#pragma once
#if defined(__HIP__) && defined(__cplusplus)
#include <hip/amd_detail/amd_hip_vector_types.h>

struct __hip_builtin_threadIdx_t;
struct __hip_builtin_blockIdx_t;
struct __hip_builtin_blockDim_t;
struct __hip_builtin_gridDim_t;
namespace gfxforge {
template <class OfHip> struct BuiltIn : OfHip {
    __device__ operator uint3() const { return {this->x, this->y, this->z}; }
};
} // namespace gfxforge

// In that header only the constructor has a bracket after the name, so this adds members beside it. Without the last
// four, `dim3(threadIdx)` could go through either conversion.
#define dim3(...)                                                                                                      \
    operator uint3() const { return {x, y, z}; }                                                                       \
    constexpr __host__ __device__ dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}                                \
    inline __device__ explicit dim3(const gfxforge::BuiltIn<__hip_builtin_threadIdx_t> &);                             \
    inline __device__ explicit dim3(const gfxforge::BuiltIn<__hip_builtin_blockIdx_t> &);                              \
    inline __device__ explicit dim3(const gfxforge::BuiltIn<__hip_builtin_blockDim_t> &);                              \
    inline __device__ explicit dim3(const gfxforge::BuiltIn<__hip_builtin_gridDim_t> &);                               \
    constexpr __host__ __device__ dim3(__VA_ARGS__)
#include <hip/hip_runtime_api.h>
#undef dim3

// HIP leaves these macros defined, and CUDA code is free to use the names.
#pragma push_macro("MASK1")
#pragma push_macro("MASK2")
#pragma push_macro("HW_ID")
#pragma push_macro("XCC_ID")
#pragma push_macro("GETREG_IMMED")
#define threadIdx hip_threadIdx
#define blockIdx hip_blockIdx
#define blockDim hip_blockDim
#define gridDim hip_gridDim
#include_next <hip/amd_detail/amd_hip_runtime.h>
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
#undef MASK1
#undef MASK2
#undef HW_ID
#undef XCC_ID
#undef GETREG_IMMED
#pragma pop_macro("MASK1")
#pragma pop_macro("MASK2")
#pragma pop_macro("HW_ID")
#pragma pop_macro("XCC_ID")
#pragma pop_macro("GETREG_IMMED")

#define GFXFORGE_BUILT_IN(name)                                                                                        \
    extern const __device__ __attribute__((weak)) gfxforge::BuiltIn<__hip_builtin_##name##_t> name;                    \
    inline __device__ dim3::dim3(const gfxforge::BuiltIn<__hip_builtin_##name##_t> &) : dim3(name.x, name.y, name.z) {}
GFXFORGE_BUILT_IN(threadIdx)
GFXFORGE_BUILT_IN(blockIdx)
GFXFORGE_BUILT_IN(blockDim)
GFXFORGE_BUILT_IN(gridDim)
#undef GFXFORGE_BUILT_IN
#else
#include_next <hip/amd_detail/amd_hip_runtime.h>
#endif
