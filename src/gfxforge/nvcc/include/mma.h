// nvcuda::wmma, on PTX's mma. Each lane has the elements that it has on NVIDIA's cards, since projects index `x`.
#pragma once
#ifdef __HIP__
#include "gfxforge/ptx/matrices.h"
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

namespace nvcuda::wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}
namespace experimental {
namespace precision {
struct u4;
struct s4;
struct b1;
} // namespace precision
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND = 2 };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
} // namespace experimental

GFXFORGE_INLINE float __float_to_tf32(float value) {
    return gfxforge::as<float>(gfxforge::ptx::to_tf32<gfxforge::ptx::dot_rna>(value));
}

} // namespace nvcuda::wmma

namespace gfxforge::wmma {

namespace api = nvcuda::wmma;
using ptx::u32, ptx::Vector;

// For each type of a fragment: PTX's, the one that holds it in memory, and its bits.
template <class InPtx, class InMemory, int width = 8 * sizeof(InMemory)> struct Described {
    using Ptx = InPtx;
    using Stored = InMemory;
    static constexpr int bits = width;
};
template <class T> struct Type : Described<T, T> {};
template <> struct Type<__half> : Described<ptx::f16, __half> {};
template <> struct Type<__hip_bfloat16> : Described<ptx::bf16, __hip_bfloat16> {};
template <> struct Type<api::precision::tf32> : Described<ptx::tf32, float> {};
template <> struct Type<api::experimental::precision::u4> : Described<ptx::u4, unsigned, 4> {};
template <> struct Type<api::experimental::precision::s4> : Described<ptx::s4, int, 4> {};
template <> struct Type<api::experimental::precision::b1> : Described<ptx::b1, unsigned, 1> {};

struct Place {
    u32 row, column;
};

// A product is cut into tiles of PTX's mma, which are tall. So one of 8 by 32 is computed transposed.
template <class Use, int m, int n, int k, class T> struct Tiling {
    static constexpr int bits = Type<T>::bits, packed = 8 * sizeof(typename Type<T>::Stored) / bits;
    static constexpr bool is_sum = std::is_same_v<Use, api::accumulator>, is_a = std::is_same_v<Use, api::matrix_a>;
    static constexpr bool is_transposed = m < n;
    static constexpr int height = is_transposed ? n : m, tile_height = height < 16 ? 8 : 16;
    static constexpr int distinct = (is_sum ? m * n : is_a ? m * k : k * n) / 32;
    // Those of half precision always have 16 elements, as on Volta, and repeat themselves to fill them.
    static constexpr int count = !is_sum && std::is_same_v<T, __half> ? 16 : distinct;

    static_assert(is_sum || k * bits == (bits == 8 || bits < 8 ? 128 : 256), "wmma has no fragment of this shape");
    static_assert(m * n == (bits == 64 || k > 16 ? 64 : 256), "wmma has no fragment of this shape");

    static GFXFORGE_INLINE Place place(u32 index) {
        constexpr u32 halves = tile_height / 8, per_register = bits < 32 ? 32 / bits : 1;
        const u32 group = lane() / 4, quarter = lane() % 4;
        index %= distinct;
        if constexpr (is_sum) {
            const u32 tile = index / (2 * halves), down = height / tile_height;
            const u32 row = tile % down * 16 + index / 2 % halves * 8 + group;
            const u32 column = tile / down * 8 + 2 * quarter + index % 2;
            return is_transposed ? Place{column, row} : Place{row, column};
        } else {
            constexpr u32 rows = is_a != is_transposed ? halves : 1, words = rows * k / 4 / per_register;
            const u32 word = index / per_register % words, tile = index / per_register / words;
            const u32 across = (tile * rows + word % rows) * 8 + group;
            const u32 along = (word / rows * 4 + quarter) * per_register + index % per_register;
            return is_a ? Place{across, along} : Place{along, across};
        }
    }

    // Of an element of `x` in an array of such.
    static GFXFORGE_INLINE size_t offset(u32 index, unsigned stride, bool by_rows) {
        const Place at = place(index * packed);
        return (by_rows ? size_t(at.row) * stride + at.column : size_t(at.column) * stride + at.row) / packed;
    }
};

template <class Part, class Fragment> GFXFORGE_INLINE Part part_of(const Fragment &whole, int index) {
    Part part;
    __builtin_memcpy(&part, reinterpret_cast<const char *>(whole.x) + index * sizeof part, sizeof part);
    return part;
}

template <class Fragment, class Stored>
GFXFORGE_INLINE void load(Fragment &to, const Stored *from, unsigned stride, bool by_rows) {
    order_lanes();
#pragma unroll
    for (int index = 0; index < to.num_storage_elements; ++index)
        to.x[index] = from[Fragment::Tiling::offset(index, stride, by_rows)];
    order_lanes();
}

template <ptx::Modifier operation, class D, class Tall, class Wide, class C>
GFXFORGE_INLINE void multiply(D &d, const Tall &tall, const Wide &wide, const C &c, bool saturates) {
    using Tiles = typename Tall::Tiling;
    using Input = typename Type<typename Tall::element_type>::Ptx;
    using Register = std::conditional_t<Tiles::bits == 64, double, u32>;
    using Result = typename Type<typename D::element_type>::Ptx;
    using Sum = std::conditional_t<std::is_same_v<Result, ptx::f16>, float, Result>;
    constexpr int down = Tiles::height / Tiles::tile_height, each = Tiles::tile_height / 4;
    constexpr int words = Tiles::distinct * Tiles::bits / ptx::width<Register> / down;
#pragma unroll
    for (int tile = 0; tile < D::num_elements / each; ++tile) {
        const auto a = part_of<Vector<Register, words>>(tall, tile % down);
        const auto b = part_of<Vector<Register, words * 2 / each>>(wide, tile / down);
        Vector<Sum, each> sums;
#pragma unroll
        for (int index = 0; index < each; ++index)
            sums.at[index] = ptx::number(as<typename Type<typename C::element_type>::Ptx>(c.x[tile * each + index]));
        if constexpr (std::is_same_v<Sum, int>)
            sums = saturates ? ptx::multiply_matrices<Input, Input, true, operation>(a, b, sums)
                             : ptx::multiply_matrices<Input, Input, false, operation>(a, b, sums);
        else
            sums = ptx::multiply_matrices<Input, Input>(a, b, sums);
#pragma unroll
        for (int index = 0; index < each; ++index)
            if constexpr (std::is_same_v<Sum, int>)
                d.x[tile * each + index] = sums.at[index];
            else
                d.x[tile * each + index] = as<typename D::element_type>(ptx::convert<Result>(sums.at[index]));
    }
}

} // namespace gfxforge::wmma

