#include "memory.h"

#include "ownership.h"

#include <algorithm>
#include <atomic>
#include <unistd.h>

namespace gfxhsa {
namespace {

// HIP's heap for malloc() in kernels finds a slab from an address by rounding it down to this.
constexpr size_t large_page_bytes = 2 << 20;

struct Pool {
    bool on_device;
    hsa_amd_segment_t segment;
    uint32_t flags;
};

constexpr uint32_t fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
                   coarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
                   extended = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED;

// Those of an Instinct node. Each card has its own of those on the device.
constexpr Pool pools[] = {
    {false, HSA_AMD_SEGMENT_GLOBAL, fine},
    {false, HSA_AMD_SEGMENT_GLOBAL, extended},
    {false, HSA_AMD_SEGMENT_GLOBAL, fine | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT},
    {false, HSA_AMD_SEGMENT_GLOBAL, coarse},
    {true, HSA_AMD_SEGMENT_GLOBAL, coarse},
    {true, HSA_AMD_SEGMENT_GLOBAL, extended},
    {true, HSA_AMD_SEGMENT_GLOBAL, fine},
    {true, HSA_AMD_SEGMENT_GROUP, 0},
};

struct Notifier {
    hsa_amd_deallocation_callback_t call;
    void *data;
};

struct Allocations {
    std::mutex mutex;
    std::map<uintptr_t, std::unique_ptr<Charge>> live;
    std::multimap<uintptr_t, size_t> pinned;
    std::multimap<uintptr_t, Notifier> notifiers; // by an address within a live allocation
};

// The host's, then that of all the cards.
std::atomic<size_t> charged[2];
std::atomic<size_t> charged_to_card[most_cards];

hsa_amd_memory_pool_t handle_of(hsa_agent_t owner, size_t index) { return {owner.handle * std::size(pools) + index}; }

const Pool &pool_of(hsa_amd_memory_pool_t handle) {
    const Pool &pool = pools[handle.handle % std::size(pools)];
    require(pool.on_device == (owner_of(handle) != host), HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
    return pool;
}

void describe_pool(const Pool &pool, int attribute, void *value) {
    bool global = pool.segment == HSA_AMD_SEGMENT_GLOBAL;
    switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
        return answer<hsa_amd_segment_t>(value, pool.segment);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
        return answer<uint32_t>(value, pool.flags);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
        return answer<size_t>(value, global ? device_bytes() : settings().card->lds_bytes);
    case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE:
        return answer<size_t>(value, global ? device_bytes() : 0);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED:
        return answer<bool>(value, global);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT:
        return answer<size_t>(value, global ? page_bytes : 0);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE:
        return answer<size_t>(value, !global ? 0 : pool.on_device ? large_page_bytes : page_bytes);
    case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL:
        return answer<bool>(value, !pool.on_device);
    case HSA_AMD_MEMORY_POOL_INFO_LOCATION:
        return answer<hsa_amd_memory_pool_location_t>(value, pool.on_device ? HSA_AMD_MEMORY_POOL_LOCATION_GPU
                                                                            : HSA_AMD_MEMORY_POOL_LOCATION_CPU);
    }
    lack_attribute("hsa_amd_memory_pool_get_info", attribute);
}

// As on an Instinct node, the host and every other card may be given all of a card's memory.
void describe_access(int card, hsa_amd_memory_pool_t handle, int attribute, void *value) {
    constexpr hsa_amd_memory_pool_link_info_t pcie{0, 0, 0, 0, true, true, false, HSA_AMD_LINK_INFO_TYPE_PCIE, 20},
        xgmi{0, 0, 0, 0, true, true, true, HSA_AMD_LINK_INFO_TYPE_XGMI, 15};
    const Pool &pool = pool_of(handle);
    bool own = card == owner_of(handle);
    switch (attribute) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS:
        if (!own && pool.segment != HSA_AMD_SEGMENT_GLOBAL)
            return answer<hsa_amd_memory_pool_access_t>(value, HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
        return answer<hsa_amd_memory_pool_access_t>(value, own ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
                                                               : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS:
        return answer<uint32_t>(value, !own);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO:
        if (!own)
            answer<hsa_amd_memory_pool_link_info_t>(value, card != host && pool.on_device ? xgmi : pcie);
        return;
    }
    lack_attribute("hsa_amd_agent_memory_pool_get_info", attribute);
}

hsa_amd_pointer_info_t describe_pointer(uintptr_t address) {
    hsa_amd_pointer_info_t info{};
    auto found = [&](hsa_amd_pointer_type_t type, uintptr_t base, size_t size) {
        info.type = type;
        info.agentBaseAddress = info.hostBaseAddress = reinterpret_cast<void *>(base);
        info.sizeInBytes = size;
        return info;
    };
    if (describe_reserved(address, info))
        return info;
    Allocations &all = lasting<Allocations>();
    std::lock_guard lock(all.mutex);
    if (auto above = all.live.upper_bound(address); above != all.live.begin())
        if (auto &[base, charge] = *--above; address - base < charge->size) {
            describe_origin(charge->pool, info);
            return found(HSA_EXT_POINTER_TYPE_HSA, base, charge->size);
        }
    for (auto [base, size] : all.pinned)
        if (address - base < size) {
            info.agentOwner = cpu;
            return found(HSA_EXT_POINTER_TYPE_LOCKED, base, size);
        }
    return info;
}

std::vector<int> agents_reaching(const hsa_amd_pointer_info_t &info) {
    auto base = reinterpret_cast<uintptr_t>(info.agentBaseAddress);
    if (info.type != HSA_EXT_POINTER_TYPE_HSA && info.type != HSA_EXT_POINTER_TYPE_LOCKED)
        return agents_given_access(base);
    std::vector<int> found;
    for (int card = 0; card < card_count(); ++card)
        if (cards_reaching(base)[card])
            found.push_back(card);
    return found;
}

} // namespace

gfxisa::Memory &machine_memory() { return lasting<gfxisa::Memory>(); }

size_t device_bytes() { return sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE); }

size_t free_device_bytes(int card) { return device_bytes() - charged_to_card[card]; }

int owner_of(hsa_amd_memory_pool_t pool) {
    uint64_t agent = pool.handle / std::size(pools);
    require(agent - cpu.handle <= uint64_t(card_count()), HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
    return card_of({agent});
}

Charge::Charge(hsa_amd_memory_pool_t pool, size_t size) : pool(pool), size(size) {
    require(size > 0);
    require(pool_of(pool).segment == HSA_AMD_SEGMENT_GLOBAL && size <= device_bytes(),
            HSA_STATUS_ERROR_INVALID_ALLOCATION);
    std::atomic<size_t> &total = charged[pool_of(pool).on_device];
    if ((total += size) > device_bytes()) {
        total -= size;
        throw HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    }
    if (pool_of(pool).on_device)
        charged_to_card[owner_of(pool)] += size;
}

Charge::~Charge() {
    if (pool_of(pool).on_device)
        charged_to_card[owner_of(pool)] -= size;
    charged[pool_of(pool).on_device] -= size;
}

std::vector<Range> allocations_within(Range range) {
    Allocations &all = lasting<Allocations>();
    std::lock_guard lock(all.mutex);
    auto next = all.live.upper_bound(range.begin);
    if (next != all.live.begin())
        --next;
    std::vector<Range> found;
    for (; next != all.live.end() && next->first < range.end; ++next)
        if (next->first + next->second->size > range.begin)
            found.push_back({next->first, next->first + next->second->size});
    return found;
}

void describe_origin(hsa_amd_memory_pool_t pool, hsa_amd_pointer_info_t &info) {
    info.agentOwner = agent_of(owner_of(pool));
    info.global_flags = pool_of(pool).flags;
}

} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *),
                                                void *data) {
    return api([&] {
        require(visit);
        for (size_t index = 0; index < std::size(pools); ++index)
            if (pools[index].on_device == is_gpu(agent))
                go_on(visit(handle_of(agent, index), data));
    });
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute,
                                          void *value) {
    return api([&] { describe_pool(pool_of(pool), attribute, value); });
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t attribute, void *value) {
    return api([&] { describe_access(card_of(agent), pool, attribute, value); });
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t, void **result) {
    return api([&] {
        require(result);
        auto charge = std::make_unique<Charge>(pool, size);
        // Kernels update a byte or a half atomically through the word that holds it. And programs leave out a kernel's
        // hidden arguments, which it then reads as zeros from the rest of the driver's fresh page.
        bool for_arguments = size < page_bytes && pool_of(pool).flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
        size_t padded = for_arguments ? page_bytes : (size + 3) & ~size_t(3);
        void *base = machine_memory().allocate(padded, size < large_page_bytes ? page_bytes : large_page_bytes);
        require(base, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
        if (for_arguments)
            std::memset(base, 0, padded);
        if (pool_of(pool).on_device)
            place(reinterpret_cast<uintptr_t>(base), owner_of(pool));
        std::lock_guard lock(lasting<Allocations>().mutex);
        lasting<Allocations>().live[reinterpret_cast<uintptr_t>(base)] = std::move(charge);
        *result = base;
    });
}

hsa_status_t hsa_amd_memory_pool_free(void *base) {
    return api([&] {
        if (!base)
            return;
        Allocations &all = lasting<Allocations>();
        auto begin = reinterpret_cast<uintptr_t>(base);
        std::unique_lock lock(all.mutex);
        auto freed = all.live.extract(begin);
        require(!freed.empty(), HSA_STATUS_ERROR_INVALID_ALLOCATION);
        auto first = all.notifiers.lower_bound(begin), last = all.notifiers.lower_bound(begin + freed.mapped()->size);
        if (std::multimap due(first, last); !due.empty()) {
            all.notifiers.erase(first, last);
            lock.unlock(); // they may allocate and free
            for (auto [address, notifier] : due)
                notifier.call(reinterpret_cast<void *>(address), notifier.data);
            lock.lock();
        }
        forget_place(begin);
        machine_memory().release(base);
    });
}

hsa_status_t hsa_memory_free(void *base) { return hsa_amd_memory_pool_free(base); }

hsa_status_t hsa_amd_register_deallocation_callback(void *address, hsa_amd_deallocation_callback_t call, void *data) {
    return api([&] {
        require(address && call);
        require(!allocations_within(Range::of(address, 1)).empty(), HSA_STATUS_ERROR_INVALID_ALLOCATION);
        std::lock_guard lock(lasting<Allocations>().mutex);
        lasting<Allocations>().notifiers.emplace(reinterpret_cast<uintptr_t>(address), Notifier{call, data});
    });
}

hsa_status_t hsa_amd_deregister_deallocation_callback(void *address, hsa_amd_deallocation_callback_t call) {
    return api([&] {
        std::lock_guard lock(lasting<Allocations>().mutex);
        require(std::erase_if(lasting<Allocations>().notifiers, [&](const auto &entry) {
            return entry.first == reinterpret_cast<uintptr_t>(address) && entry.second.call == call;
        }));
    });
}

hsa_status_t hsa_amd_memory_lock(void *base, size_t size, hsa_agent_t *, int, void **on_device) {
    return api([&] {
        Range range = Range::of(base, size);
        out(on_device) = base;
        host_ranges().add(range);
        std::lock_guard lock(lasting<Allocations>().mutex);
        lasting<Allocations>().pinned.emplace(range.begin, size);
    });
}

hsa_status_t hsa_amd_memory_lock_to_pool(void *base, size_t size, hsa_agent_t *agents, int count, hsa_amd_memory_pool_t,
                                         uint32_t, void **on_device) {
    return hsa_amd_memory_lock(base, size, agents, count, on_device);
}

hsa_status_t hsa_amd_memory_unlock(void *base) {
    return api([&] {
        Allocations &all = lasting<Allocations>();
        std::unique_lock lock(all.mutex);
        // The call does not say which of the ranges pinned at `base` it means, so the longest stay.
        auto [first, last] = all.pinned.equal_range(reinterpret_cast<uintptr_t>(base));
        require(first != last);
        size_t size = all.pinned.extract(std::min_element(first, last)).mapped();
        lock.unlock();
        host_ranges().remove(Range::of(base, size));
    });
}

hsa_status_t hsa_amd_pointer_info(const void *address, hsa_amd_pointer_info_t *result, void *(*allocate)(size_t),
                                  uint32_t *count, hsa_agent_t **agents) {
    return api([&] {
        hsa_amd_pointer_info_t info = describe_pointer(reinterpret_cast<uintptr_t>(address));
        // The caller says how much of the structure it knows.
        info.size = std::min<size_t>(out(result).size, sizeof info);
        std::memcpy(result, &info, info.size);
        if (allocate && count && agents) {
            std::vector<int> reaching = agents_reaching(info);
            *agents = static_cast<hsa_agent_t *>(allocate((most_cards + 1) * sizeof(hsa_agent_t)));
            require(*agents, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
            *count = std::ranges::transform(reaching, *agents, agent_of).out - *agents;
        }
    });
}
