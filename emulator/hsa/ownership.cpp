#include "ownership.h"

#include "memory.h"

namespace gfxhsa {
namespace {

struct Places {
    std::mutex mutex;
    std::map<uintptr_t, Place> of_base;
};

std::optional<Place> place_of(uintptr_t base) {
    Places &places = lasting<Places>();
    std::lock_guard lock(places.mutex);
    auto found = places.of_base.find(base);
    return found == places.of_base.end() ? std::nullopt : std::optional(found->second);
}

} // namespace

void place(uintptr_t base, int card) {
    std::lock_guard lock(lasting<Places>().mutex);
    lasting<Places>().of_base.try_emplace(base, card, Cards().set(card));
}

void forget_place(uintptr_t base) {
    std::lock_guard lock(lasting<Places>().mutex);
    lasting<Places>().of_base.erase(base);
}

Cards cards_reaching(uintptr_t base) { return place_of(base).value_or(Place{host, Cards().set()}).reached_by; }

std::string why_out_of_reach(int card, const gfxisa::Allocation &allocation) {
    std::optional<Place> allocated = place_of(allocation.base);
    std::optional<Place> found =
        allocated ? allocated : place_of_mapped({allocation.base, allocation.base + allocation.size});
    if (!found || found->reached_by[card])
        return {};
    const char *grant = allocated ? "hipDeviceEnablePeerAccess" : "hipMemPoolSetAccess or hipMemSetAccess";
    return gfxhip::explain_trespass(gfxisa::AllocationHistory{allocation}.describe(), ordinal_of(found->owner),
                                    ordinal_of(card), grant);
}

} // namespace gfxhsa

using namespace gfxhsa;

// Access is never taken back. The host can already reach whatever was allocated, as it shares the address space.
hsa_status_t hsa_amd_agents_allow_access(uint32_t count, const hsa_agent_t *agents, const uint32_t *,
                                         const void *address) {
    return api([&] {
        std::optional<gfxisa::Allocation> allocation = machine_memory().find(address);
        require(count && agents && allocation);
        Places &places = lasting<Places>();
        std::lock_guard lock(places.mutex);
        auto found = places.of_base.find(allocation->base);
        for (hsa_agent_t agent : std::span(agents, count))
            if (is_gpu(agent) && found != places.of_base.end())
                found->second.reached_by.set(card_of(agent));
    });
}
