// Copies and fills. Like a kernel's, their accesses must stay inside one allocation.
#include "capture.h"
#include "device.h"
#include "modules.h"

#include <cstdio>
#include <cstring>
#include <gfxisa/host_memory.h>

namespace gfxhip {
namespace {

struct Extent {
    size_t width, height = 1; // in bytes and rows

    size_t span(size_t pitch) const {
        require(pitch >= width, hipErrorInvalidPitchValue);
        size_t bytes;
        require(!__builtin_mul_overflow(pitch, height - 1, &bytes) && !__builtin_add_overflow(bytes, width, &bytes));
        return bytes;
    }
};

void check_range(const char *role, const void *address, size_t size, bool must_be_device) {
    require(address);
    if (auto block = any_collective_is_running() ? block_holding(address) : std::nullopt;
        block && block->type == hipMemoryTypeDevice)
        finish_collective_on(block->card);
    char text[200];
    if (auto allocation = allocation_of(address)) {
        size_t offset = reinterpret_cast<uintptr_t>(address) - allocation->base;
        if (offset <= allocation->size && size <= allocation->size - offset)
            return;
        std::snprintf(text, sizeof text, "%s, %zu bytes at offset %zu, runs past an allocation of %zu bytes", role,
                      size, offset, allocation->size);
    } else {
        if (!must_be_device)
            return;
        std::snprintf(text, sizeof text, "%s, %p, is not device memory: it is a host pointer, or was freed", role,
                      address);
    }
    fault(bad_copy, text);
}

struct Side {
    const void *address;
    size_t pitch;
};

// The sanitizer's view of a copy, or of a fill, which has no source.
void note_transfer(Side to, Side from, Extent extent, hipStream_t stream, bool async) {
    namespace sanitizer = gfxisa::sanitizer;
    if (!sanitizer::enabled())
        return;
    std::set<sanitizer::Stream> cards;
    // Work within cards' memory never holds up the host, and a copy with pageable memory or within the host's does.
    bool waits = false;
    int pinned = 0;
    for (const void *address : {to.address, from.address}) {
        auto block = block_holding(address);
        if (block && block->type == hipMemoryTypeDevice)
            cards.insert(block->card);
        else if (address)
            waits |= !block || !async || (block->type == hipMemoryTypeHost && ++pinned == 2);
    }
    // AMD's runtime hands work that is all on another card to that card's null stream, and waits for it.
    sanitizer::Stream asked = timeline_of(stream);
    sanitizer::Stream doer = cards.size() == 1 && !cards.contains(card_of(stream)) ? *cards.begin() : asked;
    const char *what = !from.address ? "hipMemset" : async ? "hipMemcpyAsync" : "hipMemcpy";
    sanitizer::stream_waits(doer, sanitizer::record(asked));
    sanitizer::access(runtime().memory, doer, {from.address, extent.width, extent.height, from.pitch}, false, what);
    sanitizer::access(runtime().memory, doer, {to.address, extent.width, extent.height, to.pitch}, true, what);
    sanitizer::stream_waits(asked, sanitizer::record(doer));
    if (waits && !is_replaying())
        wait_for_stream(stream);
}

void copy(void *to, size_t to_pitch, const void *from, size_t from_pitch, Extent extent, hipMemcpyKind kind,
          hipStream_t stream, bool async) {
    throw_pending_fault();
    bool both = kind == hipMemcpyDeviceToDevice || kind == hipMemcpyDeviceToDeviceNoCU;
    require(both || static_cast<unsigned>(kind) <= hipMemcpyDefault, hipErrorInvalidMemcpyDirection);
    if (!async)
        stream ? forbid_waiting_for(stream) : forbid_in_any_capture(hipErrorStreamCaptureImplicit);
    auto run = [=] {
        if (extent.width == 0 || extent.height == 0)
            return;
        check_range("the destination of a copy", to, extent.span(to_pitch), both || kind == hipMemcpyHostToDevice);
        check_range("the source of a copy", from, extent.span(from_pitch), both || kind == hipMemcpyDeviceToHost);
        note_transfer({to, to_pitch}, {from, from_pitch}, extent, is_replaying() ? nullptr : stream, async);
        for (size_t row = 0; row < extent.height; ++row)
            std::memmove(static_cast<char *>(to) + row * to_pitch, static_cast<const char *>(from) + row * from_pitch,
                         extent.width);
        if (gfxisa::sanitizer::enabled() && !runtime().memory.find(from))
            for (size_t row = 0; row < extent.height; ++row)
                gfxisa::sanitizer::take_as_written(runtime().memory, static_cast<char *>(to) + row * to_pitch,
                                                   extent.width);
    };
    enqueue(stream, {hipGraphNodeTypeMemcpy, run});
}

// A fill without a stream is one of the blocking functions.
template <class T>
hipError_t fill(void *to, size_t pitch, T value, size_t count, size_t height, std::optional<hipStream_t> given) {
    hipStream_t stream = given.value_or(nullptr);
    auto run = [=] {
        if (count == 0 || height == 0)
            return;
        require(count <= SIZE_MAX / sizeof(T));
        Extent extent{count * sizeof(T), height};
        check_range("the destination of a memset", to, extent.span(pitch), true);
        note_transfer({to, pitch}, {}, extent, is_replaying() ? nullptr : stream, given.has_value());
        for (size_t row = 0; row < height; ++row)
            for (size_t offset = 0; offset < extent.width; offset += sizeof(T))
                std::memcpy(static_cast<char *>(to) + row * pitch + offset, &value, sizeof(T));
    };
    return on_stream(stream, [&] {
        if (!given)
            forbid_in_any_capture(hipErrorStreamCaptureImplicit);
        enqueue(stream, {hipGraphNodeTypeMemset, run});
    });
}

template <class T> hipError_t fill(void *to, T value, size_t count, std::optional<hipStream_t> stream = {}) {
    return fill(to, count * sizeof(T), value, count, 1, stream);
}

void *in_variable(const void *symbol, size_t offset, size_t size) {
    std::span<std::byte> bytes = variable_of(symbol);
    if (offset > bytes.size() || size > bytes.size() - offset)
        fault(bad_copy, "a copy of " + std::to_string(size) + " bytes at offset " + std::to_string(offset) +
                            " runs past a variable of " + std::to_string(bytes.size()) + " bytes");
    return bytes.data() + offset;
}

hipError_t check_ordinals(int first, int second) {
    return on_ordinal(first, [&] { check_ordinal(second); });
}

} // namespace

hipError_t fill_rows(const hipMemsetParams &rows, hipStream_t stream) {
    size_t pitch = rows.height > 1 ? rows.pitch : rows.width * rows.elementSize;
    auto with = [&]<class T>(T value) { return fill<T>(rows.dst, pitch, value, rows.width, rows.height, stream); };
    return rows.elementSize == 1   ? with(uint8_t(rows.value))
           : rows.elementSize == 2 ? with(uint16_t(rows.value))
           : rows.elementSize == 4 ? with(uint32_t(rows.value))
                                   : hipErrorInvalidValue;
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
    return on_stream(stream, [&] { copy(to, to_pitch, from, from_pitch, {width, height}, kind, stream, true); });
}

hipError_t hipMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                       hipMemcpyKind kind) {
    return on_device([&] { copy(to, to_pitch, from, from_pitch, {width, height}, kind, nullptr, false); });
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
    return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
    return hipMemcpyWithStream(to, from, size, kind, nullptr);
}

