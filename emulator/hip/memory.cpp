#include "memory.h"

#include "capture.h"
#include "device.h"
#include "framework.h"

#include <gfxisa/host_memory.h>
#include <mutex>
#include <unistd.h>
#include <utility>

namespace gfxhip {
namespace {

Heap &heap() { return runtime().heap; }

std::optional<Block> block_at(void *base) {
    std::lock_guard lock(heap().mutex);
    auto found = heap().blocks.find(base);
    return found == heap().blocks.end() ? std::nullopt : std::optional(found->second);
}

void give_back(void *base, const Block &block) {
    if (block.registered) {
        runtime().memory.unmap(base);
    } else {
        runtime().memory.release(base);
        heap().used -= block.size;
        heap().used_on[block.card] -= block.type == hipMemoryTypeHost ? 0 : block.size;
        if (auto pool = heap().pools.find(block.pool); pool != heap().pools.end())
            pool->second.used -= block.size;
    }
}

void release(void *base, bool registered, hipError_t unknown) {
    if (auto block = any_collective_is_running() ? block_at(base) : std::nullopt)
        finish_collective_on(block->card);
    std::scoped_lock lock(runtime().running_kernels, heap().mutex);
    auto found = heap().blocks.find(base);
    require(found != heap().blocks.end() && found->second.registered == registered, unknown);
    give_back(base, found->second);
    heap().blocks.erase(found);
}

hipError_t allocate_into(void **pointer, size_t size, hipMemoryType type, unsigned flags = 0) {
    return on_device([&] {
        out(pointer) = nullptr;
        claim_queues();
        forbid_unless_relaxed();
        *pointer = allocate(size, type, flags);
    });
}

hipError_t check_known(const void *address) {
    return on_device([&] { require(block_holding(address).has_value()); });
}

} // namespace

Heap::Heap() {
    for (unsigned card = 0; card < most_cards; ++card)
        pools[current_pools[card] = default_pool(card)].card = card;
}

// Memory of a card that nobody allocated holds a code object's variables.
std::optional<Block> block_holding(const void *address) {
    auto allocation = runtime().memory.find(address);
    if (!allocation)
        return std::nullopt;
    if (auto block = block_at(reinterpret_cast<void *>(allocation->base)))
        return block;
    std::lock_guard lock(heap().mutex);
    auto variable = heap().variables.find(allocation->base);
    return Block{allocation->size, hipMemoryTypeDevice, 0, false,
                 variable == heap().variables.end() ? current_card : variable->second};
}

void note_variable(const void *address, int card) {
    std::lock_guard lock(heap().mutex);
    if (auto allocation = runtime().memory.find(address))
        heap().variables[allocation->base] = card;
}

std::string why_out_of_reach(int card, const gfxisa::Allocation &allocation) {
    auto *base = reinterpret_cast<void *>(allocation.base);
    std::lock_guard lock(heap().mutex);
    auto block = heap().blocks.find(base);
    auto variable = heap().variables.find(allocation.base);
    int owner = block != heap().blocks.end() ? (block->second.type == hipMemoryTypeDevice ? block->second.card : card)
                : variable != heap().variables.end() ? variable->second
                                                     : card;
    if (owner == card)
        return {};
    auto pool = heap().pools.find(block == heap().blocks.end() ? nullptr : block->second.pool);
    bool pooled = pool != heap().pools.end();
    if ((pooled ? pool->second.guests >> card : runtime().cards[card].peers >> owner) & 1)
        return {};
    return explain_trespass(runtime().memory.history(base).value_or(gfxisa::AllocationHistory{}).describe(), owner,
                            card, pooled ? "hipMemPoolSetAccess" : "hipDeviceEnablePeerAccess");
}

// Of each card, and of all together. Pages are taken as they are written, so as much as the host has would end in the
// kernel's OOM killer, not in an error.
size_t total_memory() {
    static const size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) / 2 * sysconf(_SC_PAGESIZE);
    return bytes;
}

