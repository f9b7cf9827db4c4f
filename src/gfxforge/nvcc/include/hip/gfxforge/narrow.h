// What <cuda_fp16.h> and <cuda_bf16.h> have alike and HIP lacks. Included once for each, with these defined:
// GFXFORGE_ONE and GFXFORGE_TWO, the types; and GFXFORGE_WIDEN and GFXFORGE_NARROW, which convert to and from float.

GFXFORGE_FALLBACK GFXFORGE_ONE htanh(GFXFORGE_ONE x) { return GFXFORGE_NARROW(tanhf(GFXFORGE_WIDEN(x))); }
GFXFORGE_FALLBACK GFXFORGE_ONE htanh_approx(GFXFORGE_ONE x) { return htanh(x); }
GFXFORGE_FALLBACK GFXFORGE_TWO h2tanh(GFXFORGE_TWO x) { return {htanh(GFXFORGE_ONE(x.x)), htanh(GFXFORGE_ONE(x.y))}; }
GFXFORGE_FALLBACK GFXFORGE_TWO h2tanh_approx(GFXFORGE_TWO x) { return h2tanh(x); }

GFXFORGE_FALLBACK GFXFORGE_ONE __hfma_relu(GFXFORGE_ONE x, GFXFORGE_ONE y, GFXFORGE_ONE z) {
    GFXFORGE_ONE sum = __hfma(x, y, z);
    return GFXFORGE_WIDEN(sum) < 0 ? GFXFORGE_NARROW(0) : sum;
}
GFXFORGE_FALLBACK GFXFORGE_TWO __hfma2_relu(GFXFORGE_TWO x, GFXFORGE_TWO y, GFXFORGE_TWO z) {
    return {__hfma_relu(x.x, y.x, z.x), __hfma_relu(x.y, y.y, z.y)};
}
GFXFORGE_FALLBACK GFXFORGE_TWO __hcmadd(GFXFORGE_TWO x, GFXFORGE_TWO y, GFXFORGE_TWO z) {
    return {__hfma(__hneg(x.y), y.y, __hfma(x.x, y.x, z.x)), __hfma(x.y, y.x, __hfma(x.x, y.y, z.y))};
}

GFXFORGE_FALLBACK GFXFORGE_ONE __hmax_nan(GFXFORGE_ONE x, GFXFORGE_ONE y) {
    return __hisnan(x) ? x : __hisnan(y) ? y : __hmax(x, y);
}
GFXFORGE_FALLBACK GFXFORGE_ONE __hmin_nan(GFXFORGE_ONE x, GFXFORGE_ONE y) {
    return __hisnan(x) ? x : __hisnan(y) ? y : __hmin(x, y);
}

#define GFXFORGE_PAIRWISE(name, one)                                                                                   \
    GFXFORGE_FALLBACK GFXFORGE_TWO name(GFXFORGE_TWO x, GFXFORGE_TWO y) { return {one(x.x, y.x), one(x.y, y.y)}; }
GFXFORGE_PAIRWISE(__hmax2, __hmax)
GFXFORGE_PAIRWISE(__hmin2, __hmin)
GFXFORGE_PAIRWISE(__hmax2_nan, __hmax_nan)
GFXFORGE_PAIRWISE(__hmin2_nan, __hmin_nan)
#undef GFXFORGE_PAIRWISE

#define GFXFORGE_MASK(one)                                                                                             \
    GFXFORGE_FALLBACK unsigned one##2_mask(GFXFORGE_TWO x, GFXFORGE_TWO y) {                                           \
        return (one(x.x, y.x) ? 0xffffu : 0) | (one(x.y, y.y) ? 0xffff0000u : 0);                                      \
    }
#define GFXFORGE_MASKS(one) GFXFORGE_MASK(one) GFXFORGE_MASK(one##u)
GFXFORGE_MASKS(__heq)
GFXFORGE_MASKS(__hne)
GFXFORGE_MASKS(__hge)
GFXFORGE_MASKS(__hgt)
GFXFORGE_MASKS(__hle)
GFXFORGE_MASKS(__hlt)
#undef GFXFORGE_MASKS
#undef GFXFORGE_MASK

GFXFORGE_FALLBACK GFXFORGE_ONE atomicAdd(GFXFORGE_ONE *address, GFXFORGE_ONE value) {
    auto *bits = reinterpret_cast<unsigned short *>(address);
    unsigned short seen = __hip_atomic_load(bits, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT), wanted;
    GFXFORGE_ONE old;
    do {
        __builtin_memcpy(static_cast<void *>(&old), &seen, 2);
        GFXFORGE_ONE sum = __hadd(old, value);
        __builtin_memcpy(&wanted, &sum, 2);
    } while (!__hip_atomic_compare_exchange_weak(bits, &seen, wanted, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                                 __HIP_MEMORY_SCOPE_AGENT));
    return old;
}
// As in CUDA, each half is added atomically, and not the pair.
GFXFORGE_FALLBACK GFXFORGE_TWO atomicAdd(GFXFORGE_TWO *address, GFXFORGE_TWO value) {
    auto *halves = reinterpret_cast<GFXFORGE_ONE *>(address);
    return {atomicAdd(halves, GFXFORGE_ONE(value.x)), atomicAdd(halves + 1, GFXFORGE_ONE(value.y))};
}

#undef GFXFORGE_ONE
#undef GFXFORGE_TWO
#undef GFXFORGE_WIDEN
#undef GFXFORGE_NARROW
