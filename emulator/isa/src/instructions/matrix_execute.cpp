// Runs a matrix instruction: widens A and B to the type of the sums, then multiplies tiles in the host's registers.
// Every generation of x86-64 adds in the same order, with one rounding to each product, and so gives the same bits.
#include "floating.h"
#include "lanewise.h"
#include "matrix.h"

#include <functional>
#include <immintrin.h>

namespace gfxisa {
namespace {

constexpr int lanes = most_lanes;                 // no card runs these at another width
constexpr int most_elements = 32, most_sums = 32; // in a lane

// Element e of a lane is at e * lanes + lane.
template <class T, int count> struct Staged {
    alignas(64) T values[count * lanes];
};

using Halves = void(const u32 *, f32 *);

void widen_halves(const u32 *from, f32 *to) {
    EACH_LANE(lane, lanes) {
        to[lane] = from_bits<f16>(from[lane]);
        to[lane + lanes] = from_bits<f16>(from[lane] >> 16);
    }
}

// Compilers convert f16 one value at a time.
[[WITH_AVX2]] void widen_halves_avx2(const u32 *from, f32 *to) {
    __m256i parted = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
#pragma GCC unroll 8
    for (int lane = 0; lane < lanes; lane += 8) {
        __m256i pairs = _mm256_load_si256(reinterpret_cast<const __m256i *>(from + lane));
        __m256i halves = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(pairs, parted), 0xd8);
        _mm256_store_ps(to + lane, _mm256_cvtph_ps(_mm256_castsi256_si128(halves)));
        _mm256_store_ps(to + lanes + lane, _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1)));
    }
}

[[WITH_AVX512]] void widen_halves_avx512(const u32 *from, f32 *to) {
#pragma GCC unroll 4
    for (int lane = 0; lane < lanes; lane += 16) {
        __m512i pairs = _mm512_load_si512(from + lane);
        _mm512_store_ps(to + lane, _mm512_cvtph_ps(_mm512_cvtepi32_epi16(pairs)));
        _mm512_store_ps(to + lanes + lane, _mm512_cvtph_ps(_mm512_cvtepi32_epi16(_mm512_srli_epi32(pairs, 16))));
    }
}

void widen_narrow(Number number, int elements, int size, const u32 *from, f32 *to) {
    std::span values = values_of(number);
    u32 bits = bits_in(number);
    if (bits < 8 || elements <= 16) {
        for (int element = 0; element < elements; ++element)
            for (int lane = 0; lane < lanes; ++lane)
                to[element * lanes + lane] = values[packed_element(from, lane, element, bits)];
        return;
    }
    // 32 bytes are two runs of 16, and the first runs of all groups come before the second ones.
    for (int groups = lanes / size, run = 0; run < 2 * groups; ++run)
        for (int element = 0; element < 16; ++element)
            for (int row = 0; row < size; ++row)
                to[(run % 2 * 16 + element) * lanes + run / 2 * size + row] =
                    values[packed_element(from, run % groups * size + row, run / groups * 16 + element, 8)];
}

template <Halves halves> void widen_floats(Number number, int elements, int size, const u32 *from, f32 *to) {
    if (number == Number::F16) {
        for (int dword = 0; dword < elements / 2; ++dword)
            halves(from + dword * lanes, to + 2 * dword * lanes);
    } else if (number == Number::Bf16) {
        for (int dword = 0; dword < elements / 2; ++dword, from += lanes, to += 2 * lanes)
            EACH_LANE(lane, lanes) {
                to[lane] = from_bits<f32>(from[lane] << 16);
                to[lane + lanes] = from_bits<f32>(from[lane] & 0xffff0000);
            }
    } else if (is_narrow(number)) {
        widen_narrow(number, elements, size, from, to);
    } else {
        u32 kept = number == Number::Xf32 ? 0xffffe000 : ~0u; // xf32 drops all but ten bits of the fraction
        for (int dword = 0; dword < elements; ++dword, from += lanes, to += lanes)
            EACH_LANE(lane, lanes) to[lane] = from_bits<f32>(from[lane] & kept);
    }
}
constexpr auto float_wideners =
    cloned<widen_floats<widen_halves>, widen_floats<widen_halves_avx2>, widen_floats<widen_halves_avx512>>;

template <Simd level> void widen(Number number, int elements, int size, const u32 *from, f32 *to) {
    float_wideners.versions[int(level)](number, elements, size, from, to);
}

// Integers are summed unsigned, to wrap.
template <Simd> void widen(Number, int elements, int, const u32 *from, u32 *to) {
    for (int element = 0; element < elements; ++element, to += lanes)
        EACH_LANE(lane, lanes) to[lane] = i32(from[element / 4 * lanes + lane] << (24 - element % 4 * 8)) >> 24;
}

template <Simd> void widen(Number, int elements, int, const u32 *from, f64 *to) {
    for (int element = 0; element < elements; ++element, from += 2 * lanes, to += lanes)
        EACH_LANE(lane, lanes) to[lane] = read_lane<f64>(from, lane);
}

