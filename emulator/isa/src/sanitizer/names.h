// Which array an access means. Machine code does not say: `a[i + 64]` and `b[i]` may be one instruction. But the line
// tables give each access its column, and the source has a name there.
#pragma once

#include "instructions/transfer.h"
#include "source_lines.h"

namespace gfxisa::sanitizer {

struct NamedArray {
    std::string name;
    bool is_shared;          // or else it may be a __device__ or __constant__ variable
    const void *declaration; // of a shared one; null for the dynamic ones
    u32 least_element;       // in bytes
    // Of a shared one, or 0 where it is not known, or the declaration may stand for several arrays.
    u32 bytes;
    bool is_declared; // in that file; otherwise it may be a pointer
};

// Nothing unless the source is at hand, and plainly reads, writes or updates a variable or an element of one there. It
// may do so through a macro, a pointer that has only ever pointed into one array, or an inlined function's parameter.
std::optional<NamedArray> array_at(const SourceLines &lines, u32 address, Transfer::Kind kind);

} // namespace gfxisa::sanitizer