void *allocate(size_t size, hipMemoryType type, unsigned flags, hipMemPool_t pool) {
    if (size == 0)
        return nullptr;
    std::lock_guard lock(heap().mutex);
    require(!pool || heap().pools.contains(pool));
    Pool *lender = pool ? &heap().pools[pool] : nullptr;
    require(!lender || size <= lender->capacity - lender->used, hipErrorOutOfMemory);
    bool watched = type != hipMemoryTypeDevice && gfxisa::sanitizer::enabled();
    size_t alignment = watched ? gfxisa::sanitizer::page_bytes : 256;
    // Whole words: an atomic on a byte or a half is a compare-and-swap of the word that holds it.
    void *base =
        size <= total_memory() - heap().used ? runtime().memory.allocate((size + 3) / 4 * 4, alignment) : nullptr;
    require(base, hipErrorOutOfMemory);
    if (watched)
        gfxisa::sanitizer::share_with_host(runtime().memory, base, size, true);
    int card = lender ? lender->card : current_card;
    heap().blocks[base] = {size, type, flags, false, card, pool, ++heap().last_serial};
    heap().variables.erase(reinterpret_cast<uintptr_t>(base));
    heap().used_on[card] += type == hipMemoryTypeHost ? 0 : size;
    heap().used += size;
    if (lender)
        lender->most_used = std::max(lender->most_used, lender->used += size);
    return base;
}

std::optional<gfxisa::Allocation> allocation_of(const void *address) {
    auto allocation = runtime().memory.find(address);
    if (auto block = allocation ? block_at(reinterpret_cast<void *>(allocation->base)) : std::nullopt)
        allocation->size = block->size;
    return allocation;
}

void free_all_allocations() {
    std::scoped_lock lock(runtime().running_kernels, heap().mutex);
    std::erase_if(heap().blocks, [](const auto &entry) {
        bool variable = entry.second.type == hipMemoryTypeManaged && entry.second.flags == 0;
        bool goes = !variable && entry.second.card == current_card;
        if (goes)
            give_back(entry.first, entry.second);
        return goes;
    });
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipMalloc(void **pointer, size_t size) { return allocate_into(pointer, size, hipMemoryTypeDevice); }

hipError_t hipExtMallocWithFlags(void **pointer, size_t size, unsigned flags) {
    return allocate_into(pointer, size, hipMemoryTypeDevice, flags);
}

hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags) {
    return on_device([&] {
        require(size && (flags == hipMemAttachGlobal || flags == hipMemAttachHost));
        forbid_unless_relaxed();
        out(pointer) = allocate(size, hipMemoryTypeManaged, flags);
    });
}

hipError_t hipMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    return on_device([&] {
        require(width <= total_memory() && (width == 0 || height <= total_memory() / width), hipErrorOutOfMemory);
        forbid_unless_relaxed();
        out(pitch) = (width + 255) / 256 * 256;
        out(pointer) = allocate(*pitch * height, hipMemoryTypeDevice);
    });
}

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags) {
    return allocate_into(pointer, size, hipMemoryTypeHost, flags);
}

hipError_t hipHostAlloc(void **pointer, size_t size, unsigned flags) { return hipHostMalloc(pointer, size, flags); }
hipError_t hipMallocHost(void **pointer, size_t size) { return hipHostMalloc(pointer, size, 0); }

hipError_t hipFree(void *base) {
    return on_device([&] {
        if (!base)
            return;
        if (auto block = block_at(base); block && std::exchange(freed_into_cache, nullptr) != base) {
            forbid_unless_relaxed();
            // AMD's runtime waits for each card that can reach the memory.
            for (unsigned card = 0; card < settings().visible.size(); ++card)
                if (why_out_of_reach(card, {reinterpret_cast<uintptr_t>(base), block->size}).empty()) {
                    finish_collective_on(card);
                    gfxisa::sanitizer::host_waits_for_card(card);
                }
        }
        release(base, false, hipErrorInvalidValue);
    });
}

hipError_t hipFreeAsync(void *base, hipStream_t stream) {
    return on_stream(stream, [&] {
        if (!base)
            return;
        if (std::shared_ptr<Graph> graph = captured_graph(stream)) {
            require(graph->allocated.erase(base));
            graph->memory.emplace_back(base, [](void *freed) { (void)hipFree(freed_into_cache = freed); });
            return enqueue(stream, {hipGraphNodeTypeMemFree});
        }
        if (auto block = block_at(base)) // the pool may lend it again at once
            gfxisa::sanitizer::access(runtime().memory, timeline_of(stream), {base, block->size}, true, "hipFreeAsync");
        release(base, false, hipErrorInvalidValue);
    });
}

hipError_t hipHostFree(void *base) {
    auto block = block_at(base);
    return block && block->type != hipMemoryTypeHost ? api([] { require(false); }) : hipFree(base);
}

