// The host's side of ROCm's hostcall protocol, which device printf() and assert() use.
// The layouts are those of hostcall_impl.cl and services.cl in ROCm's device libraries.
#pragma once

#include "simd.h"

#include <map>
#include <string>
#include <vector>

namespace gfxisa {

class Hostcalls {
public:
    // A wave holds one packet at a time. Packet 0 ends a list.
    static constexpr u64 packet_count = 64;

    struct Header {
        u64 next;
        Mask active;
        u32 service, control;
    };
    using Payload = std::array<u64, 8>;

    // What the kernel is given the address of.
    struct Buffer {
        Header *headers;
        Payload (*payloads)[most_lanes];
        u64 *doorbell;
        u64 free_stack, ready_stack, index_mask;

        u64 signal[8];
        Header header_storage[packet_count];
        Payload payload_storage[packet_count][most_lanes];
    } buffer;

    // The last line that the kernel wrote to stderr, which is how assert() explains itself.
    std::string last_error;

    void reset();
    // Answers the waiting packets, and says whether there were any.
    bool serve();

private:
    void receive(Payload &payload);

    std::map<u64, std::vector<u64>> messages;
    u64 next_message = 0;
};

} // namespace gfxisa
