// Fat binaries: clang's offload bundles, plain or compressed.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace gfxhip {

// HIP passes images without their size.
inline constexpr size_t unknown_size = size_t{1} << 40;

struct Selection {
    std::vector<std::byte> elf;       // empty when nothing loads on the device
    std::vector<std::string> targets; // everything that the image has code for
};

// The code object in `image` (a bundle or a bare ELF file) that fits the device best. Throws gfxisa::Fault.
Selection select_code_object(std::span<const std::byte> image);

} // namespace gfxhip
