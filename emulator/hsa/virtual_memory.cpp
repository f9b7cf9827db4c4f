// Reserved addresses and the blocks that are mapped into them, which HIP's memory pools are made of.
#include "agents.h"
#include "memory.h"
#include "shared_memory.h"

#include <algorithm>
#include <bit>
#include <sys/mman.h>
#include <unistd.h>

namespace gfxhsa {
namespace {

constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

void fill_with_poison(void *base, size_t size) { std::fill_n(static_cast<uint32_t *>(base), size / 4, gfxisa::poison); }

// Shared pages, so that it keeps its contents while unmapped and can be mapped twice.
struct Block {
    Block(hsa_amd_memory_pool_t pool, size_t size, hsa_amd_memory_type_t type) : charge(pool, size), type(type) {
        require(size % page_bytes == 0);
        pages =
            static_cast<std::byte *>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
        require(pages != MAP_FAILED, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
        fill_with_poison(pages, size);
    }
    ~Block() { munmap(pages, charge.size); }

    Charge charge;
    const hsa_amd_memory_type_t type;
    std::byte *pages;
};

struct Mapping {
    Range range;
    std::shared_ptr<Block> block;
    std::map<int, hsa_access_permission_t> access = {}; // by card, or `host`
};

Cards cards_allowed(const Mapping &mapping) {
    Cards cards;
    for (auto [card, access] : mapping.access)
        if (card != host)
            cards[card] = access;
    return cards;
}

struct AddressSpace {
    std::mutex mutex;
    std::set<Range> reserved;
    std::map<uintptr_t, Mapping> mappings;
    std::multimap<uint64_t, std::shared_ptr<Block>> handles; // once for each reference

    const Range *reservation_of(Range range) const {
        auto found = std::ranges::find_if(reserved, [&](const Range &whole) { return whole.holds(range); });
        return found == reserved.end() ? nullptr : &*found;
    }

    Mapping *mapping_at(uintptr_t address) {
        auto above = mappings.upper_bound(address);
        return above != mappings.begin() && address < (--above)->second.range.end ? &above->second : nullptr;
    }

    bool maps_any_of(Range range) {
        auto next = mappings.lower_bound(range.begin);
        return mapping_at(range.begin) || (next != mappings.end() && next->first < range.end);
    }