template <class T> [[gnu::noinline]] void flush_below(f32 smallest, int elements, T *values) {
    for (int element = 0; element < elements; ++element, values += lanes)
        EACH_LANE(lane, lanes) {
            f32 value = std::bit_cast<f32>(values[lane]);
            values[lane] = from_bits<T>(magnitude(value) < bits_of(smallest) ? sign_of(value) : bits_of(value));
        }
}

// The lanes that blgp has B read from.
int lane_of_pattern(int pattern, int lane) {
    return pattern >= 4   ? lane % 16 + (pattern - 4) * 16
           : pattern == 3 ? (lane + 16) % lanes
                          : lane % 32 + (pattern - 1) * 32;
}

[[gnu::noinline]] const u32 *rearranged(int pattern, int dwords, const u32 *from, u32 *to) {
    for (int dword = 0; dword < dwords; ++dword)
        for (int lane = 0; lane < lanes; lane += 16)
            std::copy_n(from + dword * lanes + lane_of_pattern(pattern, lane), 16, to + dword * lanes + lane);
    return to;
}

template <class T, int width> struct Row {
    using Vector [[gnu::vector_size(width * sizeof(T)), gnu::may_alias]] = T;
};
template <class T, int width> using Vector = typename Row<T, width>::Vector;

template <class V> void add_product(V &sums, u32 a, const V &b) { sums += a * b; }
void add_product(Vector<f32, 1> &sums, f32 a, const Vector<f32, 1> &b) { sums[0] = std::fma(a, b[0], sums[0]); }
void add_product(Vector<f64, 1> &sums, f64 a, const Vector<f64, 1> &b) { sums[0] = std::fma(a, b[0], sums[0]); }
[[WITH_AVX2]] void add_product(Vector<f32, 8> &sums, f32 a, const Vector<f32, 8> &b) {
    sums = _mm256_fmadd_ps(_mm256_set1_ps(a), b, sums);
}
[[WITH_AVX2]] void add_product(Vector<f64, 4> &sums, f64 a, const Vector<f64, 4> &b) {
    sums = _mm256_fmadd_pd(_mm256_set1_pd(a), b, sums);
}
[[WITH_AVX512]] void add_product(Vector<f32, 16> &sums, f32 a, const Vector<f32, 16> &b) {
    sums = _mm512_fmadd_ps(_mm512_set1_ps(a), b, sums);
}
[[WITH_AVX512]] void add_product(Vector<f64, 8> &sums, f64 a, const Vector<f64, 8> &b) {
    sums = _mm512_fmadd_pd(_mm512_set1_pd(a), b, sums);
}

// Where a row of C or D starts within its block. Rows of dwords go to four registers at a time.
template <class T, int size> constexpr int row_offset(int row) {
    if (sizeof(T) == 8)
        return row * 16;
    constexpr int groups = size == 4 ? 1 : lanes / size;
    return (row / (4 * groups) * 4 + row % 4) * lanes + row / 4 % groups * size;
}

template <Simd level, class T, int size> void multiply(MatrixForm form, const T *a, const T *b, const T *c, T *d) {
    constexpr int width = size == 4 || level == Simd::Sse2 ? 1 : (level == Simd::Avx512 ? 64 : 32) / sizeof(T);
    constexpr int columns = std::min(2, size / width), rows = width * sizeof(T) == 64 ? 16 / columns : 4;
    using V = Vector<T, width>;
    int group_lanes = size * form.blocks, shared = (1 << form.broadcast_size) - 1;
    for (int block = 0; block < form.blocks; ++block) {
        const T *a_block = a + ((block & ~shared) | (form.broadcast_block & shared)) * size;
        for (int top = 0; top < size; top += rows)
            for (int left = 0; left < size; left += columns * width) {
                int corner = block * (size == 4 ? size : size * size) + row_offset<T, size>(top) + left;
                V sums[rows * columns];
#pragma GCC unroll 16
                for (int cell = 0; cell < rows * columns; ++cell)
                    sums[cell] =
                        reinterpret_cast<const V *>(c + corner + row_offset<T, size>(cell / columns))[cell % columns];
                for (int group = 0; group < lanes; group += group_lanes)
                    for (int at = group; at < form.elements * lanes; at += lanes) {
                        const V *b_row = reinterpret_cast<const V *>(b + at + block * size + left);
#pragma GCC unroll 16
                        for (int cell = 0; cell < rows * columns; ++cell)
                            add_product(sums[cell], a_block[at + top + cell / columns], b_row[cell % columns]);
                    }
#pragma GCC unroll 16
                for (int cell = 0; cell < rows * columns; ++cell)
                    reinterpret_cast<V *>(d + corner + row_offset<T, size>(cell / columns))[cell % columns] =
                        sums[cell];
            }
    }
}

