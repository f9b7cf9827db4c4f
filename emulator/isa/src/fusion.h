// Folds the arithmetic of addresses into the accesses that use them.
#pragma once

#include "instructions/families.h"

namespace gfxisa {

// For a block that ends its wave, after which no register is read. Most of a short kernel's work is there, in turning
// 32-bit indices into 64-bit addresses: `base + 4 * i` is up to four instructions. The access gets the base and the
// index instead, as gfx1250's can, and what then computes for nothing is dropped.
// Instructions before `first` are left alone. From there on EXEC must not change, and no register may be indexed.
void fuse_addresses(Code &code, size_t first, int lanes);

} // namespace gfxisa
