// What inline PTX is rewritten to call. `nvcc/ptx/table.py` says which instruction calls what.
#pragma once
#include "ptx/barriers.h"
#include "ptx/floats.h"
#include "ptx/integers.h"
#include "ptx/matrices.h"
#include "ptx/memory.h"
#include "ptx/threads.h"

#ifdef __HIP_DEVICE_COMPILE__
#define GFXFORGE_PTX_REGISTER(constraint) "v"
#else
#define GFXFORGE_PTX_REGISTER(constraint) constraint
#endif
