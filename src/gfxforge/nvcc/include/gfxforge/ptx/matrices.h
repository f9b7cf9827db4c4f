// mma, ldmatrix, stmatrix and movmatrix.
//
// In every shape, lane 4g + t of a warp has a quarter of row g of A, and of row g + 8 if there are 16; the same quarter
// of column g of B; and columns 2t and 2t + 1 of those rows of C and D. A's registers alternate between its two rows.
#pragma once
#include "../warp.h"
#include "integers.h"
#include "memory.h"

#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx9_4_generic__)
#define GFXFORGE_CDNA 3
#elif defined(__gfx90a__)
#define GFXFORGE_CDNA 2
#else
#define GFXFORGE_CDNA 0
#endif

namespace gfxforge::ptx {

struct s4;
struct u4;
struct b1;
struct row;
struct col;

namespace matrix {

template <class T> constexpr bool is_nibble = std::is_same_v<T, s4> || std::is_same_v<T, u4>;
template <class T> constexpr int per_register = 4 / sizeof(std::conditional_t<is_nibble<T>, u8, T>) << is_nibble<T>;

// Floats hold the integers exactly, and their sums too: no shape has one of 2^24.
template <class T> GFXFORGE_INLINE f32 element(u32 word, int index) {
    if constexpr (is_nibble<T>)
        return part_of<4>(std::conditional_t<std::is_same_v<T, s4>, s32, u32>(word), index);
    else if constexpr (std::is_same_v<T, tf32>)
        return as<f32>(word & ~0x1fffu);
    else
        return number(from_register<T>(word >> width<T> * index));
}

template <class A, class B, Modifier operation, class Register, class Sum>
GFXFORGE_INLINE Sum add_products(Register a, Register b, Sum sum) {
    if constexpr (std::is_same_v<A, f64>) {
        return __builtin_fma(a, b, sum);
    } else if constexpr (std::is_same_v<A, b1>) {
        return sum + __builtin_popcount(operation == dot_and ? a & b : a ^ b);
    } else {
#pragma unroll
        for (int index = 0; index < per_register<A>; ++index)
            sum = __builtin_fmaf(element<A>(a, index), element<B>(b, index), sum);
        return sum;
    }
}

// For one warp on its own. It is not inlined, as a kernel may have hundreds of these instructions.
template <class A, class B, Modifier operation, class Register, int na, int nb, class Sum, int n>
__device__ __attribute__((noinline)) Vector<Sum, n> by_lanes(Vector<Register, na> a, Vector<Register, nb> b,
                                                             Vector<Sum, n> sums) {
#pragma nounroll
    for (u32 quarter = 0; quarter < 4; ++quarter) {
        const auto rows = from_lane(a, (lane() & ~3) + quarter);
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            const auto column = from_lane(b, lane() % 4 * 8 + side * 4 + quarter);
#pragma unroll
            for (int index = 0; index < na; ++index) {
                Sum &sum = sums.at[index % (n / 2) * 2 + side];
                sum = add_products<A, B, operation>(rows.at[index], column.at[index / (n / 2)], sum);
            }
        }
    }
    return sums;
}

#if GFXFORGE_CDNA
template <class T> using Four = T __attribute__((ext_vector_type(4)));

// A product of 16 by 16 on the matrix core. Lane 16q + i has quarter q of the left's row i and of the right's column i.
template <class L, class R, int n> GFXFORGE_INLINE Four<f32> core_product(Vector<u32, n> left, Vector<u32, n> right) {
    const u64 l = to_register<u64>(left), r = to_register<u64>(right);
    Four<f32> sums{};
    if constexpr (std::is_same_v<L, s8> && std::is_same_v<R, s8>) {
        Four<s32> whole{};
#if GFXFORGE_CDNA == 3
        whole = __builtin_amdgcn_mfma_i32_16x16x32_i8(l, r, whole, 0, 0, 0);
#else
#pragma unroll
        for (int word = 0; word < n; ++word)
            whole = __builtin_amdgcn_mfma_i32_16x16x16i8(left.at[word], right.at[word], whole, 0, 0, 0);
#endif
        return __builtin_convertvector(whole, Four<f32>);
    } else if constexpr (GFXFORGE_CDNA == 3 && std::is_same_v<L, f16>) {
        return __builtin_amdgcn_mfma_f32_16x16x16f16(as<Four<_Float16>>(l), as<Four<_Float16>>(r), sums, 0, 0, 0);
    } else if constexpr (GFXFORGE_CDNA == 3 && std::is_same_v<L, bf16>) {
        return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as<Four<s16>>(l), as<Four<s16>>(r), sums, 0, 0, 0);
    } else {
        // For gfx90a's f16 and bf16 too, since its own instructions take their denormals for zero.
#pragma unroll
        for (int word = 0; word < n; ++word)
#pragma unroll
            for (int index = 0; index < per_register<L>; ++index)
                sums = __builtin_amdgcn_mfma_f32_16x16x4f32(element<L>(left.at[word], index),
                                                            element<R>(right.at[word], index), sums, 0, 0, 0);
        return sums;
    }
}

