// For code that never asks for warpSize. Each half of a wavefront is one of its warps, exactly as CUDA defines them.
#pragma once
#define GFXFORGE_WARP_LANES 32
#define GFXFORGE_WARP_ARGUMENT , 32
#define GFXFORGE_WARP_IS_CERTAIN 1
#define GFXFORGE_WARP_IS_HALF 1
#include "warp.h"
