// The functions of <cuda_fp16.h> and <cuda_bf16.h>. Included once by each, after narrow_types.h, with
// GFXFORGE_NAME(before, after) defined to put "half" or "bfloat16" into a name.

// Defines a function, whose result is an expression that sees gfxforge::narrowed as `n`.
#define GFXFORGE_FUNCTION(Result, head, ...)                                                                           \
    GFXFORGE_ANYWHERE Result head {                                                                                    \
        namespace n = gfxforge::narrowed;                                                                              \
        return __VA_ARGS__;                                                                                            \
    }
#define GFXFORGE_JOINED(before, after) before##after
#define GFXFORGE_JOIN(before, after) GFXFORGE_JOINED(before, after)
// Short, for this file alone.
#pragma push_macro("ONE")
#pragma push_macro("TWO")
#undef ONE
#undef TWO
#define ONE GFXFORGE_ONE
#define TWO GFXFORGE_TWO

// Moving bits.
GFXFORGE_FUNCTION(short, GFXFORGE_NAME(__, _as_short)(ONE x), n::bits(x))
GFXFORGE_FUNCTION(unsigned short, GFXFORGE_NAME(__, _as_ushort)(ONE x), n::bits(x))
GFXFORGE_FUNCTION(ONE, GFXFORGE_NAME(__short_as_, )(short x), n::of_bits<ONE>(x))
GFXFORGE_FUNCTION(ONE, GFXFORGE_NAME(__ushort_as_, )(unsigned short x), n::of_bits<ONE>(x))
GFXFORGE_FUNCTION(ONE, GFXFORGE_NAME(__low2, )(TWO a), a.x)
GFXFORGE_FUNCTION(ONE, GFXFORGE_NAME(__high2, )(TWO a), a.y)
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(make_, 2)(ONE x, ONE y), {x, y})
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__halves2, 2)(ONE x, ONE y), {x, y})
GFXFORGE_FUNCTION(TWO, GFXFORGE_JOIN(GFXFORGE_NAME(__, 2), GFXFORGE_NAME(, 2))(ONE x), {x, x})
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__low2, 2)(TWO a), {a.x, a.x})
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__high2, 2)(TWO a), {a.y, a.y})
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__lows2, 2)(TWO a, TWO b), {a.x, b.x})
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__highs2, 2)(TWO a, TWO b), {a.y, b.y})
GFXFORGE_FUNCTION(TWO, __lowhigh2highlow(TWO a), {a.y, a.x})

// Conversions.
GFXFORGE_FUNCTION(float, GFXFORGE_NAME(__, 2float)(ONE x), n::value(x))
GFXFORGE_FUNCTION(float, __low2float(TWO a), n::value(a.x))
GFXFORGE_FUNCTION(float, __high2float(TWO a), n::value(a.y))
GFXFORGE_FUNCTION(float2, GFXFORGE_NAME(__, 22float2)(TWO a), {n::value(a.x), n::value(a.y)})
GFXFORGE_FUNCTION(ONE, GFXFORGE_NAME(__float2, )(float x), n::of<ONE>(x))
GFXFORGE_FUNCTION(ONE, GFXFORGE_NAME(__double2, )(double x), n::of<ONE>(x))
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__float2, 2_rn)(float x), {n::of<ONE>(x), n::of<ONE>(x)})
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__floats2, 2_rn)(float x, float y), {n::of<ONE>(x), n::of<ONE>(y)})
GFXFORGE_FUNCTION(TWO, GFXFORGE_NAME(__float22, 2_rn)(float2 a), {n::of<ONE>(a.x), n::of<ONE>(a.y)})

