#include "signals.h"

#include "agents.h"
#include "engine.h"
#include "faults.h"
#include "memory.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <thread>
#include <unistd.h>

namespace gfxhsa {
namespace {

// Kernels, and hosts that have a signal's address, change it and wake nobody.
constexpr uint64_t poll_nanoseconds = 1'000'000;
// At exit, for a handler that never returns or is itself what exits.
constexpr uint64_t patience_nanoseconds = 5'000'000'000;

struct Waiters {
    std::mutex mutex;
    std::condition_variable changed;
};

std::atomic_ref<int64_t> value_of(hsa_signal_t signal) {
    return std::atomic_ref(const_cast<int64_t &>(fields(signal).value));
}

void wake_waiters() {
    Waiters &waiters = lasting<Waiters>();
    std::lock_guard lock(waiters.mutex);
    waiters.changed.notify_all();
}

void announce(hsa_signal_t signal) {
    if (fields(signal).kind == AMD_SIGNAL_KIND_DOORBELL)
        reinterpret_cast<Engine *>(fields(signal).reserved2)->ring();
    else
        wake_waiters();
}

// Signals come from slabs that kernels may touch. One stays taken while a handler watches it.
class Signals {
public:
    hsa_signal_t create(hsa_signal_value_t value) {
        std::lock_guard lock(mutex);
        if (unused.empty()) {
            auto *slab = static_cast<amd_signal_t *>(machine_memory().allocate(slab_size * sizeof(amd_signal_t)));
            require(slab, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
            for (size_t index = 0; index < slab_size; ++index)
                unused.push_back({reinterpret_cast<uint64_t>(slab + index)});
        }
        hsa_signal_t signal = unused.front();
        unused.pop_front();
        fields(signal) = {AMD_SIGNAL_KIND_USER, {value}};
        holders[signal.handle] = 1;
        return signal;
    }

    void hold(hsa_signal_t signal, int change) {
        std::lock_guard lock(mutex);
        auto found = holders.find(signal.handle);
        require(found != holders.end(), HSA_STATUS_ERROR_INVALID_SIGNAL);
        if ((found->second += change) == 0) {
            holders.erase(found);
            unused.push_back(signal);
        }
    }

private:
    static constexpr size_t slab_size = 1024;
    std::mutex mutex;
    std::deque<hsa_signal_t> unused;
    std::map<uint64_t, int> holders;
};

// One thread calls every handler, oldest first.
class Handlers {
public:
    struct Handler {
        hsa_signal_t signal;
        hsa_signal_condition_t condition;
        hsa_signal_value_t compared;
        hsa_amd_signal_handler call;
        void *data;
    };

    Handlers() {
        std::thread(&Handlers::serve, this).detach();
        std::atexit([] { lasting<Handlers>().catch_up(); });
    }

    void add(const Handler &handler) {
        lasting<Signals>().hold(handler.signal, 1);
        {
            std::lock_guard lock(mutex);
            waiting.push_back(handler);
        }
        added.notify_one();
        wake_waiters();
    }

private:
    [[noreturn]] void serve() {
        for (;;) {
            {
                std::unique_lock lock(mutex);
                added.wait(lock, [&] { return !waiting.empty(); });
            }
            Handler due;
            hsa_signal_value_t value;
            wait_until([&] { return take_due(due, value); });
            if (due.call(value, due.data))
                add(due);
            lasting<Signals>().hold(due.signal, -1);
            calling = false;
        }
    }

    // HIP frees what its handlers use without waiting for them. A card's have long run by then, as its work takes time.
    void catch_up() {
        auto is_due = [](const Handler &one) { return meets(value_of(one.signal), one.condition, one.compared); };
        auto is_idle = [&] {
            std::lock_guard lock(mutex);
            return !calling && (device_stopped() || std::ranges::none_of(waiting, is_due));
        };
        if (getpid() == process) // a forked child has no thread to wait for
            wait_until(is_idle, patience_nanoseconds);
    }

    bool take_due(Handler &due, hsa_signal_value_t &value) {
        // As on a card. HIP counts on it: after a fault it exits without waiting for its handlers.
        if (device_stopped())
            return false;
        std::lock_guard lock(mutex);
        for (auto handler = waiting.begin(); handler != waiting.end(); ++handler)
            if (meets(value = value_of(handler->signal), handler->condition, handler->compared)) {
                due = *handler;
                waiting.erase(handler);
                calling = true;
                return true;
            }
        return false;
    }

