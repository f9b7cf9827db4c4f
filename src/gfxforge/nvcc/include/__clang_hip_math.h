// clang's mathematical functions for HIP, with CUDA's in place of those that differ. clang includes this first of all.
// Renaming them in the project would not do, as `std::` has most of these names too.
#pragma once
// Its own includes must not see the macros.
#include <limits.h>
#include <stdint.h>

#define min __hip_min
#define max __hip_max
#define llrint __hip_llrint
#define llrintf __hip_llrintf
#define lrint __hip_lrint
#define lrintf __hip_lrintf
#define llround __hip_llround
#define llroundf __hip_llroundf
#define lround __hip_lround
#define lroundf __hip_lroundf
#define jn __hip_jn
#define jnf __hip_jnf
#define yn __hip_yn
#define ynf __hip_ynf
#define norm __hip_norm
#define normf __hip_normf
#define rnorm __hip_rnorm
#define rnormf __hip_rnormf
#define sinpi __hip_sinpi
#define sinpif __hip_sinpif
#define cospi __hip_cospi
#define cospif __hip_cospif
#define sincospi __hip_sincospi
#define sincospif __hip_sincospif
#define expm1 __hip_expm1
#define expm1f __hip_expm1f
#define log1p __hip_log1p
#define log1pf __hip_log1pf
#define normcdfinv __hip_normcdfinv
#define normcdfinvf __hip_normcdfinvf
#define cyl_bessel_i1 __hip_cyl_bessel_i1
#define cyl_bessel_i1f __hip_cyl_bessel_i1f
#define ilogb __hip_ilogb
#define ilogbf __hip_ilogbf
#include_next <__clang_hip_math.h>
#undef min
#undef max
#undef llrint
#undef llrintf
#undef lrint
#undef lrintf
#undef llround
#undef llroundf
#undef lround
#undef lroundf
#undef jn
#undef jnf
#undef yn
#undef ynf
#undef norm
#undef normf
#undef rnorm
#undef rnormf
#undef sinpi
#undef sinpif
#undef cospi
#undef cospif
#undef sincospi
#undef sincospif
#undef expm1
#undef expm1f
#undef log1p
#undef log1pf
#undef normcdfinv
#undef normcdfinvf
#undef cyl_bessel_i1
#undef cyl_bessel_i1f
#undef ilogb
#undef ilogbf

#include <gfxforge/math_functions.h>
