// CUDA's device functions that need no #include, but for those of warps: the ones that HIP lacks or has otherwise.
#pragma once
#include <hip/hip_runtime.h>

#include "float_intrinsics.h"
#include "integer_intrinsics.h"
#include "memory_intrinsics.h"
#include "simd_intrinsics.h"

GFXFORGE_ON_DEVICE void __trap() { __builtin_trap(); }
GFXFORGE_ON_DEVICE void __brkpt() { __builtin_debugtrap(); }
GFXFORGE_ON_DEVICE void __prof_trigger(int) {}
// It may sleep for any time from none to twice that asked.
GFXFORGE_ON_DEVICE void __nanosleep(unsigned) { __builtin_amdgcn_s_sleep(1); }
