// Shared virtual memory, which HIP's managed memory is made of: host ranges with attributes.
#pragma once

#include "host_ranges.h"

namespace gfxhsa {

// Drops the attributes within a range that is being unmapped, and with them the card's access.
void forget_shared(Range range);

} // namespace gfxhsa
