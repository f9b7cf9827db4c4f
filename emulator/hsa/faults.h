// What becomes of a fault. It is printed, and fails the process when it exits. One on the device also reaches the
// program as it does on a card, where it is for good: nothing runs on any card again.
#pragma once

#include <gfxisa/fault.h>
#include <hsa/hsa.h>

#include <functional>

namespace gfxhsa {

void report(const gfxisa::Fault &fault);

// A bad access goes to the system's event handlers. Anything else goes to `tell_queue`, if there is one.
void stop_device(int card, const gfxisa::Fault &fault, const std::function<void(hsa_status_t)> &tell_queue = {});
bool device_stopped();

} // namespace gfxhsa
