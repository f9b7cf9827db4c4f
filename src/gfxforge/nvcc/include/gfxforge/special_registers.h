// PTX's special registers as clang's built-in functions, which projects call under `#if __clang__`.
#pragma once
#include "lanes.h"

#define GFXFORGE_REGISTER(name, value)                                                                                 \
    GFXFORGE_INLINE int __nvvm_read_ptx_sreg_##name() { return value; }
#define GFXFORGE_REGISTERS(name, vector)                                                                               \
    GFXFORGE_REGISTER(name##_x, vector.x) GFXFORGE_REGISTER(name##_y, vector.y) GFXFORGE_REGISTER(name##_z, vector.z)
GFXFORGE_REGISTERS(tid, threadIdx)
GFXFORGE_REGISTERS(ntid, blockDim)
GFXFORGE_REGISTERS(ctaid, blockIdx)
GFXFORGE_REGISTERS(nctaid, gridDim)
GFXFORGE_REGISTER(warpsize, 32)
GFXFORGE_REGISTER(warpid, gfxforge::warp_in_block())
GFXFORGE_REGISTER(laneid, gfxforge::lane())
GFXFORGE_REGISTER(lanemask_eq, 1u << gfxforge::lane())
GFXFORGE_REGISTER(lanemask_lt, gfxforge::lanes_below())
GFXFORGE_REGISTER(lanemask_le, gfxforge::lanes_up_to())
GFXFORGE_REGISTER(lanemask_ge, ~gfxforge::lanes_below())
GFXFORGE_REGISTER(lanemask_gt, ~gfxforge::lanes_up_to())
#undef GFXFORGE_REGISTERS
#undef GFXFORGE_REGISTER
