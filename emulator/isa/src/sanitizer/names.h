// Which array an access means. Machine code does not say: `a[i + 64]` and `b[i]` may be one instruction. But the line
// tables give each access its column, and the source has a name there.
#pragma once

#include "instructions/transfer.h"
#include "source_lines.h"

namespace gfxisa::sanitizer {

struct NamedArray {
    std::string name;
    bool is_shared;          // or else it may be a __device__ or __constant__ variable
    const void *declaration; // of a shared one
    u32 least_element;       // in bytes
};

// Nothing unless the source is at hand, and plainly reads, writes or updates a variable or an element of one there.
std::optional<NamedArray> array_at(const SourceLines &lines, u32 address, Transfer::Kind kind);

} // namespace gfxisa::sanitizer