[[gnu::noinline]] void scale(const u32 *factors, int elements, f32 *values) {
    for (int element = 0; element < elements; ++element, values += lanes)
        EACH_LANE(lane, lanes) values[lane] *= from_bits<f32>(factors[lane]);
}

template <Simd level, class T, int size> void execute_dwords(Wave &wave, const Instruction &instruction) {
    auto form = std::bit_cast<MatrixForm>(instruction.immediate);
    auto &[a_operand, b_operand, c_operand, _] = instruction.sources;
    Staged<T, most_elements> a, b;
    Staged<u32, most_sums> spare;
    const u32 *b_dwords = wave.vector(b_operand.index);
    if (form.pattern)
        b_dwords = rearranged(form.pattern, b_operand.dwords, b_dwords, spare.values);
    widen<level>(form.a, form.elements, size, wave.vector(a_operand.index), a.values);
    widen<level>(form.b, form.elements, size, b_dwords, b.values);
    if constexpr (std::is_same_v<T, f32>) {
        if (form.scaled) {
            scale(wave.vector(vgpr::prepared), form.elements, a.values);
            scale(wave.vector(vgpr::prepared + 1), form.elements, b.values);
        }
        if (form.flushes)
            for (f32 *values : {a.values, b.values})
                flush_below(form.a == Number::F16 ? 0x1p-14f : 0x1p-126f, form.elements, values);
    }
    int sums = instruction.result.dwords;
    u32 *d = wave.vector(instruction.result.index);
    const u32 *c = d;
    if (c_operand.kind != Operand::Vector) {
        for (int dword = 0; dword < sums; ++dword)
            splat(d + dword * lanes, wave.scalar(c_operand));
    } else if (c = wave.vector(c_operand.index); c != d && std::abs(c - d) < sums * lanes) {
        c = static_cast<u32 *>(std::memmove(d, c, sums * lanes * sizeof *d));
    }
    multiply<level, T, size>(form, a.values, b.values, reinterpret_cast<const T *>(c), reinterpret_cast<T *>(d));
    if (form.flushes)
        flush_below(0x1p-126f, sums, d);
}

template <Simd level, int size> void execute_doubles(Wave &wave, const Instruction &instruction) {
    auto form = std::bit_cast<MatrixForm>(instruction.immediate);
    int sums = instruction.result.dwords / 2;
    Staged<f64, 4> staged[3];
    for (int slot = 0; slot < 3; ++slot) {
        const Operand &source = instruction.sources[slot];
        int elements = slot == 2 ? sums : 1;
        f64 *values = staged[slot].values;
        if (source.kind == Operand::Vector)
            widen<level>(Number::F64, elements, size, wave.vector(source.index), values);
        else
            std::fill_n(values, elements * lanes, from_bits<f64>(wave.wide_scalar(source)));
        if (form.pattern >> slot & 1)
            std::transform(values, values + elements * lanes, values, std::negate{});
    }
    f64 *d = staged[2].values;
    multiply<level, f64, size>(form, staged[0].values, staged[1].values, d, d);
    for (int sum = 0; sum < sums; ++sum)
        EACH_LANE(lane, lanes)
    write_lane(wave.vector(instruction.result.index + 2 * sum), nullptr, lane, d[sum * lanes + lane]);
}

template <class T, int size>
constexpr auto dword_handlers = cloned<execute_dwords<Simd::Sse2, T, size>, execute_dwords<Simd::Avx2, T, size>,
                                       execute_dwords<Simd::Avx512, T, size>>;
template <int size>
constexpr auto double_handlers =
    cloned<execute_doubles<Simd::Sse2, size>, execute_doubles<Simd::Avx2, size>, execute_doubles<Simd::Avx512, size>>;

template <class T> Handler *dword_handler(int size) {
    return (size == 4 ? dword_handlers<T, 4> : size == 16 ? dword_handlers<T, 16> : dword_handlers<T, 32>).best();
}

} // namespace

Handler *matrix_handler(Number input, int size) {
    if (input == Number::F64)
        return (size == 4 ? double_handlers<4> : double_handlers<16>).best();
    return input == Number::I8 ? dword_handler<u32>(size) : dword_handler<f32>(size);
}

void load_matrix_scales(Wave &wave, const Instruction &instruction) {
    for (int slot = 0; slot < 2; ++slot) {
        const Operand &source = instruction.sources[slot];
        for (int lane = 0; lane < lanes; ++lane) {
            u32 dword = source.kind == Operand::Vector ? wave.vector(source.index)[lane] : wave.scalar(source);
            u32 exponent = dword >> source.field.shift & 0xff;
            // E8M0 is an f32's exponent alone. Its least value is a denormal there, and its greatest is NaN.
            wave.vector(vgpr::prepared + slot)[lane] = exponent << 23 | (exponent % 0xff == 0 ? Format<f32>::quiet : 0);
        }
    }
}

} // namespace gfxisa
