// The processors that are emulated. Whatever differs from one to the next is a column here.
#pragma once

#include <cstdint>
#include <string_view>

namespace gfxisa {

// How 8-bit floats are encoded: AMD's own way, with one NaN and no infinity or negative zero, or as OCP standardised.
enum class Float8 { None, Fnuz, Ocp };

struct Processor {
    std::string_view name;
    unsigned elf_machine;     // EF_AMDGPU_MACH, in a code object's flags
    std::string_view generic; // the generic processor whose code it also loads
    int major, minor;         // as HIP reports them
    uint32_t wavefront_size;
    uint32_t lds_bytes, lds_granule;
    Float8 float8;
    bool flushes_matrix_denormals; // of f16 and bf16 products
    int compute_units, dies;       // of the card that is emulated; a generic processor has none

    constexpr bool is_card() const { return compute_units > 0; }
};

// The cards are the MI210, the MI300X and the MI350X.
inline constexpr Processor processors[] = {
    {"gfx90a", 0x3f, "", 9, 0, 64, 64 << 10, 512, Float8::None, true, 104, 1},
    {"gfx942", 0x4c, "gfx9-4-generic", 9, 4, 64, 64 << 10, 512, Float8::Fnuz, false, 304, 8},
    {"gfx950", 0x4f, "gfx9-4-generic", 9, 5, 64, 160 << 10, 1280, Float8::Ocp, false, 256, 8},
    {"gfx9-4-generic", 0x5f, "", 9, 4, 64, 64 << 10, 512, Float8::None, false, 0, 0},
};

// These give null for a processor that is not emulated.
constexpr const Processor *processor_named(std::string_view name) {
    for (const Processor &processor : processors)
        if (processor.name == name)
            return &processor;
    return nullptr;
}

constexpr const Processor *processor_of_elf(uint32_t flags) {
    for (const Processor &processor : processors)
        if (processor.elf_machine == (flags & 0xff))
            return &processor;
    return nullptr;
}

} // namespace gfxisa
