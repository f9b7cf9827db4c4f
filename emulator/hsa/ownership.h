// Which card each piece of device memory is on, and which others have been given access to it.
#pragma once

#include "agents.h"

namespace gfxhsa {

// `base` is where one of the machine's allocations starts. One that is never placed is the host's, which all can reach.
void place(uintptr_t base, int card);
void forget_place(uintptr_t base);
Cards cards_reaching(uintptr_t base);

// Why a kernel on `card` may not touch an allocation. Empty if it may.
std::string why_out_of_reach(int card, const gfxisa::Allocation &allocation);

} // namespace gfxhsa
