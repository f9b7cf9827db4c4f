// Until end_cuda.h, a header of PyTorch's takes its branches for CUDA, and gets our warp functions.
// Include what it includes first: those headers must agree with libtorch_hip.
#include "../warp.h"

#pragma push_macro("USE_ROCM")
#undef USE_ROCM
#pragma push_macro("warpSize")
#pragma push_macro("__ldg")
#undef warpSize
#undef __ldg
#define warpSize 32
#define __ldg(address) (*(address))
#define __activemask GFXFORGE_OWN(__activemask)
#define __ballot_sync GFXFORGE_OWN(__ballot_sync)
#define __shfl_down_sync GFXFORGE_OWN(__shfl_down_sync)
#define __shfl_sync GFXFORGE_OWN(__shfl_sync)
#define __shfl_up_sync GFXFORGE_OWN(__shfl_up_sync)
#define __shfl_xor_sync GFXFORGE_OWN(__shfl_xor_sync)
#define __syncwarp GFXFORGE_OWN(__syncwarp)
