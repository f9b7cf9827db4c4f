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
    // The offsets in the LDS at which one instruction's accesses have started.
    struct Reach {
        const NamedArray *array;
        u32 site, bytes, workgroup, wave;
        u32 lowest = ~0u, highest = 0;

        // Its array has a byte at or below the first of these, and one at or above the second.
        std::pair<u32, u32> certain() const;
    };

    void report(const Reach &one, const Reach &other);

    LaunchWatch &launch;
    llvm::MapVector<u32, Reach> reaches; // by site
};

} // namespace gfxisa::sanitizer
