#include "faults.h"

#include "agents.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <gfxisa/recording.h>
#include <mutex>
#include <unistd.h>

namespace gfxhsa {
namespace {

using gfxisa::FaultKind;

struct Reported {
    std::string message;
    pid_t process;
};

struct EventHandlers {
    std::mutex mutex;
    std::vector<std::pair<hsa_amd_system_event_callback_t, void *>> all;
};

std::atomic<const Reported *> first_reported;
std::atomic<bool> stopped;

void fail_exit(int status, void *) {
    const Reported *first = first_reported;
    if (status != 0 || !first || first->process != getpid() || settings().fault_status == 0)
        return;
    std::fprintf(stderr, "gfxforge emulator: exiting with status %d because of a fault: %s\n", settings().fault_status,
                 first->message.c_str());
    std::fflush(nullptr);
    _exit(settings().fault_status);
}

// Registered on loading, so that it runs after the exit handlers of everything that uses this library.
[[gnu::constructor]] void watch_exit() { on_exit(fail_exit, nullptr); }

int queue_status(FaultKind kind) {
    switch (kind) {
    case FaultKind::BadLaunch:
        return HSA_STATUS_ERROR_INVALID_PACKET_FORMAT;
    case FaultKind::Unsupported:
        return HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION;
    default:
        return HSA_STATUS_ERROR_EXCEPTION;
    }
}

bool handle_memory_fault(int card) {
    hsa_amd_event_t event{HSA_AMD_GPU_MEMORY_FAULT_EVENT};
    event.memory_fault = {agent_of(card), 0, HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT | HSA_AMD_MEMORY_FAULT_IMPRECISE};
    std::lock_guard lock(lasting<EventHandlers>().mutex);
    bool handled = false;
    for (auto [handler, data] : lasting<EventHandlers>().all)
        handled |= handler(&event, data) == HSA_STATUS_SUCCESS;
    return handled;
}

} // namespace

void report(const gfxisa::Fault &fault) {
    gfxisa::record_fault(fault);
    std::fprintf(stderr, "gfxforge emulator: %s: %s\n", gfxisa::name_of(fault.kind), fault.what());
    const Reported *before = first_reported;
    if (!before || before->process != getpid())
        first_reported = new Reported{fault.what(), getpid()};
}

void stop_device(int card, const gfxisa::Fault &fault, const std::function<void(hsa_status_t)> &tell_queue) {
    report(fault);
    stopped = true;
    if (fault.kind != FaultKind::BadAccess && tell_queue)
        tell_queue(static_cast<hsa_status_t>(queue_status(fault.kind)));
    else if (!handle_memory_fault(card))
        std::abort(); // as AMD's HSA runtime does with a fault that nobody takes
}

bool device_stopped() { return stopped; }

} // namespace gfxhsa

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t handler, void *data) {
    using namespace gfxhsa;
    return api([&] {
        require(handler);
        std::lock_guard lock(lasting<EventHandlers>().mutex);
        lasting<EventHandlers>().all.emplace_back(handler, data);
    });
}
