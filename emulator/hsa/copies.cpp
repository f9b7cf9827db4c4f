// Each card's copy engines.
#include "agents.h"
#include "engine.h"
#include "faults.h"
#include "memory.h"
#include "signals.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <deque>

namespace gfxhsa {
namespace {

constexpr uint32_t engine_ids = HSA_AMD_SDMA_ENGINE_0 | HSA_AMD_SDMA_ENGINE_1;

// Like a kernel, an engine reaches only memory that the card was given.
void check_reach(const void *address, size_t size) {
    std::optional<gfxisa::Allocation> holder = machine_memory().find(address);
    auto at = reinterpret_cast<uintptr_t>(address);
    if (!holder || size > holder->base + holder->size - at)
        throw gfxisa::Fault(gfxisa::FaultKind::BadAccess, "a copy of " + std::to_string(size) + " bytes at 0x" +
                                                              llvm::utohexstr(at, true) +
                                                              " is not within one allocation");
}

void copy_row(void *to, const void *from, size_t size) {
    if (size == 0)
        return;
    check_reach(to, size);
    check_reach(from, size);
    std::memmove(to, from, size);
}

class CopyEngine : public Engine {
public:
    int card = 0;

    void submit(uint32_t count, const hsa_signal_t *dependencies, hsa_signal_t completion, std::function<void()> work) {
        require(dependencies || !count);
        {
            std::lock_guard lock(jobs_mutex);
            jobs.push_back({{dependencies, dependencies + count}, completion, std::move(work)});
        }
        ring();
    }

private:
    struct Job {
        std::vector<hsa_signal_t> dependencies;
        hsa_signal_t completion;
        std::function<void()> work;
    };

    bool has_work() override {
        std::lock_guard lock(jobs_mutex);
        return !jobs.empty();
    }

    bool would_wait() override {
        std::lock_guard lock(jobs_mutex);
        return !device_stopped() && std::ranges::any_of(jobs.front().dependencies, hsa_signal_load_scacquire);
    }

    void run_next() override {
        wait_until([&] { return !would_wait(); });
        std::unique_lock lock(jobs_mutex);
        Job job = std::move(jobs.front());
        jobs.pop_front();
        lock.unlock();
        uint64_t started = now();
        try {
            if (!device_stopped())
                job.work();
        } catch (const gfxisa::Fault &fault) {
            stop_device(card, fault);
        }
        complete(job.completion, started);
    }

    std::mutex jobs_mutex;
    std::deque<Job> jobs;
};

struct CopyEngines {
    CopyEngines() {
        for (unsigned card = 0; card < most_cards; ++card)
            of_card[card][0].card = of_card[card][1].card = card;
    }

    CopyEngine of_card[most_cards][2];
};

// Within the host, the first card copies.
CopyEngine &copy_engine(hsa_agent_t agent, bool to_host) {
    return lasting<CopyEngines>().of_card[std::max(card_of(agent), 0)][to_host];
}

std::byte *row_of(const hsa_pitched_ptr_t &memory, const hsa_dim3_t &corner, size_t y, size_t z) {
    return static_cast<std::byte *>(memory.base) + (corner.z + z) * memory.slice + (corner.y + y) * memory.pitch +
           corner.x;
}

} // namespace
} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_memory_copy(void *to, const void *from, size_t size) {
    return api([&] {
        require(to && from);
        std::memmove(to, from, size);
    });
}

hsa_status_t hsa_amd_memory_fill(void *to, uint32_t value, size_t count) {
    return api([&] {
        auto at = reinterpret_cast<uintptr_t>(to);
        require(to && at % sizeof value == 0);
        std::optional<gfxisa::Allocation> holder = machine_memory().find(to);
        require(!count || (holder && count <= (holder->base + holder->size - at) / sizeof value),
                HSA_STATUS_ERROR_INVALID_ALLOCATION);
        std::fill_n(static_cast<uint32_t *>(to), count, value);
    });
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(void *to, hsa_agent_t receiver, const void *from, hsa_agent_t sender,
                                                 size_t size, uint32_t count, const hsa_signal_t *dependencies,
                                                 hsa_signal_t completion, hsa_amd_sdma_engine_id_t engine, bool) {
    return api([&] {
        require(to && from && engine & engine_ids);
        CopyEngine &chosen = copy_engine(is_gpu(sender) ? sender : receiver, engine == HSA_AMD_SDMA_ENGINE_1);
        chosen.submit(count, dependencies, completion, [=] { copy_row(to, from, size); });
    });
}

hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t receiver, const void *from, hsa_agent_t sender,
                                       size_t size, uint32_t count, const hsa_signal_t *dependencies,
                                       hsa_signal_t completion) {
    auto engine = receiver.handle == cpu.handle ? HSA_AMD_SDMA_ENGINE_1 : HSA_AMD_SDMA_ENGINE_0;
    return hsa_amd_memory_async_copy_on_engine(to, receiver, from, sender, size, count, dependencies, completion,
                                               engine, false);
}

hsa_status_t hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *to, const hsa_dim3_t *to_corner,
                                            const hsa_pitched_ptr_t *from, const hsa_dim3_t *from_corner,
                                            const hsa_dim3_t *extent, hsa_agent_t agent,
                                            hsa_amd_copy_direction_t direction, uint32_t count,
                                            const hsa_signal_t *dependencies, hsa_signal_t completion) {
    return api([&] {
        auto copy = [to = out(to), to_corner = out(to_corner), from = out(from), from_corner = out(from_corner),
                     extent = out(extent)] {
            for (size_t z = 0; z < extent.z; ++z)
                for (size_t y = 0; y < extent.y; ++y)
                    copy_row(row_of(to, to_corner, y, z), row_of(from, from_corner, y, z), extent.x);
        };
        copy_engine(agent, direction == hsaDeviceToHost).submit(count, dependencies, completion, copy);
    });
}

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t, hsa_agent_t, uint32_t *usable) {
    return api([&] { out(usable) = engine_ids; });
}

hsa_status_t hsa_amd_memory_get_preferred_copy_engine(hsa_agent_t receiver, hsa_agent_t, uint32_t *preferred) {
    return api([&] { out(preferred) = is_gpu(receiver) ? HSA_AMD_SDMA_ENGINE_0 : HSA_AMD_SDMA_ENGINE_1; });
}
