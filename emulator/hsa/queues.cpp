// Queues of AQL packets: launches and barriers.
#include "agents.h"
#include "engine.h"
#include "executables.h"
#include "faults.h"
#include "host_ranges.h"
#include "memory.h"
#include "ownership.h"
#include "signals.h"

#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <gfxisa/collectives.h>

namespace gfxhsa {
namespace {

using gfxisa::Fault;
using gfxisa::FaultKind;

union alignas(64) Packet {
    hsa_kernel_dispatch_packet_t launch;
    hsa_barrier_and_packet_t barrier; // the same layout as hsa_barrier_or_packet_t
    hsa_amd_barrier_value_packet_t value_barrier;

    std::atomic_ref<uint16_t> header() { return std::atomic_ref(barrier.header); }
    int type() { return header() & 0xff; }
    bool is_value_barrier() {
        return type() == HSA_PACKET_TYPE_VENDOR_SPECIFIC &&
               value_barrier.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
    }
};
static_assert(sizeof(Packet) == 64);

bool dependencies_met(Packet &packet) {
    auto done = [](hsa_signal_t signal) { return signal.handle && hsa_signal_load_scacquire(signal) == 0; };
    if (packet.type() == HSA_PACKET_TYPE_BARRIER_AND)
        return std::ranges::all_of(packet.barrier.dep_signal,
                                   [&](hsa_signal_t signal) { return !signal.handle || done(signal); });
    if (packet.type() == HSA_PACKET_TYPE_BARRIER_OR)
        return std::ranges::any_of(packet.barrier.dep_signal, done);
    const hsa_amd_barrier_value_packet_t &barrier = packet.value_barrier;
    return !packet.is_value_barrier() || !barrier.signal.handle ||
           meets(hsa_signal_load_scacquire(barrier.signal) & barrier.mask, barrier.cond, barrier.value);
}

// hipStreamWaitValue is a kernel of HIP's own, which spins until the host or another stream writes.
bool waits_for_others(const gfxisa::Kernel &kernel) {
    return gfxisa::is_collective(kernel) || kernel.name == "__amd_rocclr_streamOpsWait" ||
           kernel.name == "__amd_rocclr_batchMemOp";
}

std::string cannot_launch(const gfxisa::Kernel &kernel) {
    return "cannot launch " + llvm::demangle(kernel.name) + ": ";
}

[[noreturn]] void refuse_launch(const gfxisa::Kernel &kernel, const std::string &why) {
    throw Fault(FaultKind::BadLaunch, cannot_launch(kernel) + why);
}

// A packet that a card's command processor turns down. That halts its queue, and no other.
struct Malformed {
    hsa_status_t status;
    std::string why;
};

void check_form(Packet &packet) {
    int type = packet.type();
    if (type == HSA_PACKET_TYPE_AGENT_DISPATCH || type > HSA_PACKET_TYPE_BARRIER_OR)
        throw Malformed{HSA_STATUS_ERROR_INVALID_PACKET_FORMAT,
                        "a card takes no packet of type " + std::to_string(type)};
    if (type != HSA_PACKET_TYPE_KERNEL_DISPATCH)
        return;
    if (packet.launch.setup % (1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_WIDTH_DIMENSIONS) == 0)
        throw Malformed{HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, "a packet's grid must have 1 to 3 dimensions"};
    if (!packet.launch.kernel_object)
        throw Malformed{HSA_STATUS_ERROR_INVALID_CODE_OBJECT, "a packet names no kernel"};
}

gfxisa::Launch launch_of(const gfxisa::Kernel &kernel, const hsa_kernel_dispatch_packet_t &packet) {
    gfxisa::Launch launch;
    launch.workgroup = {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z};
    if (std::ranges::count(launch.workgroup, 0u))
        refuse_launch(kernel, "its workgroup is empty");
    launch.set_grid_in_lanes({packet.grid_size_x, packet.grid_size_y, packet.grid_size_z});
    if (packet.group_segment_size < kernel.lds_bytes || packet.private_segment_size < kernel.scratch_bytes)
        refuse_launch(kernel, "its packet gives it less LDS or scratch than it declares");
    if (size_t most = settings().card->lds_bytes; packet.group_segment_size > most)
        throw Malformed{HSA_STATUS_ERROR_INVALID_ALLOCATION,
                        cannot_launch(kernel) + std::to_string(packet.group_segment_size) +
                            " bytes of LDS are over the limit of " + std::to_string(most)};
    launch.dynamic_lds_bytes = packet.group_segment_size - kernel.lds_bytes;
    auto *arguments = static_cast<const std::byte *>(packet.kernarg_address);
    if (std::optional<gfxisa::Allocation> holder = machine_memory().find(arguments)) {
        size_t left = holder->base + holder->size - reinterpret_cast<uintptr_t>(arguments);
        launch.arguments = {arguments, std::min<size_t>(left, kernel.argument_bytes)};
    }
    return launch;
}

void run_kernel(int card, const hsa_kernel_dispatch_packet_t &packet) {
    std::shared_ptr<const gfxisa::Kernel> kernel = kernel_at(packet.kernel_object);
    if (!kernel)
        throw Fault(FaultKind::BadLaunch, "a packet names a kernel that is not loaded");
    if (in_forked_child())
        refuse_launch(*kernel, "this is a forked child of the process that opened the device");
    gfxisa::Launch launch = launch_of(*kernel, packet);
    gfxisa::Options options = settings().machine;
    options.stack_bytes = packet.private_segment_size - kernel->scratch_bytes;
    if (card_count() > 1)
        options.forbids = std::bind_front(why_out_of_reach, card);
    std::shared_lock steady(host_ranges().steady, std::defer_lock);
    if (!waits_for_others(*kernel))
        steady.lock();
    try {
        gfxisa::launch(*kernel, launch, options);
    } catch (const std::bad_alloc &) {
        refuse_launch(*kernel, "the host has no memory left for its waves");
    }
}

class Queue : public Engine {
public:
    using Callback = void (*)(hsa_status_t, hsa_queue_t *, void *);

