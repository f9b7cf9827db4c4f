// CUDA's SIMD and DPX intrinsics, which work on the halves or bytes of a word. Part of intrinsics.h.
#pragma once
#include "conversions.h"

namespace gfxforge::simd {

template <class T, int n> using Vector = T __attribute__((ext_vector_type(n)));
// A word's parts as ints, so that arithmetic on them does not overflow. A comparison gives -1 or 0 for each.
template <class T> using Parts = Vector<int, 4 / sizeof(T)>;

template <class T> GFXFORGE_BOTH inline Parts<T> split(unsigned word) {
    return __builtin_convertvector(as<Vector<T, 4 / sizeof(T)>>(word), Parts<T>);
}
template <class T> GFXFORGE_BOTH inline unsigned join(Parts<T> parts) {
    return as<unsigned>(__builtin_convertvector(parts, Vector<T, 4 / sizeof(T)>));
}
template <class V> GFXFORGE_BOTH inline V min(V x, V y) { return __builtin_elementwise_min(x, y); }
template <class V> GFXFORGE_BOTH inline V max(V x, V y) { return __builtin_elementwise_max(x, y); }
template <class V> GFXFORGE_BOTH inline V abs(V x) { return __builtin_elementwise_abs(x); }
template <class T> GFXFORGE_BOTH inline Parts<T> saturated(Parts<T> x) {
    return min(max(x, Parts<T>(Range<T>::least)), Parts<T>(Range<T>::most));
}

} // namespace gfxforge::simd

#define GFXFORGE_UNARY(name, T, ...)                                                                                   \
    template <class Part = T> __device__ inline unsigned name(unsigned x) {                                            \
        namespace simd = gfxforge::simd;                                                                               \
        simd::Parts<Part> a = simd::split<Part>(x);                                                                    \
        return simd::join<Part>(__VA_ARGS__);                                                                          \
    }
#define GFXFORGE_BINARY(name, T, ...)                                                                                  \
    template <class Part = T> __device__ inline unsigned name(unsigned x, unsigned y) {                                \
        namespace simd = gfxforge::simd;                                                                               \
        simd::Parts<Part> a = simd::split<Part>(x), b = simd::split<Part>(y);                                          \
        return simd::join<Part>(__VA_ARGS__);                                                                          \
    }