    // They must make up the range exactly.
    std::vector<Mapping *> mappings_of(Range range) {
        std::vector<Mapping *> found;
        for (uintptr_t address = range.begin; address != range.end; address = found.back()->range.end) {
            require(mappings.contains(address) && address < range.end, HSA_STATUS_ERROR_INVALID_ALLOCATION);
            found.push_back(&mappings[address]);
        }
        return found;
    }
};

// What running kernels ask about. They cannot wait for the address space, whose holder may be waiting for them.
struct MappedPlaces {
    std::mutex mutex;
    std::map<Range, Place> of_range;
};

hsa_status_t with_address_space(llvm::function_ref<void(AddressSpace &)> body) {
    return api([&] {
        std::lock_guard lock(lasting<AddressSpace>().mutex);
        body(lasting<AddressSpace>());
    });
}

void permit(Mapping &mapping, int card, hsa_access_permission_t access) {
    bool was_reached = cards_allowed(mapping).any();
    mapping.access[card] = access;
    if (cards_allowed(mapping).any() != was_reached)
        was_reached ? host_ranges().remove(mapping.range) : host_ranges().add(mapping.range);
    std::lock_guard lock(lasting<MappedPlaces>().mutex);
    if (int owner = owner_of(mapping.block->charge.pool); owner != host && cards_allowed(mapping).any())
        lasting<MappedPlaces>().of_range[mapping.range] = {owner, cards_allowed(mapping)};
    else
        lasting<MappedPlaces>().of_range.erase(mapping.range);
}

size_t whole_pages(size_t size) { return (size + page_bytes - 1) / page_bytes * page_bytes; }

Range reserve(size_t size, uint64_t wish, size_t alignment, int protection) {
    size_t padded = size + alignment - page_bytes;
    void *start = mmap(reinterpret_cast<void *>(wish), padded, protection, anonymous, -1, 0);
    require(start != MAP_FAILED && padded >= size, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    Range all = Range::of(start, padded);
    uintptr_t begin = (all.begin + alignment - 1) & ~(alignment - 1);
    for (Range spare : {Range{all.begin, begin}, Range{begin + size, all.end}})
        if (spare.size())
            munmap(spare.base(), spare.size());
    return {begin, begin + size};
}

} // namespace

bool describe_reserved(uintptr_t address, hsa_amd_pointer_info_t &info) {
    AddressSpace &space = lasting<AddressSpace>();
    std::lock_guard lock(space.mutex);
    const Mapping *mapping = space.mapping_at(address);
    const Range *range = mapping ? &mapping->range : space.reservation_of({address, address + 1});
    if (!range)
        return false;
    info.type = mapping ? HSA_EXT_POINTER_TYPE_HSA_VMEM : HSA_EXT_POINTER_TYPE_RESERVED_ADDR;
    info.agentBaseAddress = info.hostBaseAddress = range->base();
    info.sizeInBytes = range->size();
    if (mapping)
        describe_origin(mapping->block->charge.pool, info);
    return true;
}

std::vector<int> agents_given_access(uintptr_t address) {
    std::lock_guard lock(lasting<AddressSpace>().mutex);
    std::vector<int> found;
    if (const Mapping *mapping = lasting<AddressSpace>().mapping_at(address))
        for (auto [card, access] : mapping->access)
            if (access)
                found.push_back(card);
    return found;
}

std::optional<Place> place_of_mapped(Range range) {
    MappedPlaces &places = lasting<MappedPlaces>();
    std::lock_guard lock(places.mutex);
    std::optional<Place> found;
    for (auto next = places.of_range.lower_bound({range.begin, 0});
         next != places.of_range.end() && next->first.begin < range.end; ++next)
        found = {next->second.owner, next->second.reached_by | found.value_or(Place{}).reached_by};
    return found;
}

} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_amd_vmem_address_reserve_align(void **base, size_t size, uint64_t wish, uint64_t alignment,
                                                uint64_t flags) {
    return with_address_space([&](AddressSpace &space) {
        require(base && size && (!alignment || std::has_single_bit(alignment)));
        // Addresses that are not the driver's are ordinary host memory, which HIP then shares as managed memory.
        bool usable = flags & HSA_AMD_VMEM_ADDRESS_NO_REGISTER;
        require(whole_pages(size) >= size && (!usable || size <= device_bytes()), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
        Range range = reserve(whole_pages(size), wish, std::max(alignment, page_bytes),
                              usable ? PROT_READ | PROT_WRITE : PROT_NONE);
        if (usable)
            fill_with_poison(range.base(), range.size());
        space.reserved.insert(range);
        *base = range.base();
    });
}

hsa_status_t hsa_amd_vmem_address_reserve(void **base, size_t size, uint64_t wish, uint64_t flags) {
    return hsa_amd_vmem_address_reserve_align(base, size, wish, 0, flags);
}

hsa_status_t hsa_amd_vmem_address_free(void *base, size_t size) {
    return with_address_space([&](AddressSpace &space) {
        Range range = Range::of(base, whole_pages(size));
        require(!space.maps_any_of(range), HSA_STATUS_ERROR_RESOURCE_FREE);
        require(space.reserved.erase(range), HSA_STATUS_ERROR_INVALID_ALLOCATION);
        forget_shared(range);
        munmap(base, range.size());
    });
}

hsa_status_t hsa_amd_vmem_handle_create(hsa_amd_memory_pool_t pool, size_t size, hsa_amd_memory_type_t type, uint64_t,
                                        hsa_amd_vmem_alloc_handle_t *handle) {
    return with_address_space([&](AddressSpace &space) {
        auto block = std::make_shared<Block>(pool, size, type);
        out(handle).handle = reinterpret_cast<uint64_t>(block.get());
        space.handles.emplace(handle->handle, block);
    });
}

hsa_status_t hsa_amd_vmem_retain_alloc_handle(hsa_amd_vmem_alloc_handle_t *handle, void *address) {
    return with_address_space([&](AddressSpace &space) {
        const Mapping *mapping = space.mapping_at(reinterpret_cast<uintptr_t>(address));
        require(mapping, HSA_STATUS_ERROR_INVALID_ALLOCATION);
        out(handle).handle = reinterpret_cast<uint64_t>(mapping->block.get());
        space.handles.emplace(handle->handle, mapping->block);
    });
}

hsa_status_t hsa_amd_vmem_get_alloc_properties_from_handle(hsa_amd_vmem_alloc_handle_t handle,
                                                           hsa_amd_memory_pool_t *pool, hsa_amd_memory_type_t *type) {
    return with_address_space([&](AddressSpace &space) {
        auto found = space.handles.find(handle.handle);
        require(found != space.handles.end(), HSA_STATUS_ERROR_INVALID_ALLOCATION);
        out(pool) = found->second->charge.pool;
        out(type) = found->second->type;
    });
}

hsa_status_t hsa_amd_vmem_handle_release(hsa_amd_vmem_alloc_handle_t handle) {
    return with_address_space([&](AddressSpace &space) {
        require(!space.handles.extract(handle.handle).empty(), HSA_STATUS_ERROR_INVALID_ALLOCATION);
    });
}

hsa_status_t hsa_amd_vmem_map(void *base, size_t size, size_t offset, hsa_amd_vmem_alloc_handle_t handle, uint64_t) {
    return with_address_space([&](AddressSpace &space) {
        Range range = Range::of(base, size);
        require(space.handles.contains(handle.handle) && space.reservation_of(range) && !space.maps_any_of(range));
        std::shared_ptr<Block> block = space.handles.find(handle.handle)->second;
        require(offset <= block->charge.size && size <= block->charge.size - offset);
        // With an old size of 0, this maps the same shared pages once more.
        require(mremap(block->pages + offset, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, base) == base);
        space.mappings[range.begin] = {range, block};
    });
}

hsa_status_t hsa_amd_vmem_unmap(void *base, size_t size) {
    return with_address_space([&](AddressSpace &space) {
        for (Mapping *mapping : space.mappings_of(Range::of(base, size))) {
            for (int card = 0; card < card_count(); ++card)
                permit(*mapping, card, HSA_ACCESS_PERMISSION_NONE);
            space.mappings.erase(uintptr_t(mapping->range.begin));
        }
        require(mmap(base, size, PROT_NONE, anonymous | MAP_FIXED, -1, 0) == base, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    });
}

hsa_status_t hsa_amd_vmem_set_access(void *base, size_t size, const hsa_amd_memory_access_desc_t *grants,
                                     size_t count) {
    return with_address_space([&](AddressSpace &space) {
        for (Mapping *mapping : space.mappings_of(Range::of(base, size)))
            for (const hsa_amd_memory_access_desc_t &grant : std::span(&out(grants), count))
                permit(*mapping, card_of(grant.agent_handle), grant.permissions);
    });
}

hsa_status_t hsa_amd_vmem_get_access(void *address, hsa_access_permission_t *access, hsa_agent_t agent) {
    return with_address_space([&](AddressSpace &space) {
        Mapping *mapping = space.mapping_at(reinterpret_cast<uintptr_t>(address));
        require(mapping, HSA_STATUS_ERROR_INVALID_ALLOCATION);
        out(access) = mapping->access[card_of(agent)];
    });
}