namespace nvcuda::wmma {

template <class Use, int m, int n, int k, class T, class Layout = void> class fragment {
public:
    using Tiling = gfxforge::wmma::Tiling<Use, m, n, k, T>;
    using element_type = T;
    using storage_element_type = typename gfxforge::wmma::Type<T>::Stored;
    enum { num_elements = Tiling::count };
    enum { num_storage_elements = Tiling::count / Tiling::packed };

    alignas(sizeof(storage_element_type) * num_storage_elements < 8 ? 4
                                                                    : 8) storage_element_type x[num_storage_elements];
};

// The layout of A and B is a part of their type.
template <class Use, int m, int n, int k, class T, class Layout>
GFXFORGE_INLINE void
load_matrix_sync(fragment<Use, m, n, k, T, Layout> &to,
                 const std::conditional_t <
                     gfxforge::wmma::Type<T>::bits<8, void, typename gfxforge::wmma::Type<T>::Stored> * from,
                 unsigned stride) {
    static_assert(!std::is_void_v<Layout>, "an accumulator is loaded with a layout_t");
    using Stored = typename gfxforge::wmma::Type<T>::Stored;
    gfxforge::wmma::load(to, static_cast<const Stored *>(from), stride, std::is_same_v<Layout, row_major>);
}
template <int m, int n, int k, class T>
GFXFORGE_INLINE void load_matrix_sync(fragment<accumulator, m, n, k, T> &to,
                                      const typename gfxforge::wmma::Type<T>::Stored *from, unsigned stride,
                                      layout_t layout) {
    gfxforge::wmma::load(to, from, stride, layout == mem_row_major);
}

template <int m, int n, int k, class T>
GFXFORGE_INLINE void store_matrix_sync(typename gfxforge::wmma::Type<T>::Stored *to,
                                       const fragment<accumulator, m, n, k, T> &from, unsigned stride,
                                       layout_t layout) {
    gfxforge::order_lanes();
#pragma unroll
    for (int index = 0; index < from.num_elements; ++index)
        to[fragment<accumulator, m, n, k, T>::Tiling::offset(index, stride, layout == mem_row_major)] = from.x[index];
    gfxforge::order_lanes();
}

template <class Use, int m, int n, int k, class T, class Layout, class Value>
GFXFORGE_INLINE void fill_fragment(fragment<Use, m, n, k, T, Layout> &to, const Value &value) {
    using Type = gfxforge::wmma::Type<T>;
    using Stored = typename Type::Stored;
#pragma unroll
    for (Stored &element : to.x)
        if constexpr (Type::bits < 8)
            element = (unsigned(value) & ((1u << Type::bits) - 1)) * (~0u / ((1u << Type::bits) - 1));
        else if constexpr (Type::bits == 16 && std::is_arithmetic_v<Value>)
            // PyTorch turns the conversions of half precision off.
            element = gfxforge::as<Stored>(gfxforge::ptx::convert<typename Type::Ptx>(+value));
        else
            element = static_cast<Stored>(value);
}

template <int m, int n, int k, class D, class T, class LayoutA, class LayoutB, class C>
GFXFORGE_INLINE void mma_sync(fragment<accumulator, m, n, k, D> &d, const fragment<matrix_a, m, n, k, T, LayoutA> &a,
                              const fragment<matrix_b, m, n, k, T, LayoutB> &b,
                              const fragment<accumulator, m, n, k, C> &c, bool satf = false) {
    static_assert(std::is_integral_v<D> == (gfxforge::wmma::Type<T>::bits <= 8),
                  "these fragments cannot be multiplied");
    if constexpr (m < n)
        gfxforge::wmma::multiply<gfxforge::ptx::dot_none>(d, b, a, c, satf);
    else
        gfxforge::wmma::multiply<gfxforge::ptx::dot_none>(d, a, b, c, satf);
}

template <class T>
GFXFORGE_INLINE void
bmma_sync(fragment<accumulator, 8, 8, 128, int> &d, const fragment<matrix_a, 8, 8, 128, T, row_major> &a,
          const fragment<matrix_b, 8, 8, 128, T, col_major> &b, const fragment<accumulator, 8, 8, 128, int> &c,
          experimental::bmmaBitOp operation = experimental::bmmaBitOpXOR,
          experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
    if (operation == experimental::bmmaBitOpAND)
        gfxforge::wmma::multiply<gfxforge::ptx::dot_and>(d, a, b, c, false);
    else
        gfxforge::wmma::multiply<gfxforge::ptx::dot_xor>(d, a, b, c, false);
}

} // namespace nvcuda::wmma
#endif
