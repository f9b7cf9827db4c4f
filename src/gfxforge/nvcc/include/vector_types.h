// CUDA's vector types: plain structs, with CUDA's alignment and no arithmetic, so that a project's is all there is.
#pragma once
#include <hip/amd_detail/host_defines.h>

#ifdef __cplusplus
#include <array>
#include <iosfwd>
#include <type_traits>

// How AMD's headers name these types, and pass them to the device library.
namespace gfxforge {
template <class T, unsigned n> struct VectorOf;
template <unsigned n> struct VectorOf<char, n> : VectorOf<signed char, n> {};
} // namespace gfxforge
template <class T, unsigned n> using HIP_vector_type = typename gfxforge::VectorOf<T, n>::type;
#ifdef __clang__
template <class T, unsigned n> struct HIP_vector_base {
    using Native_vec_ = T __attribute__((ext_vector_type(n)));
};
template <class V, class T = std::conditional_t<std::is_same_v<decltype(V::x), signed char>, char, decltype(V::x)>>
__host__ __device__ inline auto get_native_vector(const V &vector) {
    return __builtin_bit_cast(typename HIP_vector_base<T, sizeof(V) / sizeof(T)>::Native_vec_, vector);
}
#endif
#define GFXFORGE_NAMED(name, T, n)                                                                                     \
    template <> struct gfxforge::VectorOf<T, n> {                                                                      \
        using type = name;                                                                                             \
    };
// rocRAND indexes them. A project cannot define this operator, so it meets none.
#define GFXFORGE_SUBSCRIPT(T)                                                                                          \
    __host__ __device__ T &operator[](__SIZE_TYPE__ index) { return reinterpret_cast<T *>(this)[index]; }              \
    __host__ __device__ const T &operator[](__SIZE_TYPE__ index) const {                                               \
        return reinterpret_cast<const T *>(this)[index];                                                               \
    }
#define GFXFORGE_MAKER __host__ __device__ constexpr
#else
#define GFXFORGE_NAMED(name, T, n)
#define GFXFORGE_SUBSCRIPT(T)
#define GFXFORGE_MAKER static inline
#endif

#define GFXFORGE_VECTOR(name, T, n, alignment, parameters, ...)                                                        \
    typedef struct __attribute__((aligned(alignment))) name {                                                          \
        T __VA_ARGS__;                                                                                                 \
        GFXFORGE_SUBSCRIPT(T)                                                                                          \
    } name;                                                                                                            \
    GFXFORGE_NAMED(name, T, n)                                                                                         \
    GFXFORGE_MAKER name make_##name parameters {                                                                       \
        name vector = {__VA_ARGS__};                                                                                   \
        return vector;                                                                                                 \
    }
#define GFXFORGE_VECTORS(name, T)                                                                                      \
    GFXFORGE_VECTOR(name##1, T, 1, sizeof(T), (T x), x)                                                                \
    GFXFORGE_VECTOR(name##2, T, 2, 2 * sizeof(T), (T x, T y), x, y)                                                    \
    GFXFORGE_VECTOR(name##3, T, 3, sizeof(T), (T x, T y, T z), x, y, z)                                                \
    GFXFORGE_VECTOR(name##4, T, 4, sizeof(T) < 4 ? 4 * sizeof(T) : 16, (T x, T y, T z, T w), x, y, z, w)
GFXFORGE_VECTORS(char, signed char)
GFXFORGE_VECTORS(uchar, unsigned char)
GFXFORGE_VECTORS(short, short)
GFXFORGE_VECTORS(ushort, unsigned short)
GFXFORGE_VECTORS(int, int)
GFXFORGE_VECTORS(uint, unsigned)
GFXFORGE_VECTORS(long, long)
GFXFORGE_VECTORS(ulong, unsigned long)
GFXFORGE_VECTORS(longlong, long long)
GFXFORGE_VECTORS(ulonglong, unsigned long long)
GFXFORGE_VECTORS(float, float)
GFXFORGE_VECTORS(double, double)
#undef GFXFORGE_VECTORS
#undef GFXFORGE_VECTOR
#undef GFXFORGE_MAKER
#undef GFXFORGE_SUBSCRIPT
#undef GFXFORGE_NAMED

#ifdef __cplusplus
// rocPRIM's three-way partition counts in a uint2. Its operands need a conversion, so any operator of a project's wins.
namespace gfxforge {
struct Counts {
    uint2 value;
    __host__ __device__ constexpr Counts(uint2 value) : value(value) {}
};
} // namespace gfxforge
__host__ __device__ constexpr uint2 operator+(gfxforge::Counts a, gfxforge::Counts b) {
    return {a.value.x + b.value.x, a.value.y + b.value.y};
}
#endif
