// CUDA's cooperative groups, for warps of 32 lanes.
#pragma once
#ifdef __HIP__
#include "gfxforge/groups/partitions.h"
#else
namespace cooperative_groups {}
#endif