template <class T> GFXFORGE_INLINE T from_wavefront(T word, u32 source) {
    return as<T>(__builtin_amdgcn_ds_bpermute(source * 4, as<s32>(word)));
}

// For two warps in step. The 8 columns of each one's B are the left matrix, and 8 rows of each one's A the right. Half
// of the result mixes the two warps, and is not read.
template <class A, class B, int n, int na, int nb>
GFXFORGE_INLINE Vector<f32, n> by_core(Vector<u32, na> a, Vector<u32, nb> b) {
    const u32 own = __lane_id(), place = own % 16, quarter = own / 16;
    Vector<u32, nb> columns, rows;
    Vector<f32, n> sums;
    // Column 2t + e of warp w goes to place 4t + 2w + e, so that one lane gets both results of the lane that needs
    // them.
#pragma unroll
    for (int word = 0; word < nb; ++word)
        columns.at[word] = from_wavefront(b.at[word], (place & 2) * 16 + place / 4 * 8 + place % 2 * 4 + quarter);
#pragma unroll
    for (int half = 0; half < n / 2; ++half) {
#pragma unroll
        for (int word = 0; word < nb; ++word)
            rows.at[word] = from_wavefront(a.at[word * (n / 2) + half], place * 4 + quarter);
        const Four<f32> found = core_product<B, A>(columns, rows);
        sums.at[2 * half] = from_wavefront(place < 8 ? found[0] : found[2], own % 4 * 16 + own / 4);
        sums.at[2 * half + 1] = from_wavefront(place < 8 ? found[1] : found[3], own % 4 * 16 + own / 4);
    }
    return sums;
}
#endif

template <class A, class B, Modifier operation, int n, int na, int nb>
GFXFORGE_INLINE Vector<f32, n> products(Vector<u32, na> a, Vector<u32, nb> b) {
#if GFXFORGE_CDNA
    if constexpr (!std::is_same_v<A, b1>)
        if (__builtin_amdgcn_ballot_w64(true) == ~0ull)
            return by_core<A, B, n>(a, b);
#endif
    return by_lanes<A, B, operation>(a, b, Vector<f32, n>{});
}

// Sums of half precision are made in single precision, and rounded once.
template <int n> GFXFORGE_INLINE Vector<f32, n> widened(Vector<f32, n> sums) { return sums; }
template <int n> GFXFORGE_INLINE Vector<f32, 2 * n> widened(Vector<f16x2, n> pairs) {
    Vector<f32, 2 * n> sums;
#pragma unroll
    for (int index = 0; index < 2 * n; ++index)
        sums.at[index] = number(index % 2 ? pairs.at[index / 2].high : pairs.at[index / 2].low);
    return sums;
}
template <class Sum, int n> GFXFORGE_INLINE auto rounded_to(Vector<f32, n> sums) {
    if constexpr (std::is_same_v<Sum, f32>) {
        return sums;
    } else {
        Vector<Sum, n / 2> pairs;
#pragma unroll
        for (int index = 0; index < n / 2; ++index)
            pairs.at[index] = convert_two<Sum, dot_rn, false>(sums.at[2 * index], sums.at[2 * index + 1]);
        return pairs;
    }
}

} // namespace matrix

template <class A, class B, bool satfinite = false, Modifier operation = dot_none, int na, int nb, class Sum, int n>
GFXFORGE_INLINE Vector<Sum, n> multiply_matrices(Vector<u32, na> a, Vector<u32, nb> b, Vector<Sum, n> c) {
    if constexpr (std::is_same_v<Sum, f16x2>) {
        return matrix::rounded_to<Sum>(multiply_matrices<A, B>(a, b, matrix::widened(c)));
    } else {
        const Vector<f32, n> products = matrix::products<A, B, operation, n>(a, b);
#pragma unroll
        for (int index = 0; index < n; ++index) {
            Sum &sum = c.at[index];
            if constexpr (std::is_same_v<Sum, f32>)
                sum = canonical(sum + products.at[index]);
            else
                sum = satfinite ? clamped<s32>(s64(sum) + s32(products.at[index])) : plus(sum, s32(products.at[index]));
        }
        return c;
    }
}
template <class A, class B, Modifier operation, int na, int nb, int n>
GFXFORGE_INLINE Vector<s32, n> multiply_matrices(Vector<u32, na> a, Vector<u32, nb> b, Vector<s32, n> c) {
    return multiply_matrices<A, B, false, operation>(a, b, c);
}
template <class A, class B>
GFXFORGE_INLINE Vector<f64, 2> multiply_matrices(Vector<f64, 1> a, Vector<f64, 1> b, Vector<f64, 2> c) {
    return matrix::by_lanes<A, B, dot_none>(a, b, c);
}

