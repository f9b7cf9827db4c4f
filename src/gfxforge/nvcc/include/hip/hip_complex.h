// HIP's complex numbers, with CUDA's modulus and quotient, which scale their operands so that no square overflows.
#pragma once
#include_next <hip/hip_complex.h>

#ifdef __cplusplus
#include <gfxforge/rounding.h>

namespace gfxforge {

template <class T> GFXFORGE_BOTH inline T modulus(T x, T y) {
    x = rounded::size(x), y = rounded::size(y);
    T large = x > y ? x : y, ratio = (x > y ? y : x) / large;
    return rounded::ordinary(large) ? large * rounded::root(1 + ratio * ratio) : x + y;
}

template <class Complex> GFXFORGE_BOTH inline Complex quotient(Complex a, Complex b) {
    auto scale = 1 / (rounded::size(b.x) + rounded::size(b.y));
    a = {a.x * scale, a.y * scale}, b = {b.x * scale, b.y * scale};
    scale = 1 / (b.x * b.x + b.y * b.y);
    return {(a.x * b.x + a.y * b.y) * scale, (a.y * b.x - a.x * b.y) * scale};
}

// HIP's adds the imaginary part's terms in the other order.
template <class Complex> GFXFORGE_BOTH inline Complex multiply_add(Complex a, Complex b, Complex c) {
    return {a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x};
}

} // namespace gfxforge

GFXFORGE_ANYWHERE float GFXFORGE_OWN(cuCabsf)(float2 z) { return gfxforge::modulus(z.x, z.y); }
GFXFORGE_ANYWHERE double GFXFORGE_OWN(cuCabs)(double2 z) { return gfxforge::modulus(z.x, z.y); }
GFXFORGE_ANYWHERE float2 GFXFORGE_OWN(cuCdivf)(float2 a, float2 b) { return gfxforge::quotient(a, b); }
GFXFORGE_ANYWHERE double2 GFXFORGE_OWN(cuCdiv)(double2 a, double2 b) { return gfxforge::quotient(a, b); }
GFXFORGE_ANYWHERE float2 GFXFORGE_OWN(cuCfmaf)(float2 a, float2 b, float2 c) { return gfxforge::multiply_add(a, b, c); }
GFXFORGE_ANYWHERE double2 GFXFORGE_OWN(cuCfma)(double2 a, double2 b, double2 c) {
    return gfxforge::multiply_add(a, b, c);
}
#endif

#define __gfxforge_cuFloatComplex hipFloatComplex
#define __gfxforge_cuCreal hipCreal
#define __gfxforge_cuCrealf hipCrealf
#define __gfxforge_cuCimag hipCimag
#define __gfxforge_cuCimagf hipCimagf
#define __gfxforge_cuConj hipConj
#define __gfxforge_cuConjf hipConjf
#define __gfxforge_cuCadd hipCadd
#define __gfxforge_cuCaddf hipCaddf
#define __gfxforge_cuCsub hipCsub
#define __gfxforge_cuCsubf hipCsubf
#define __gfxforge_cuCmul hipCmul
#define __gfxforge_cuCmulf hipCmulf
#define __gfxforge_cuComplexFloatToDouble hipComplexFloatToDouble
#define __gfxforge_cuComplexDoubleToFloat hipComplexDoubleToFloat
#define __gfxforge_make_cuComplex make_hipComplex
#define __gfxforge_make_cuFloatComplex make_hipFloatComplex
#define __gfxforge_make_cuDoubleComplex make_hipDoubleComplex