    std::mutex mutex;
    std::condition_variable added;
    std::list<Handler> waiting;
    std::atomic<bool> calling = false;
    const pid_t process = getpid();
};

hsa_signal_value_t wait_for(hsa_signal_t signal, int condition, hsa_signal_value_t compared, uint64_t nanoseconds) {
    hsa_signal_value_t value;
    wait_until([&] { return meets(value = value_of(signal), condition, compared); }, nanoseconds);
    return value;
}

} // namespace

hsa_signal_t create_doorbell(Engine &engine) {
    hsa_signal_t signal = lasting<Signals>().create(0);
    fields(signal).kind = AMD_SIGNAL_KIND_DOORBELL;
    fields(signal).reserved2 = reinterpret_cast<uint64_t>(&engine);
    return signal;
}

bool meets(hsa_signal_value_t value, int condition, hsa_signal_value_t compared) {
    switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ:
        return value == compared;
    case HSA_SIGNAL_CONDITION_NE:
        return value != compared;
    case HSA_SIGNAL_CONDITION_LT:
        return value < compared;
    default:
        return value >= compared;
    }
}

void wait_until(llvm::function_ref<bool()> ready, uint64_t nanoseconds) {
    Waiters &waiters = lasting<Waiters>();
    std::unique_lock lock(waiters.mutex);
    for (uint64_t began = now(), waited = 0; !ready() && waited < nanoseconds; waited = now() - began)
        waiters.changed.wait_for(lock, std::chrono::nanoseconds(std::min(poll_nanoseconds, nanoseconds - waited)));
}

void complete(hsa_signal_t signal, uint64_t started) {
    if (!signal.handle)
        return;
    fields(signal).start_ts = started;
    fields(signal).end_ts = now();
    hsa_signal_subtract_screlease(signal, 1);
}

} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t *, hsa_signal_t *signal) {
    return api([&] { out(signal) = lasting<Signals>().create(value); });
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t *, uint64_t attributes,
                                   hsa_signal_t *signal) {
    return api([&] {
        if (attributes & HSA_AMD_SIGNAL_IPC)
            lack("hsa_amd_signal_create for another process");
        out(signal) = lasting<Signals>().create(value);
    });
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
    return api([&] { lasting<Signals>().hold(signal, -1); });
}

hsa_status_t hsa_amd_signal_value_pointer(hsa_signal_t signal, volatile hsa_signal_value_t **value) {
    return api([&] {
        lasting<Signals>().hold(signal, 0);
        out(value) = &fields(signal).value;
    });
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                          hsa_signal_value_t compared, hsa_amd_signal_handler handler, void *data) {
    return api([&] {
        require(handler);
        lasting<Handlers>().add({signal, condition, compared, handler, data});
    });
}

// Every signal is given the times of the work that completes it, so there is nothing to switch on.
hsa_status_t hsa_amd_profiling_async_copy_enable(bool) { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t *time) {
    return api([&] {
        lasting<Signals>().hold(signal, 0);
        out(time) = {fields(signal).start_ts, fields(signal).end_ts};
    });
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time) {
    return api([&] {
        lasting<Signals>().hold(signal, 0);
        out(time) = {fields(signal).start_ts, fields(signal).end_ts};
    });
}

// Each operation has a name for each memory order. All are sequentially consistent here.
using Value = hsa_signal_value_t;

#define READS(order)                                                                                                   \
    Value hsa_signal_load_##order(hsa_signal_t signal) { return value_of(signal); }                                    \
    Value hsa_signal_wait_##order(hsa_signal_t signal, hsa_signal_condition_t condition, Value compared,               \
                                  uint64_t timeout, hsa_wait_state_t) {                                                \
        return wait_for(signal, condition, compared, timeout);                                                         \
    }
#define STORE(order)                                                                                                   \
    void hsa_signal_store_##order(hsa_signal_t signal, Value value) { value_of(signal) = value, announce(signal); }
#define STORES(order)                                                                                                  \
    STORE(order)                                                                                                       \
    void hsa_signal_silent_store_##order(hsa_signal_t signal, Value value) { value_of(signal) = value; }
#define UPDATE(name, change)                                                                                           \
    void hsa_signal_##name(hsa_signal_t signal, Value value) { value_of(signal) change value, announce(signal); }
#define UPDATES(order)                                                                                                 \
    UPDATE(add_##order, +=)                                                                                            \
    UPDATE(subtract_##order, -=)                                                                                       \
    UPDATE(and_##order, &=)                                                                                            \
    UPDATE(or_##order, |=)                                                                                             \
    UPDATE(xor_##order, ^=)                                                                                            \
    Value hsa_signal_exchange_##order(hsa_signal_t signal, Value value) {                                              \
        return value = value_of(signal).exchange(value), announce(signal), value;                                      \
    }                                                                                                                  \
    Value hsa_signal_cas_##order(hsa_signal_t signal, Value expected, Value value) {                                   \
        return value_of(signal).compare_exchange_strong(expected, value), announce(signal), expected;                  \
    }

READS(relaxed)
READS(scacquire)
STORES(relaxed)
STORES(screlease)
UPDATES(relaxed)
UPDATES(scacquire)
UPDATES(screlease)
UPDATES(scacq_screl)
// HSA 1.0's names.
READS(acquire)
STORE(release)
UPDATES(acquire)
UPDATES(release)
UPDATES(acq_rel)

#undef READS
#undef STORE
#undef STORES
#undef UPDATE
#undef UPDATES
