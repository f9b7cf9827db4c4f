// For code that goes by warpSize alone. Its warp is the wavefront.
#pragma once
#define GFXFORGE_WARP_LANES warpSize
#define GFXFORGE_WARP_ARGUMENT
#define GFXFORGE_WARP_IS_CERTAIN 1
#define GFXFORGE_WARP_IS_HALF 0
#include "warp.h"