#define GFXFORGE_FROM(name, T, mode)                                                                                   \
    GFXFORGE_FUNCTION(ONE, GFXFORGE_NAME(__##name##2, _##mode)(T x), n::of<ONE, gfxforge::mode>(x))
// Under an own name, so that a report shows this help: HIP's namesakes all truncate.
#define GFXFORGE_TO(name, T, mode)                                                                                     \
    GFXFORGE_FUNCTION(T, GFXFORGE_JOIN(GFXFORGE_OWN(), GFXFORGE_NAME(__, 2##name##_##mode))(ONE x),                    \
                      gfxforge::to_integer<T, gfxforge::mode>(n::value(x)))
#define GFXFORGE_BOTH_WAYS(name, T, mode)                                                                              \
    GFXFORGE_FROM(name, T, mode)                                                                                       \
    GFXFORGE_FROM(u##name, unsigned T, mode)                                                                           \
    GFXFORGE_TO(name, T, mode) GFXFORGE_TO(u##name, unsigned T, mode)
#define GFXFORGE_MODE(mode)                                                                                            \
    GFXFORGE_FROM(float, float, mode)                                                                                  \
    GFXFORGE_BOTH_WAYS(short, short, mode)                                                                             \
    GFXFORGE_BOTH_WAYS(int, int, mode) GFXFORGE_BOTH_WAYS(ll, long long, mode)
GFXFORGE_MODE(rn)
GFXFORGE_MODE(rz)
GFXFORGE_MODE(rd)
GFXFORGE_MODE(ru)
GFXFORGE_TO(char, signed char, rz)
GFXFORGE_TO(uchar, unsigned char, rz)
#undef GFXFORGE_MODE
#undef GFXFORGE_BOTH_WAYS
#undef GFXFORGE_TO
#undef GFXFORGE_FROM

// A function of one value, and the same for each half of a pair.
#define GFXFORGE_UNARY(one, two, ...)                                                                                  \
    GFXFORGE_FUNCTION(ONE, one(ONE x), __VA_ARGS__)                                                                    \
    GFXFORGE_FUNCTION(TWO, two(TWO a), {one(a.x), one(a.y)})
#define GFXFORGE_BINARY(one, two, ...)                                                                                 \
    GFXFORGE_FUNCTION(ONE, one(ONE x, ONE y), __VA_ARGS__)                                                             \
    GFXFORGE_FUNCTION(TWO, two(TWO a, TWO b), {one(a.x, b.x), one(a.y, b.y)})
#define GFXFORGE_TERNARY(one, two, ...)                                                                                \
    GFXFORGE_FUNCTION(ONE, one(ONE x, ONE y, ONE z), __VA_ARGS__)                                                      \
    GFXFORGE_FUNCTION(TWO, two(TWO a, TWO b, TWO c), {one(a.x, b.x, c.x), one(a.y, b.y, c.y)})

// Arithmetic.
#define GFXFORGE_PACKED(one, two, operation)                                                                           \
    GFXFORGE_FUNCTION(ONE, one(ONE x, ONE y), n::operation(x, y))                                                      \
    GFXFORGE_FUNCTION(TWO, two(TWO a, TWO b), n::operation(a, b))
#define GFXFORGE_ARITHMETIC(name)                                                                                      \
    GFXFORGE_PACKED(__h##name, __h##name##2, name)                                                                     \
    GFXFORGE_PACKED(__h##name##_rn, __h##name##2_rn, name##_rn)                                                        \
    GFXFORGE_BINARY(__h##name##_sat, __h##name##2_sat, n::saturated(n::name##_rn(x, y)))
GFXFORGE_ARITHMETIC(add)
GFXFORGE_ARITHMETIC(sub)
GFXFORGE_ARITHMETIC(mul)
GFXFORGE_PACKED(__hdiv, __h2div, div)
#undef GFXFORGE_ARITHMETIC
#undef GFXFORGE_PACKED
GFXFORGE_FUNCTION(ONE, __hfma(ONE x, ONE y, ONE z), n::fma(x, y, z))
GFXFORGE_FUNCTION(TWO, __hfma2(TWO a, TWO b, TWO c), n::fma(a, b, c))
GFXFORGE_TERNARY(__hfma_sat, __hfma2_sat, n::saturated(n::fma(x, y, z)))
GFXFORGE_TERNARY(__hfma_relu, __hfma2_relu, n::relu(n::fma(x, y, z)))
GFXFORGE_UNARY(__hneg, __hneg2, n::of_bits<ONE>(n::bits(x) ^ 0x8000))
GFXFORGE_UNARY(__habs, __habs2, n::of_bits<ONE>(n::bits(x) & 0x7fff))
GFXFORGE_FUNCTION(TWO, __hcmadd(TWO a, TWO b, TWO c),
                  {n::fma(__hneg(a.y), b.y, n::fma(a.x, b.x, c.x)), n::fma(a.y, b.x, n::fma(a.x, b.y, c.y))})
GFXFORGE_BINARY(__hmax, __hmax2, n::extreme<true, false>(x, y))
GFXFORGE_BINARY(__hmin, __hmin2, n::extreme<false, false>(x, y))
GFXFORGE_BINARY(__hmax_nan, __hmax2_nan, n::extreme<true, true>(x, y))
GFXFORGE_BINARY(__hmin_nan, __hmin2_nan, n::extreme<false, true>(x, y))

// Comparisons. Those with a `u` hold for NaN, and the others do not.
#define GFXFORGE_COMPARISON(name, ...)                                                                                 \
    GFXFORGE_FUNCTION(bool, __h##name(ONE x, ONE y), __VA_ARGS__)                                                      \
    GFXFORGE_FUNCTION(bool, __hb##name##2(TWO a, TWO b), __h##name(a.x, b.x) && __h##name(a.y, b.y))                   \
    GFXFORGE_FUNCTION(TWO, __h##name##2(TWO a, TWO b),                                                                 \
                      {n::truth<ONE>(__h##name(a.x, b.x)), n::truth<ONE>(__h##name(a.y, b.y))})                        \
    GFXFORGE_FUNCTION(unsigned, __h##name##2_mask(TWO a, TWO b),                                                       \
                      (__h##name(a.x, b.x) ? 0xffffu : 0) | (__h##name(a.y, b.y) ? 0xffff0000u : 0))
#define GFXFORGE_OPPOSITES(ordered, unordered, ...)                                                                    \
    GFXFORGE_COMPARISON(ordered, __VA_ARGS__)                                                                          \
    GFXFORGE_COMPARISON(unordered, !__h##ordered(x, y))
GFXFORGE_OPPOSITES(eq, neu, n::value(x) == n::value(y))
GFXFORGE_OPPOSITES(ne, equ, __builtin_islessgreater(n::value(x), n::value(y)))
GFXFORGE_OPPOSITES(lt, geu, n::value(x) < n::value(y))
GFXFORGE_OPPOSITES(le, gtu, n::value(x) <= n::value(y))
GFXFORGE_OPPOSITES(gt, leu, n::value(x) > n::value(y))
GFXFORGE_OPPOSITES(ge, ltu, n::value(x) >= n::value(y))
#undef GFXFORGE_OPPOSITES
#undef GFXFORGE_COMPARISON
GFXFORGE_FUNCTION(bool, __hisnan(ONE x), n::is_nan(x))
GFXFORGE_FUNCTION(TWO, __hisnan2(TWO a), {n::truth<ONE>(n::is_nan(a.x)), n::truth<ONE>(n::is_nan(a.y))})
GFXFORGE_FUNCTION(int, __hisinf(ONE x), __builtin_isinf_sign(n::value(x)))

#ifdef __HIP__
#include <hip/hip_runtime.h>

#define GFXFORGE_MATHS(name, ...) GFXFORGE_UNARY(h##name, h2##name, n::of<ONE>(__VA_ARGS__(n::value(x))))
GFXFORGE_MATHS(trunc, truncf)
GFXFORGE_MATHS(ceil, ceilf)
GFXFORGE_MATHS(floor, floorf)
GFXFORGE_MATHS(rint, rintf)
GFXFORGE_MATHS(sqrt, sqrtf)
GFXFORGE_MATHS(rsqrt, rsqrtf)
GFXFORGE_MATHS(rcp, 1 /)
GFXFORGE_MATHS(exp, expf)
GFXFORGE_MATHS(exp2, exp2f)
GFXFORGE_MATHS(exp10, exp10f)
GFXFORGE_MATHS(log, logf)
GFXFORGE_MATHS(log2, __builtin_log2f)
GFXFORGE_MATHS(log10, log10f)
GFXFORGE_MATHS(sin, __ocml_sin_f32)
GFXFORGE_MATHS(cos, __ocml_cos_f32)
GFXFORGE_MATHS(tanh, tanhf)
GFXFORGE_MATHS(tanh_approx, tanhf)
#undef GFXFORGE_MATHS

// PyTorch's and AMD's headers call unsafeAtomicAdd, and shuffle across the whole wavefront.
#define GFXFORGE_SHUFFLE(T, Word, name, Lane)                                                                          \
    GFXFORGE_ON_DEVICE T name(T value, Lane lane, int width = warpSize) {                                              \
        return gfxforge::as<T>((Word)name(unsigned(gfxforge::as<Word>(value)), lane, width));                          \
    }
#define GFXFORGE_BETWEEN_THREADS(T, Word)                                                                              \
    GFXFORGE_ON_DEVICE T atomicAdd(T *address, T term) { return gfxforge::narrowed::atomic_add(address, term); }       \
    GFXFORGE_ON_DEVICE T unsafeAtomicAdd(T *address, T term) { return gfxforge::narrowed::atomic_add(address, term); } \
    GFXFORGE_SHUFFLE(T, Word, __shfl, int)                                                                             \
    GFXFORGE_SHUFFLE(T, Word, __shfl_xor, int)                                                                         \
    GFXFORGE_SHUFFLE(T, Word, __shfl_up, unsigned)                                                                     \
    GFXFORGE_SHUFFLE(T, Word, __shfl_down, unsigned)
GFXFORGE_BETWEEN_THREADS(ONE, unsigned short)
GFXFORGE_BETWEEN_THREADS(TWO, unsigned)
#undef GFXFORGE_BETWEEN_THREADS
#undef GFXFORGE_SHUFFLE
#endif

#undef GFXFORGE_TERNARY
#undef GFXFORGE_BINARY
#undef GFXFORGE_UNARY
#pragma pop_macro("TWO")
#pragma pop_macro("ONE")
#undef GFXFORGE_JOIN
#undef GFXFORGE_JOINED
#undef GFXFORGE_FUNCTION
#undef GFXFORGE_NAME
#undef GFXFORGE_FORMAT
#undef GFXFORGE_TWO
#undef GFXFORGE_ONE
