// The only work that outlasts the call that queues it: see <gfxisa/collectives.h>. A card runs one at a time, and its
// other work waits for that one.
#pragma once

#include <functional>
#include <future>

namespace gfxhip {

using Collective = std::shared_future<void>;

// `run` may throw HIP's error, which must have been reported as a fault.
void start_collective(int card, std::function<void()> run);
// The card's latest, which is not valid() if it has had none.
Collective collective_on(int card);
bool is_running(const Collective &collective);
bool any_collective_is_running();
void finish(const Collective &collective);
inline void finish_collective_on(int card) { finish(collective_on(card)); }

} // namespace gfxhip
