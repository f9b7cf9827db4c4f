// The processors that are emulated. Whatever differs from one to the next is a column or a capability here.
// Which instructions each has is left to LLVM's disassembler.
#pragma once

#include <cstdint>
#include <string_view>

namespace gfxisa {

// How 8-bit floats are encoded: AMD's own way, with one NaN and no infinity or negative zero, or as OCP standardised.
enum class Float8 { None, Fnuz, Ocp };

enum class Capability : uint32_t {
    // The card.
    TargetFeatures = 1 << 0, // its target ID states sramecc and xnack
    PairedUnits = 1 << 1,    // two compute units work as one multiprocessor
    EitherWidth = 1 << 2,    // a kernel's descriptor chooses 32 or 64 lanes

    // What a wave starts with.
    PackedThreadIds = 1 << 3,      // x, y and z share v0
    ScratchOffset = 1 << 4,        // an SGPR has the wave's offset in scratch
    IdsInTrapRegisters = 1 << 5,   // the workgroup's ID is in ttmp7 and ttmp9, with 16 bits each for y and z
    SeparateAccumulators = 1 << 6, // as many AGPRs as VGPRs
    SharedAccumulators = 1 << 7,   // one allocation is split between VGPRs and AGPRs
    RegisterBanks = 1 << 8,        // 1,024 VGPRs, which s_set_vgpr_msb reaches
    IeeeModeBits = 1 << 9,         // MODE has the IEEE and DX10_CLAMP bits

    // Arithmetic.
    FlushesMatrixDenormals = 1 << 10, // of f16 and bf16 products
    True16 = 1 << 11,                 // each half of a VGPR is a register
    HalfWavePermute = 1 << 12,        // ds_permute and ds_bpermute stay within 32 lanes
    HighBf16Constants = 1 << 13,      // an inline bf16 constant is the high half of the f32 one
    OneScalarPerPair = 1 << 14,       // packed f32 arithmetic reads one SGPR for both halves

    // Memory.
    FlushesAtomicDenormals = 1 << 15, // of f32 sums in global memory
    PlainAtomicStores = 1 << 16,      // an atomic store is the same instruction as any other
    ReleasesByWaiting = 1 << 17,      // the caches write through, so a release only waits for the wave's stores
    StoreCounter = 1 << 18,           // stores are counted apart from loads
    RangeCheckModes = 1 << 19,        // a buffer's resource chooses how its range is checked
    WideResources = 1 << 20,          // a buffer has a base of 57 bits and a size of 45
    SignedOffsets = 1 << 21,          // a lane's offset from a scalar base is signed
    LaneInScratchAddress = 1 << 22,   // a flat address in scratch names its lane
};

struct Capabilities {
    constexpr Capabilities(Capability one) : bits(uint32_t(one)) {}
    uint32_t bits;
};
constexpr Capabilities operator|(Capabilities some, Capability more) { return Capability(some.bits | uint32_t(more)); }
constexpr Capabilities operator|(Capability one, Capability more) { return Capabilities(one) | more; }

struct Processor {
    std::string_view name;
    unsigned elf_machine;     // EF_AMDGPU_MACH, in a code object's flags
    std::string_view generic; // the generic processor whose code it also loads
    int major, minor;         // as HIP reports them
    uint32_t wavefront_size;  // as it reports it, and unless a kernel chooses
    uint32_t lds_bytes, lds_granule;
    Float8 float8;
    Capabilities capabilities;
    // Of the card that is emulated. A generic processor has none.
    int compute_units = 0, dies = 0;
    int waves_per_simd = 0, vgprs_per_simd_lane = 0, vgpr_granule = 0; // at `wavefront_size`

    static constexpr int simds_per_multiprocessor = 4;

    constexpr bool has(Capability capability) const { return capabilities.bits & uint32_t(capability); }
    constexpr bool is_card() const { return compute_units > 0; }
    constexpr int units_per_multiprocessor() const { return has(Capability::PairedUnits) ? 2 : 1; }
    constexpr int multiprocessors() const { return compute_units / units_per_multiprocessor(); }
};

namespace families {
using enum Capability;
inline constexpr Capabilities cdna = TargetFeatures | IeeeModeBits;
inline constexpr Capabilities early_cdna =
    cdna | ScratchOffset | FlushesAtomicDenormals | PlainAtomicStores | ReleasesByWaiting;
inline constexpr Capabilities cdna1 = early_cdna | SeparateAccumulators;
inline constexpr Capabilities cdna2 = early_cdna | PackedThreadIds | SharedAccumulators | FlushesMatrixDenormals;
inline constexpr Capabilities cdna3 = cdna | PackedThreadIds | SharedAccumulators;

inline constexpr Capabilities narrow = EitherWidth | PackedThreadIds | True16 | StoreCounter;
inline constexpr Capabilities rdna = narrow | PairedUnits | ReleasesByWaiting | RangeCheckModes;
inline constexpr Capabilities rdna3 = rdna | IeeeModeBits | HalfWavePermute | PlainAtomicStores;
inline constexpr Capabilities rdna4 = rdna | IdsInTrapRegisters;
inline constexpr Capabilities cdna5 = narrow | IdsInTrapRegisters | RegisterBanks | HighBf16Constants |
                                      OneScalarPerPair | WideResources | SignedOffsets | LaneInScratchAddress;
} // namespace families

// The cards are the MI100, MI210, MI300X, MI350X, RX 7900 XTX, Radeon 8060S, RX 9070 XT and MI455X.
// clang-format off
inline constexpr Processor processors[] = {
    {"gfx908", 0x30, "", 9, 0, 64, 64 << 10, 512, Float8::None, families::cdna1, 120, 1, 10, 256, 4},
    {"gfx90a", 0x3f, "", 9, 0, 64, 64 << 10, 512, Float8::None, families::cdna2, 104, 1, 8, 512, 8},
    {"gfx942", 0x4c, "gfx9-4-generic", 9, 4, 64, 64 << 10, 512, Float8::Fnuz, families::cdna3, 304, 8, 8, 512, 8},
    {"gfx950", 0x4f, "gfx9-4-generic", 9, 5, 64, 160 << 10, 1280, Float8::Ocp, families::cdna3, 256, 8, 8, 512, 8},
    {"gfx1100", 0x41, "gfx11-generic", 11, 0, 32, 64 << 10, 1024, Float8::None, families::rdna3, 96, 1, 16, 1536, 24},
    {"gfx1151", 0x4a, "gfx11-generic", 11, 5, 32, 64 << 10, 1024, Float8::None, families::rdna3, 40, 1, 16, 1536, 24},
    {"gfx1201", 0x4e, "gfx12-generic", 12, 0, 32, 64 << 10, 1024, Float8::Ocp, families::rdna4, 64, 1, 16, 1536, 24},
    {"gfx1250", 0x49, "", 12, 5, 32, 320 << 10, 2048, Float8::Ocp, families::cdna5, 256, 8, 16, 1024, 16},
    {"gfx9-4-generic", 0x5f, "", 9, 4, 64, 64 << 10, 512, Float8::None, families::cdna3},
    {"gfx11-generic", 0x54, "", 11, 0, 32, 64 << 10, 1024, Float8::None, families::rdna3},
    {"gfx12-generic", 0x59, "", 12, 0, 32, 64 << 10, 1024, Float8::Ocp, families::rdna4},
};
// clang-format on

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