#define GFXFORGE_COMPARISON(name, T, op)                                                                               \
    GFXFORGE_BINARY(__vcmp##name, T, a op b)                                                                           \
    GFXFORGE_BINARY(__vset##name, T, -(a op b))
#define GFXFORGE_OF_EITHER_SIGN(letter, n, T)                                                                          \
    GFXFORGE_BINARY(__vadd##letter##s##n, T, simd::saturated<Part>(a + b))                                             \
    GFXFORGE_BINARY(__vsub##letter##s##n, T, simd::saturated<Part>(a - b))                                             \
    GFXFORGE_BINARY(__vabsdiff##letter##n, T, simd::abs(a - b))                                                        \
    GFXFORGE_BINARY(__vavg##letter##n, T, (a + b - (a + b >= 0)) >> 1)                                                 \
    GFXFORGE_BINARY(__vmax##letter##n, T, simd::max(a, b))                                                             \
    GFXFORGE_BINARY(__vmin##letter##n, T, simd::min(a, b))                                                             \
    GFXFORGE_COMPARISON(ge##letter##n, T, >=)                                                                          \
    GFXFORGE_COMPARISON(gt##letter##n, T, >)                                                                           \
    GFXFORGE_COMPARISON(le##letter##n, T, <=)                                                                          \
    GFXFORGE_COMPARISON(lt##letter##n, T, <)                                                                           \
    template <class Part = T> __device__ inline unsigned __vsad##letter##n(unsigned x, unsigned y) {                   \
        namespace simd = gfxforge::simd;                                                                               \
        return __builtin_reduce_add(simd::abs(simd::split<Part>(x) - simd::split<Part>(y)));                           \
    }
#define GFXFORGE_SIMD(n, T)                                                                                            \
    GFXFORGE_OF_EITHER_SIGN(s, n, signed T)                                                                            \
    GFXFORGE_OF_EITHER_SIGN(u, n, unsigned T)                                                                          \
    GFXFORGE_UNARY(__vabs##n, signed T, simd::abs(a))                                                                  \
    GFXFORGE_UNARY(__vabsss##n, signed T, simd::saturated<Part>(simd::abs(a)))                                         \
    GFXFORGE_UNARY(__vneg##n, signed T, -a)                                                                            \
    GFXFORGE_UNARY(__vnegss##n, signed T, simd::saturated<Part>(-a))                                                   \
    GFXFORGE_BINARY(__vadd##n, unsigned T, a + b)                                                                      \
    GFXFORGE_BINARY(__vsub##n, unsigned T, a - b)                                                                      \
    GFXFORGE_BINARY(__vhaddu##n, unsigned T, (a + b) >> 1)                                                             \
    GFXFORGE_COMPARISON(eq##n, unsigned T, ==)                                                                         \
    GFXFORGE_COMPARISON(ne##n, unsigned T, !=)
GFXFORGE_SIMD(2, short)
GFXFORGE_SIMD(4, char)
#undef GFXFORGE_SIMD
#undef GFXFORGE_OF_EITHER_SIGN
#undef GFXFORGE_COMPARISON
#undef GFXFORGE_BINARY
#undef GFXFORGE_UNARY

// DPX, which the host has too. `Word` holds one or two of `T`, and sums wrap.
namespace gfxforge::simd {

template <class T, bool greatest, class Word> GFXFORGE_BOTH inline Word extreme(Word x, Word y) {
    auto a = as<Vector<T, 4 / sizeof(T)>>(x), b = as<Vector<T, 4 / sizeof(T)>>(y);
    return as<Word>(greatest ? max(a, b) : min(a, b));
}
template <class T, class Word> GFXFORGE_BOTH inline Word sum(Word x, Word y) {
    using Unsigned = Vector<std::make_unsigned_t<T>, 4 / sizeof(T)>;
    return as<Word>(as<Unsigned>(x) + as<Unsigned>(y));
}

} // namespace gfxforge::simd

#define GFXFORGE_DPX(which, greatest, kind, Word, T)                                                                   \
    GFXFORGE_ANYWHERE Word __vi##which##3_##kind(Word x, Word y, Word z) {                                             \
        return gfxforge::simd::extreme<T, greatest>(gfxforge::simd::extreme<T, greatest>(x, y), z);                    \
    }                                                                                                                  \
    GFXFORGE_ANYWHERE Word __viadd##which##_##kind(Word x, Word y, Word z) {                                           \
        return gfxforge::simd::extreme<T, greatest>(gfxforge::simd::sum<T>(x, y), z);                                  \
    }
#define GFXFORGE_RELU(which, kind, Word, T)                                                                            \
    GFXFORGE_ANYWHERE Word __vi##which##3_##kind##_relu(Word x, Word y, Word z) {                                      \
        return gfxforge::simd::extreme<T, true>(__vi##which##3_##kind(x, y, z), Word(0));                              \
    }                                                                                                                  \
    GFXFORGE_ANYWHERE Word __viadd##which##_##kind##_relu(Word x, Word y, Word z) {                                    \
        return gfxforge::simd::extreme<T, true>(__viadd##which##_##kind(x, y, z), Word(0));                            \
    }                                                                                                                  \
    GFXFORGE_ANYWHERE Word __vi##which##_##kind##_relu(Word x, Word y) { return __vi##which##3_##kind##_relu(x, y, y); }
#define GFXFORGE_OF_A_SIGN(which, greatest, letter, sign)                                                              \
    GFXFORGE_DPX(which, greatest, letter##32, sign int, sign int)                                                      \
    GFXFORGE_DPX(which, greatest, letter##16x2, unsigned, sign short)                                                  \
    GFXFORGE_ANYWHERE sign int __vib##which##_##letter##32(sign int x, sign int y, bool *first) {                      \
        *first = greatest ? x >= y : x <= y;                                                                           \
        return *first ? x : y;                                                                                         \
    }                                                                                                                  \
    GFXFORGE_ANYWHERE unsigned __vib##which##_##letter##16x2(unsigned x, unsigned y, bool *high, bool *low) {          \
        unsigned result = gfxforge::simd::extreme<sign short, greatest>(x, y);                                         \
        *high = !((result ^ x) >> 16), *low = !((result ^ x) << 16);                                                   \
        return result;                                                                                                 \
    }
#define GFXFORGE_EXTREME(which, greatest)                                                                              \
    GFXFORGE_OF_A_SIGN(which, greatest, s, signed)                                                                     \
    GFXFORGE_OF_A_SIGN(which, greatest, u, unsigned)                                                                   \
    GFXFORGE_RELU(which, s32, int, int)                                                                                \
    GFXFORGE_RELU(which, s16x2, unsigned, short)
GFXFORGE_EXTREME(max, true)
GFXFORGE_EXTREME(min, false)
#undef GFXFORGE_EXTREME
#undef GFXFORGE_OF_A_SIGN
#undef GFXFORGE_RELU
#undef GFXFORGE_DPX
