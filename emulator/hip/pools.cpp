// Memory pools. A pool counts what it has lent but keeps nothing back, so a kernel that uses freed memory faults.
#include "capture.h"
#include "device.h"

namespace gfxhip {
namespace {

// Runs the body of an API function on a pool.
hipError_t on_pool(hipMemPool_t handle, llvm::function_ref<void(Pool &)> body) {
    return on_device([&] {
        Heap &heap = runtime().heap;
        std::lock_guard lock(heap.mutex);
        auto found = heap.pools.find(handle);
        require(found != heap.pools.end());
        body(found->second);
    });
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t *pool, int device) {
    return on_ordinal(device, [&] { out(pool) = default_pool(device); });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t *pool, int device) {
    return on_ordinal(device, [&] { out(pool) = runtime().heap.current_pools[device]; });
}

hipError_t hipDeviceSetMemPool(int device, hipMemPool_t pool) {
    return on_pool(pool, [&](Pool &chosen) {
        require(device == chosen.card, hipErrorInvalidDevice);
        runtime().heap.current_pools[device] = pool;
    });
}

hipError_t hipMemPoolCreate(hipMemPool_t *pool, const hipMemPoolProps *properties) {
    return on_device([&] {
        require(pool && properties && properties->allocType == hipMemAllocationTypePinned);
        require(properties->location.type == hipMemLocationTypeDevice);
        require(size_t(properties->location.id) < settings().visible.size());
        Heap &heap = runtime().heap;
        std::lock_guard lock(heap.mutex);
        *pool = reinterpret_cast<hipMemPool_t>(heap.last_pool += 16);
        heap.pools[*pool].card = properties->location.id;
        heap.pools[*pool].capacity = properties->maxSize ? properties->maxSize : SIZE_MAX;
    });
}

hipError_t hipMemPoolDestroy(hipMemPool_t pool) {
    return on_pool(pool, [&](Pool &doomed) {
        require(pool != default_pool(doomed.card));
        Heap &heap = runtime().heap;
        if (heap.current_pools[doomed.card] == pool)
            heap.current_pools[doomed.card] = default_pool(doomed.card);
        heap.pools.erase(pool);
    });
}

hipError_t hipMemPoolSetAccess(hipMemPool_t handle, const hipMemAccessDesc *changes, size_t count) {
    return on_pool(handle, [&](Pool &pool) {
        require(changes || count == 0);
        for (const auto &[location, flags] : std::span(changes, count)) {
            require(location.type == hipMemLocationTypeDevice);
            check_ordinal(location.id);
            require(flags == hipMemAccessFlagsProtReadWrite || location.id != pool.card, hipErrorInvalidDevice);
            pool.guests = (pool.guests & ~(1 << location.id)) | (flags != hipMemAccessFlagsProtNone) << location.id;
        }
    });
}

hipError_t hipMemPoolGetAccess(hipMemAccessFlags *flags, hipMemPool_t handle, hipMemLocation *location) {
    return on_pool(handle, [&](Pool &pool) {
        check_ordinal(out(location).id);
        bool reaches = location->id == pool.card || pool.guests >> location->id & 1;
        out(flags) = reaches ? hipMemAccessFlagsProtReadWrite : hipMemAccessFlagsProtNone;
    });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t) {
    return on_pool(pool, [](Pool &) {});
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t handle, hipMemPoolAttr attribute, void *value) {
    return on_pool(handle, [&](Pool &pool) {
        auto *bytes = static_cast<uint64_t *>(value);
        if (attribute == hipMemPoolAttrReleaseThreshold)
            out(bytes) = pool.release_threshold;
        else if (attribute == hipMemPoolAttrReservedMemCurrent || attribute == hipMemPoolAttrUsedMemCurrent)
            out(bytes) = pool.used;
        else if (attribute == hipMemPoolAttrReservedMemHigh || attribute == hipMemPoolAttrUsedMemHigh)
            out(bytes) = pool.most_used;
        else if (pool.reuse_policies.contains(attribute))
            out(static_cast<int *>(value)) = pool.reuse_policies[attribute];
        else
            require(false);
    });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t handle, hipMemPoolAttr attribute, void *value) {
    return on_pool(handle, [&](Pool &pool) {
        auto *bytes = static_cast<uint64_t *>(value);
        if (attribute == hipMemPoolAttrReleaseThreshold) {
            pool.release_threshold = out(bytes);
        } else if (attribute == hipMemPoolAttrReservedMemHigh || attribute == hipMemPoolAttrUsedMemHigh) {
            require(out(bytes) == 0);
            pool.most_used = pool.used;
        } else {
            require(pool.reuse_policies.contains(attribute));
            pool.reuse_policies[attribute] = out(static_cast<int *>(value));
        }
    });
}

hipError_t hipMallocFromPoolAsync(void **pointer, size_t size, hipMemPool_t pool, hipStream_t stream) {
    return on_stream(stream, [&] {
        require(pointer && pool);
        std::shared_ptr<Graph> graph = captured_graph(stream);
        *pointer = allocate(size, hipMemoryTypeDevice, 0, pool);
        if (graph) {
            graph->allocated.insert(*pointer);
            enqueue(stream, {hipGraphNodeTypeMemAlloc});
        }
    });
}

hipError_t hipMallocAsync(void **pointer, size_t size, hipStream_t stream) {
    hipMemPool_t pool = nullptr;
    hipError_t status = on_stream(stream, [&] { pool = runtime().heap.current_pools[card_of(stream)]; });
    return status == hipSuccess ? hipMallocFromPoolAsync(pointer, size, pool, stream) : status;
}