// Of each four columns A has two, and `places` says which. It is filled out with zeros, 16 columns at a time.
template <class T, int words, class Sum, int n>
GFXFORGE_INLINE Vector<Sum, n> multiply_sparse(Vector<u32, words> a, Vector<u32, words> b, Vector<Sum, n> c, u32 places,
                                               u32 selector) {
    const u32 first = lane() & ~3, quarter = lane() % 4;
    Vector<f32, 4> sums = matrix::widened(c);
#pragma unroll
    for (int step = 0; step < words / 2; ++step) {
        const u32 chosen = from_lane(places, first + selector * (words / 2) + step);
        Vector<u32, 4> dense;
#pragma unroll
        for (int word = 0; word < 4; ++word) {
            const u32 four = word / 2 * 2 + quarter / 2, where = chosen >> (word % 2 * 16 + four * 4);
            const u32 pair = from_lane(a.at[2 * step + word % 2], first + four);
            const u64 spread = u64(pair & 0xffff) << 16 * (where & 3) | u64(pair >> 16) << 16 * (where >> 2 & 3);
            dense.at[word] = spread >> quarter % 2 * 32;
        }
        sums = multiply_matrices<T, T>(dense, Vector<u32, 2>{{b.at[2 * step], b.at[2 * step + 1]}}, sums);
    }
    return matrix::rounded_to<Sum>(sums);
}

// Volta's shape: four products, each of lanes 4p to 4p + 3 and the four that are 16 further on.
template <class LayoutA, class LayoutB, class Sum, int n>
__device__ __attribute__((noinline)) Vector<Sum, n> multiply_by_eights(Vector<u32, 2> a, Vector<u32, 2> b,
                                                                       Vector<Sum, n> c) {
    const u32 own = lane();
    // Element k of one of A's rows or B's columns. A lane has either one of those whole, or four at one k.
    const auto element = [own](Vector<u32, 2> of, bool is_whole, u32 line, u32 k) {
        const u64 held = from_lane(as<u64>(of), (own & 12) + line / 4 * 16 + (is_whole ? line % 4 : k));
        return number(from_register<f16>(held >> 16 * (is_whole ? k : line % 4)));
    };
    Vector<f32, 8> sums = matrix::widened(c);
#pragma unroll
    for (u32 index = 0; index < 8; ++index) {
        const u32 y = own / 16 * 4 + (n == 8 ? (own & 1) + (index & 2) : own % 4);
        const u32 x = n == 8 ? (index & 5) + (own & 2) : index;
        f32 sum = 0;
#pragma nounroll
        for (u32 k = 0; k < 4; ++k)
            sum += element(a, std::is_same_v<LayoutA, row>, y, k) * element(b, std::is_same_v<LayoutB, col>, x, k);
        sums.at[index] = canonical(sums.at[index] + sum);
    }
    return matrix::rounded_to<Sum>(sums);
}

GFXFORGE_INLINE u32 transposed(u32 pair) {
    const u32 source = lane() % 4 * 8 + lane() / 8, shift = lane() / 4 % 2 * 16;
    return (from_lane(pair, source) >> shift & 0xffff) | from_lane(pair, source + 4) >> shift << 16;
}

// Lane 8m + r has the address of row r of matrix m. Its low half is the shared address, even if it is a generic one.
GFXFORGE_INLINE u32 place_in_matrix(u32 address, int matrix) {
    return from_lane(address, 8 * matrix + lane() / 4) + lane() % 4 * 4;
}
template <int count, bool transposes> GFXFORGE_INLINE Vector<u32, count> load_matrices(u64 address) {
    Vector<u32, count> pairs;
    order_lanes();
#pragma unroll
    for (int matrix = 0; matrix < count; ++matrix) {
        const u32 pair = load<u32, 1, dot_shared>(place_in_matrix(address, matrix)).at[0];
        pairs.at[matrix] = transposes ? transposed(pair) : pair;
    }
    order_lanes();
    return pairs;
}
template <bool transposes, int count> GFXFORGE_INLINE void store_matrices(u64 address, Vector<u32, count> pairs) {
    order_lanes();
#pragma unroll
    for (int matrix = 0; matrix < count; ++matrix)
        store<dot_shared, dot_none>(place_in_matrix(address, matrix),
                                    transposes ? transposed(pairs.at[matrix]) : pairs.at[matrix]);
    order_lanes();
}

} // namespace gfxforge::ptx

#undef GFXFORGE_CDNA
