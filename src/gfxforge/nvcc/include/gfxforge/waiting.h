// Waiting for another thread. The lanes of a wavefront run in step, so one that waits holds up those that do not: if it
// waits for one of them, it waits for ever. A kernel stops, and says so, once such a wait has seen no change for long.
#pragma once
#include "numbers.h"
#include <thread>

#ifdef __HIP__
#include "lanes.h"
#endif

namespace gfxforge {

#ifdef __HIP__
// Some seconds on a card, as each sleep takes 8,000 cycles.
constexpr unsigned most_idle_polls = 1 << 20;

// As in meeting.h, the message is the name of the function that traps.
static __device__ __attribute__((noinline, cold, unused)) void
stop_waiting() __asm__("gfxforge: unsupported: a thread waits for another of its own wavefront");
static __device__ void stop_waiting() { __builtin_trap(); }
#endif

// Returns once `over` holds for what `look` gives, which is an integer.
template <class Look, class Over> GFXFORGE_BOTH inline void wait_until(Look look, Over over) {
#ifdef __HIP_DEVICE_COMPILE__
    // Whatever this wavefront's lanes have to do first, such as to arrive, stays ahead of the loop.
    __builtin_amdgcn_wave_barrier();
    const unsigned width = __builtin_amdgcn_wavefrontsize(),
                   left = threads_in_block() - thread_in_block() / width * width;
    unsigned idle = 0;
    for (auto seen = look(); !over(seen);) {
        idle < 64 ? __builtin_amdgcn_s_sleep(1) : __builtin_amdgcn_s_sleep(127);
        const auto before = seen;
        seen = look();
        const bool holds_up = __builtin_popcountll(__builtin_amdgcn_ballot_w64(true)) < (left < width ? left : width);
        idle = seen == before && holds_up ? idle + 1 : 0;
        if (idle > most_idle_polls)
            stop_waiting();
    }
#else
    while (!over(look()))
        std::this_thread::yield();
#endif
}

} // namespace gfxforge