    // The program is given the address of `visible.hsa_queue`.
    struct Shared {
        amd_queue_t visible;
        Queue *owner;
    } shared{{}, this};

    Queue(int card, uint32_t size, hsa_queue_type32_t type, Callback callback, void *data) : card(card), packets(size) {
        static std::atomic<uint64_t> next_id;
        for (Packet &packet : packets)
            packet.header() = HSA_PACKET_TYPE_INVALID;
        shared.visible.hsa_queue = {
            type, HSA_QUEUE_FEATURE_KERNEL_DISPATCH, packets.data(), create_doorbell(*this), size, 0, next_id++};
        if (callback)
            tell_program = [=, this](hsa_status_t status) { callback(status, &shared.visible.hsa_queue, data); };
    }

    ~Queue() override {
        closing = true;
        join();
        hsa_signal_destroy(shared.visible.hsa_queue.doorbell_signal);
    }

    static Queue &of(const hsa_queue_t *queue) { return *reinterpret_cast<const Shared *>(queue)->owner; }

    std::atomic_ref<uint64_t> read_index() { return index(shared.visible.read_dispatch_id); }
    std::atomic_ref<uint64_t> write_index() { return index(shared.visible.write_dispatch_id); }

private:
    static std::atomic_ref<uint64_t> index(volatile uint64_t &field) {
        return std::atomic_ref(const_cast<uint64_t &>(field));
    }

    Packet &next() { return packets[read_index() % packets.size()]; }
    bool may_go_on() { return closing || device_stopped() || dependencies_met(next()); }

    bool has_work() override {
        return !closing && !halted && read_index() < write_index() && next().type() != HSA_PACKET_TYPE_INVALID;
    }

    bool would_wait() override {
        if (next().type() != HSA_PACKET_TYPE_KERNEL_DISPATCH)
            return !may_go_on();
        std::shared_ptr<const gfxisa::Kernel> kernel = kernel_at(next().launch.kernel_object);
        return kernel && waits_for_others(*kernel);
    }

