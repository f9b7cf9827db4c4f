// The system as HSA describes it: the host and the emulated cards.
#pragma once

#include "../hip/settings.h"
#include "status.h"

#include <bitset>
#include <gfxisa/sanitizer.h>

namespace gfxhsa {

const gfxhip::Settings &settings();

// A card is known by its place in `settings().agents`.
using gfxisa::sanitizer::most_cards;
using Cards = std::bitset<most_cards>;
inline constexpr int host = -1;

constexpr hsa_agent_t agent_of(int card) { return {uint64_t(card + 2)}; }
inline constexpr hsa_agent_t cpu = agent_of(host);
inline constexpr uint32_t smallest_queue = 64, largest_queue = 1 << 17;

int card_count();
// `host` for the CPU. Throws for a handle that is no agent's.
int card_of(hsa_agent_t agent);
inline bool is_gpu(hsa_agent_t agent) { return card_of(agent) != host; }
// The number by which HIP's programs know it.
int ordinal_of(int card);

// Nanoseconds, on the clock of every timestamp.
uint64_t now();

// A forked child has none of the threads, and on a card none of the queues.
bool in_forked_child();

} // namespace gfxhsa