hipError_t hipMemcpyWithStream(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
    return on_stream(stream, [&] { copy(to, size, from, size, {size}, kind, stream, false); });
}

hipError_t hipMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size,
                              hipStream_t stream) {
    hipError_t status = check_ordinals(to_device, from_device);
    return status == hipSuccess ? hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream) : status;
}

hipError_t hipMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size) {
    hipError_t status = check_ordinals(to_device, from_device);
    return status == hipSuccess ? hipMemcpy(to, from, size, hipMemcpyDeviceToDevice) : status;
}

#define DIRECTED_COPY(name, Source, kind)                                                                              \
    hipError_t name(void *to, Source *from, size_t size) { return hipMemcpy(to, from, size, kind); }                   \
    hipError_t name##Async(void *to, Source *from, size_t size, hipStream_t stream) {                                  \
        return hipMemcpyAsync(to, from, size, kind, stream);                                                           \
    }
DIRECTED_COPY(hipMemcpyHtoD, const void, hipMemcpyHostToDevice)
DIRECTED_COPY(hipMemcpyDtoH, void, hipMemcpyDeviceToHost)
DIRECTED_COPY(hipMemcpyDtoD, void, hipMemcpyDeviceToDevice)

hipError_t hipMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream) {
    return on_stream(stream,
                     [&] { copy(in_variable(symbol, offset, size), size, from, size, {size}, kind, stream, true); });
}

hipError_t hipMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset, hipMemcpyKind kind) {
    return on_device([&] { copy(in_variable(symbol, offset, size), size, from, size, {size}, kind, nullptr, false); });
}

hipError_t hipMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream) {
    return on_stream(stream,
                     [&] { copy(to, size, in_variable(symbol, offset, size), size, {size}, kind, stream, true); });
}

hipError_t hipMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset, hipMemcpyKind kind) {
    return on_device([&] { copy(to, size, in_variable(symbol, offset, size), size, {size}, kind, nullptr, false); });
}

#define FILL(name, Value, Element)                                                                                     \
    hipError_t name(void *to, Value value, size_t count) { return fill<Element>(to, value, count); }                   \
    hipError_t name##Async(void *to, Value value, size_t count, hipStream_t stream) {                                  \
        return fill<Element>(to, value, count, stream);                                                                \
    }
FILL(hipMemset, int, uint8_t)
FILL(hipMemsetD8, unsigned char, uint8_t)
FILL(hipMemsetD16, unsigned short, uint16_t)
FILL(hipMemsetD32, int, uint32_t)

hipError_t hipMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, hipStream_t stream) {
    return fill<uint8_t>(to, pitch, value, width, height, stream);
}

hipError_t hipMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    return fill<uint8_t>(to, pitch, value, width, height, std::nullopt);
}