    // After a fault, packets complete without running, so that nothing waits for ever.
    void run_next() override {
        Packet &packet = next();
        uint64_t started = now();
        wait_until([&] { return may_go_on(); });
        if (closing)
            return;
        try {
            if (!device_stopped())
                run(packet);
        } catch (const Fault &fault) {
            stop_device(card, fault, tell_program);
        } catch (const Malformed &malformed) {
            return halt(malformed);
        }
        hsa_signal_t completion = packet.barrier.completion_signal; // in the same place in every packet
        packet.header() = HSA_PACKET_TYPE_INVALID;
        ++read_index();
        complete(completion, started);
    }

    void halt(const Malformed &malformed) {
        halted = true;
        report(Fault(FaultKind::BadLaunch, malformed.why));
        if (!tell_program)
            std::abort(); // as AMD's HSA runtime does
        tell_program(malformed.status);
    }

    void run(Packet &packet) const {
        check_form(packet);
        int type = packet.type();
        if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH)
            run_kernel(card, packet.launch);
        else if (type != HSA_PACKET_TYPE_BARRIER_AND && type != HSA_PACKET_TYPE_BARRIER_OR &&
                 !packet.is_value_barrier())
            throw Fault(FaultKind::Unsupported, "an AQL packet of type " + std::to_string(type) + " is not emulated");
    }

    const int card;
    std::vector<Packet> packets;
    std::function<void(hsa_status_t)> tell_program;
    std::atomic<bool> closing = false, halted = false;
};

} // namespace
} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, Queue::Callback callback,
                              void *data, uint32_t, uint32_t, hsa_queue_t **queue) {
    return api([&] {
        require(is_gpu(agent), HSA_STATUS_ERROR_INVALID_QUEUE_CREATION);
        require(queue && std::has_single_bit(size) && size <= largest_queue && type <= HSA_QUEUE_TYPE_COOPERATIVE);
        *queue = &(new Queue(card_of(agent), std::max(size, smallest_queue), type, callback, data))
                      ->shared.visible.hsa_queue;
    });
}

hsa_status_t hsa_queue_destroy(hsa_queue_t *queue) {
    return api([&] { delete &Queue::of(&out(queue)); });
}

// No queue waits for its turn, so a priority changes nothing.
hsa_status_t hsa_amd_queue_set_priority(hsa_queue_t *queue, hsa_amd_queue_priority_t priority) {
    return api([&] { require(queue && priority <= HSA_AMD_QUEUE_PRIORITY_HIGH); });
}

// Every packet is timed.
hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t *queue, int) {
    return api([&] { require(queue); });
}

#define LOADS(order)                                                                                                   \
    uint64_t hsa_queue_load_read_index_##order(const hsa_queue_t *queue) { return Queue::of(queue).read_index(); }     \
    uint64_t hsa_queue_load_write_index_##order(const hsa_queue_t *queue) { return Queue::of(queue).write_index(); }
#define STORE(order)                                                                                                   \
    void hsa_queue_store_write_index_##order(const hsa_queue_t *queue, uint64_t value) {                               \
        Queue::of(queue).write_index() = value;                                                                        \
    }
#define UPDATES(order)                                                                                                 \
    uint64_t hsa_queue_add_write_index_##order(const hsa_queue_t *queue, uint64_t value) {                             \
        return Queue::of(queue).write_index().fetch_add(value);                                                        \
    }                                                                                                                  \
    uint64_t hsa_queue_cas_write_index_##order(const hsa_queue_t *queue, uint64_t expected, uint64_t value) {          \
        return Queue::of(queue).write_index().compare_exchange_strong(expected, value), expected;                      \
    }

LOADS(relaxed)
LOADS(scacquire)
STORE(relaxed)
STORE(screlease)
UPDATES(relaxed)
UPDATES(scacquire)
UPDATES(screlease)
UPDATES(scacq_screl)
// HSA 1.0's names.
LOADS(acquire)
STORE(release)
UPDATES(acquire)
UPDATES(release)
UPDATES(acq_rel)

#undef LOADS
#undef STORE
#undef UPDATES
