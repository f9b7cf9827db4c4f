// Finds an index that leaves its __shared__ or __device__ array for a neighbour, where the machine sees no fault.
#pragma once

#include "dispatch.h"
#include "names.h"

#include <llvm/ADT/MapVector.h>

namespace gfxisa::sanitizer {

// For one launch, as each kernel lays the LDS out in its own way.
class Arrays {
public:
    explicit Arrays(LaunchWatch &launch) : launch(launch) {}

    void access_lds(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active, u32 workgroup);
    void access_global(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active, u32 bytes,
                       u32 workgroup);

private:
    // The offsets in the LDS at which accesses have started.
    struct Span {
        u32 lowest = ~0u, highest = 0;
    };
    // Of one instruction. One for two addresses has the place of either, so it is not known which span is its array's.
    struct Reach {
        const NamedArray *array;
        u32 site, bytes;
        i32 immediate; // of the first span
        llvm::SmallVector<Span, 2> spans;
        u32 workgroup, wave;

        // Its array has a byte at or below the first of these, and one at or above the second.
        std::pair<u32, u32> certain() const;
        bool is_fixed() const { return spans.front().lowest >= spans.front().highest; }
        u32 lowest() const { return std::min(spans.front().lowest, spans.back().lowest); }
        u32 highest() const { return std::max(spans.front().highest, spans.back().highest); }
    };

    void check_common_base(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active,
                           u32 workgroup);
    void check_size(const Reach &low, const Reach &high);
    void report(const Reach &one, const Reach &other);

    LaunchWatch &launch;
    llvm::MapVector<u32, Reach> reaches;                             // by address
    std::map<u64, std::pair<const std::string *, size_t>> variables; // symbols and sizes, by address
};

} // namespace gfxisa::sanitizer
