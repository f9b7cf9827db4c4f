// PyTorch's lane numbers and masks, for warps of 32.
#pragma once
#include <gfxforge/warp.h>

#define getLaneId hip_getLaneId
#define getLaneMaskGe hip_getLaneMaskGe
#define getLaneMaskGt hip_getLaneMaskGt
#define getLaneMaskLe hip_getLaneMaskLe
#define getLaneMaskLt hip_getLaneMaskLt
#include_next <ATen/hip/AsmUtils.cuh>
#undef getLaneId
#undef getLaneMaskGe
#undef getLaneMaskGt
#undef getLaneMaskLe
#undef getLaneMaskLt

namespace at::cuda {

GFXFORGE_INLINE int getLaneId() { return gfxforge::lane(); }
GFXFORGE_INLINE unsigned getLaneMaskLt() { return gfxforge::lanes_below(); }
GFXFORGE_INLINE unsigned getLaneMaskLe() { return gfxforge::lanes_up_to(); }
GFXFORGE_INLINE unsigned getLaneMaskGt() { return ~gfxforge::lanes_up_to(); }
GFXFORGE_INLINE unsigned getLaneMaskGe() { return ~gfxforge::lanes_below(); }

} // namespace at::cuda
