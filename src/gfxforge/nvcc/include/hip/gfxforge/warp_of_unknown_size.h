// For code that has both warpSize and 32. Only what gives the same result for either size compiles.
#pragma once
#define GFXFORGE_WARP_LANES warpSize
#define GFXFORGE_WARP_ARGUMENT
#define GFXFORGE_WARP_IS_CERTAIN 0
#define GFXFORGE_WARP_IS_HALF 0
#include "warp.h"
