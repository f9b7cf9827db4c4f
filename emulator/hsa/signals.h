// Signals: 64-bit values that the host, queues and kernels wait on. Kernels reach them as AMD's amd_signal_t.
#pragma once

#include "status.h"

#include <hsa/amd_hsa_signal.h>

namespace gfxhsa {

class Engine;

inline amd_signal_t &fields(hsa_signal_t signal) { return *reinterpret_cast<amd_signal_t *>(signal.handle); }

// Storing to it rings `engine`.
hsa_signal_t create_doorbell(Engine &engine);

bool meets(hsa_signal_value_t value, int condition, hsa_signal_value_t compared);

// Returns when `ready`, which may depend on any signal, holds or the time is up.
void wait_until(llvm::function_ref<bool()> ready, uint64_t nanoseconds = UINT64_MAX);

// Tells the signal, if there is one, that the work begun at `started` is done.
void complete(hsa_signal_t signal, uint64_t started);

} // namespace gfxhsa