hipError_t hipFreeHost(void *base) { return hipHostFree(base); }

hipError_t hipHostRegister(void *base, size_t size, unsigned flags) {
    return on_device([&] {
        require(base && size);
        std::lock_guard lock(heap().mutex);
        require(runtime().memory.map(base, size, !(flags & hipHostRegisterReadOnly)),
                hipErrorHostMemoryAlreadyRegistered);
        gfxisa::sanitizer::share_with_host(runtime().memory, base, size, false);
        heap().blocks[base] = {size, hipMemoryTypeHost, flags, true, current_card, nullptr, ++heap().last_serial};
    });
}

hipError_t hipHostUnregister(void *base) {
    return on_device([&] { release(base, true, hipErrorHostMemoryNotRegistered); });
}

hipError_t hipHostGetDevicePointer(void **device, void *host, unsigned) {
    return on_device([&] {
        require(block_holding(host).has_value());
        out(device) = host;
    });
}

hipError_t hipHostGetFlags(unsigned *flags, void *host) {
    return on_device([&] {
        auto block = block_holding(host);
        require(block && block->type == hipMemoryTypeHost);
        out(flags) = block->flags;
    });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *address) {
    return on_device([&] {
        void *pointer = const_cast<void *>(address);
        if (auto block = block_holding(address))
            out(attributes) = {block->type,
                               block->card,
                               pointer,
                               block->type == hipMemoryTypeDevice ? nullptr : pointer,
                               block->type == hipMemoryTypeManaged,
                               block->flags};
        else
            out(attributes) = {hipMemoryTypeUnregistered, hipInvalidDeviceId, nullptr, nullptr, 0, 0};
    });
}

hipError_t hipPointerGetAttribute(void *value, hipPointer_attribute attribute, hipDeviceptr_t address) {
    return on_device([&] {
        auto block = block_holding(address);
        auto allocation = allocation_of(address);
        require(value && block && allocation);
        auto give = [&]<class T>(T answer) { *static_cast<T *>(value) = answer; };
        switch (attribute) {
        case HIP_POINTER_ATTRIBUTE_MEMORY_TYPE:
            return give(block->type);
        case HIP_POINTER_ATTRIBUTE_HOST_POINTER:
            require(block->type != hipMemoryTypeDevice);
            return give(address);
        case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER:
            return give(address);
        case HIP_POINTER_ATTRIBUTE_BUFFER_ID:
            return give(uint32_t(block->serial));
        case HIP_POINTER_ATTRIBUTE_IS_MANAGED:
            return give(block->type == hipMemoryTypeManaged);
        case HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            return give(block->card);
        case HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            return give(allocation->base);
        case HIP_POINTER_ATTRIBUTE_RANGE_SIZE:
            return give(allocation->size);
        case HIP_POINTER_ATTRIBUTE_MAPPED:
        case HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS:
            return give(true);
        case HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
            return give(block->pool);
        default:
            throw hipErrorNotSupported;
        }
    });
}

hipError_t hipDrvPointerGetAttributes(unsigned count, hipPointer_attribute *attributes, void **values,
                                      hipDeviceptr_t address) {
    hipError_t status = on_device([&] { require(count && attributes && values); });
    for (unsigned index = 0; index < count && status == hipSuccess; ++index)
        status = hipPointerGetAttribute(values[index], attributes[index], address);
    return status;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t address) {
    return on_device([&] {
        auto allocation = allocation_of(address);
        require(allocation.has_value(), hipErrorNotFound);
        if (base)
            *base = reinterpret_cast<void *>(allocation->base);
        if (size)
            *size = allocation->size;
    });
}

hipError_t hipMemPtrGetInfo(void *address, size_t *size) { return hipMemGetAddressRange(nullptr, size, address); }

hipError_t hipMemGetInfo(size_t *free, size_t *total) {
    return on_device([&] {
        std::lock_guard lock(heap().mutex);
        if (free)
            *free = total_memory() - heap().used_on[current_card];
        if (total)
            *total = total_memory();
    });
}

// Host and device share one memory, so there is nothing to move.
hipError_t hipMemPrefetchAsync(const void *address, size_t, int, hipStream_t) { return check_known(address); }
hipError_t hipMemAdvise(const void *address, size_t, hipMemoryAdvise, int) { return check_known(address); }
hipError_t hipStreamAttachMemAsync(hipStream_t, void *address, size_t, unsigned) { return check_known(address); }
