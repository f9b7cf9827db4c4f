#pragma once
#include "../cooperative_groups.h"
#ifdef __HIP__
#include "../gfxforge/groups/collectives.h"
#endif
