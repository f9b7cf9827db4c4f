// The system as HSA describes it: the host and one emulated card.
#pragma once

#include "../hip/settings.h"
#include "status.h"

namespace gfxhsa {

const gfxhip::Settings &settings();

inline constexpr hsa_agent_t cpu{1}, gpu{2};
inline constexpr uint32_t smallest_queue = 64, largest_queue = 1 << 17;

// Throws for a handle that is neither agent's.
bool is_gpu(hsa_agent_t agent);

// Nanoseconds, on the clock of every timestamp.
uint64_t now();

// A forked child has none of the threads, and on a card none of the queues.
bool in_forked_child();

} // namespace gfxhsa
