// CUDA's integer intrinsics. Part of intrinsics.h.
#pragma once
#include "numbers.h"

// HIP's have results of the other signedness, or overloads that make a call with a `long` ambiguous.
GFXFORGE_ON_DEVICE int GFXFORGE_OWN(__popc)(unsigned x) { return __builtin_popcount(x); }
GFXFORGE_ON_DEVICE int GFXFORGE_OWN(__popcll)(unsigned long long x) { return __builtin_popcountll(x); }
GFXFORGE_ON_DEVICE int GFXFORGE_OWN(__ffs)(int x) { return __builtin_ffs(x); }
GFXFORGE_ON_DEVICE int GFXFORGE_OWN(__ffsll)(long long x) { return __builtin_ffsll(x); }
GFXFORGE_ON_DEVICE unsigned GFXFORGE_OWN(__umul24)(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }

// HIP's overflow, which is undefined.
GFXFORGE_ON_DEVICE int GFXFORGE_OWN(__mul24)(int x, int y) {
    return unsigned(int(unsigned(x) << 8) >> 8) * unsigned(int(unsigned(y) << 8) >> 8);
}
GFXFORGE_ON_DEVICE unsigned GFXFORGE_OWN(__sad)(int x, int y, unsigned z) {
    return (x > y ? unsigned(x) - y : unsigned(y) - x) + z;
}

// The place of the set bit that is number `offset` from `base`, counting down if it is negative.
GFXFORGE_ON_DEVICE unsigned GFXFORGE_OWN(__fns)(unsigned mask, unsigned base, int offset) {
    if (offset == 0)
        return base < 32 && mask >> base & 1 ? base : ~0u;
    // As on an H100.
    if (offset == -0x7fffffff - 1)
        return 0;
    for (int step = offset > 0 ? 1 : -1; base < 32; base += step)
        if (mask >> base & 1 && (offset -= step) == 0)
            return base;
    return ~0u;
}

GFXFORGE_ANYWHERE unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
GFXFORGE_ANYWHERE unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
GFXFORGE_ANYWHERE unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }

#define GFXFORGE_DOT(Sum, Halves, Bytes)                                                                               \
    GFXFORGE_ON_DEVICE Sum __dp4a(Bytes x, Bytes y, Sum z) {                                                           \
        return unsigned(z) + x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;                                            \
    }                                                                                                                  \
    GFXFORGE_ON_DEVICE Sum __dp2a_lo(Halves x, Bytes y, Sum z) { return unsigned(z) + x.x * y.x + x.y * y.y; }         \
    GFXFORGE_ON_DEVICE Sum __dp2a_hi(Halves x, Bytes y, Sum z) { return unsigned(z) + x.x * y.z + x.y * y.w; }         \
    GFXFORGE_DOT_OF_WORDS(__dp4a, Sum, Bytes, Bytes)                                                                   \
    GFXFORGE_DOT_OF_WORDS(__dp2a_lo, Sum, Halves, Bytes)                                                               \
    GFXFORGE_DOT_OF_WORDS(__dp2a_hi, Sum, Halves, Bytes)
#define GFXFORGE_DOT_OF_WORDS(name, Sum, X, Y)                                                                         \
    GFXFORGE_ON_DEVICE Sum name(Sum x, Sum y, Sum z) { return name(gfxforge::as<X>(x), gfxforge::as<Y>(y), z); }
GFXFORGE_DOT(int, short2, char4)
GFXFORGE_DOT(unsigned, ushort2, uchar4)
#undef GFXFORGE_DOT_OF_WORDS
#undef GFXFORGE_DOT
