// MIGraphX is linked to hipBLASLt, and does not load without these names.
// lacking.h lists those that it imports.
#include <stdio.h>

enum { not_supported = 7 };

static int refuse(void) {
  fputs("gfxforge emulator: unsupported: there is no hipBLASLt. Leave "
        "MIGRAPHX_SET_GEMM_PROVIDER at rocblas.\n",
        stderr);
  return not_supported;
}

#define LACKS(function) int function(void) __attribute__((alias("refuse")));
#include "lacking.h"
