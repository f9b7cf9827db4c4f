// The state of one wavefront, and the decoded instructions that act on it.
#pragma once

#include "simd.h"

#include <cstddef>
#include <cstring>
#include <gfxisa/processor.h>

namespace gfxisa {

// Scalar registers keep gfx9's numbers. After them come SCC, a pair that is always zero, and where `null` is written.
namespace sgpr {
inline constexpr u16 flat_scratch = 102, vcc = 106, ttmp = 108, m0 = 124, exec = 126, scc = 128, zero = 130,
                     discarded = 132, count = 148;
}

// AGPRs, or further banks, follow the first VGPRs. After them come each lane's number, a pair for a result that must
// wait, a pair for each source that has to be prepared, what a load holds between the instructions that it runs as, and
// pairs over which a sequence spreads scalar registers.
namespace vgpr {
inline constexpr u16 bank = 256, accumulators = bank, lane_id = 4 * bank, spare = lane_id + 1, prepared = spare + 2,
                     staged = prepared + 8, spread = staged + 4, spread_pairs = 16, count = spread + 2 * spread_pairs;
}

// Fields of the MODE register.
namespace mode {
inline constexpr u32 rounding = 0xf, denormals = 0xf0, dx10_clamp = 1 << 8, ieee = 1 << 9, f16_overflow = 1 << 23,
                     gpr_indexing = 1 << 27;
}

// The high dwords of flat addresses that mean LDS or scratch. No host address has them.
// The third is given to a kernel in place of a runtime service that the emulator lacks.
inline constexpr u32 lds_aperture = 0x10000, scratch_aperture = 0x20000000, missing_service_aperture = 0x30000;

// Zeros that follow a workgroup's LDS on the host. A read that is out of range is pointed at them.
inline constexpr u32 lds_tail_bytes = 48;

// How an instruction reads an operand. This decides what a constant means and where the sign bit is.
enum class Type : u8 { None, Flag, B16, B32, F16, PackedF16, BF16, PackedBF16, F32, B64, I64, F64 };

constexpr bool is_wide(Type type) { return type >= Type::B64; }
constexpr bool is_half(Type type) { return type == Type::B16 || type == Type::F16 || type == Type::BF16; }
inline bool is_float(Type type) { return type == Type::F16 || type == Type::F32 || type == Type::F64; }

// The part of a dword that SDWA or op_sel picks.
struct Field {
    u8 shift = 0, bits = 32;
    bool whole() const { return bits == 32; }
};
constexpr Field half(bool high) { return {u8(high ? 16 : 0), 16}; }

struct Operand {
    // The last three are as written. typed() turns them into Scalar: the zero register plus `value`.
    enum Kind : u8 { Absent, Vector, Scalar, Symbol, Integer, Literal, Real };

    u64 value = 0;
    u16 index = sgpr::zero;
    Kind kind = Absent;
    Type type = Type::None;
    u8 dwords = 1;
    Field field;
    bool negate : 1 = false;
    bool absolute : 1 = false;
    bool sign_extend : 1 = false;
    bool widen : 1 = false;     // an f16 or bf16 that a mixed-precision instruction reads as f32
    bool preserve : 1 = false;  // a destination that keeps the bits outside its field
    bool high_only : 1 = false; // a constant whose low half means nothing
};

struct Wave;
struct Instruction;
struct Sequence;
struct Transfer;
class Workgroup;
class WaveWatch;

using Handler = void(Wave &, const Instruction &);
// Computes every lane. Each flag (a comparison or a carry) is all ones or all zeros. What has a fourth source raises no
// flags, and gets that source in their place, so that all the arguments fit in the host's registers.
using LaneFunction = void(const u32 *, const u32 *, const u32 *, u32 *flags, u32 *result, int lanes);

// Data-parallel primitives: the first source is read from another lane.
struct Dpp {
    const i8 *source_lane = nullptr; // negative where there is none
    u8 row_mask = 0xf, bank_mask = 0xf;
    bool zero_fill = false, reads_inactive = false;
};

// What the sanitizer must know of an instruction, beyond its registers.
enum class Effect : u8 {
    Computes, // the same registers give the same result
    Accesses, // memory
    Fence,
    Outside, // its result or effect is outside the wave, as a clock's is
};

struct Instruction {
    Handler *run = nullptr;
    union {
        LaneFunction *compute = nullptr;
        const Transfer *transfer;
        const Sequence *sequence;
    };
    Operand result;
    std::array<Operand, 4> sources;
    u8 source_count = 0;
    bool writes_flags : 1 = false;
    bool writes_exec : 1 = false;
    bool clamp : 1 = false;
    bool ignores_mode : 1 = false;
    bool coherent : 1 = false;
    bool ends_block : 1 = false;
    bool signed_offset : 1 = false; // of each lane from a scalar base
    bool scaled_offset : 1 = false; // it counts elements
    Effect effect = Effect::Computes;
    mutable u32 site = 0; // the sanitizer's number for it
    u16 flags_index = 0;  // the mask register that gets the flags
    i32 immediate = 0;    // a memory or branch offset, or the output modifier as a power of two
    u32 address = 0;      // in the code object
    Dpp dpp;
};

// What an instruction's meaning depends on, beside its bytes.
struct Context {
    u8 lanes;
    u8 banks = 0; // two bits each for the VGPRs of three sources and a result
    bool operator==(const Context &) const = default;
};

struct Wave {
    enum class State : u8 { Running, Waiting, AtBarrier, Ended };
    // Where it is in a barrier that is split into a signal and a wait.
    enum class Barrier : u8 { Away, Signalled, Passed };

    u32 s[sgpr::count];
    u32 mode;
    State state;
    Barrier barrier;
    Context context;
    u64 pc; // of the block after the current one
    const Instruction *last, *next, *block_end;

    const Processor *processor;
    Workgroup *workgroup;
    u32 number; // in the workgroup
    std::byte *lds;
    u32 lds_bytes, lds_readable_bytes;
    // Dwords are interleaved across lanes as in hardware, so a spill is the copy of one register.
    u32 *scratch;
    bool *scratch_touched; // for each dword; the rest is poisoned when first used
    u32 scratch_bytes;

    u32 polled[2], fruitless_polls;
    bool sramecc;
    WaveWatch *watch = nullptr; // under the sanitizer

    alignas(64) u32 v[vgpr::count * most_lanes];

    u32 *vector(unsigned index) { return v + index * most_lanes; }
    u64 pair(unsigned index) const {
        u64 value;
        std::memcpy(&value, s + index, sizeof value);
        return value;
    }
    void set_pair(unsigned index, u64 value) { std::memcpy(s + index, &value, sizeof value); }
    // A mask takes one register at 32 lanes, and the next may hold something else.
    template <int lanes> Mask mask(unsigned index) const { return lanes == 32 ? s[index] : pair(index); }
    template <int lanes> void set_mask(unsigned index, Mask value) {
        lanes == 32 ? void(s[index] = value) : set_pair(index, value);
    }
    int lanes() const { return context.lanes; }
    Mask mask(unsigned index) const { return lanes() == 32 ? mask<32>(index) : mask<64>(index); }
    void set_mask(unsigned index, Mask value) {
        lanes() == 32 ? set_mask<32>(index, value) : set_mask<64>(index, value);
    }
    // EXEC's high half is kept zero at 32 lanes, so the default is right for both widths.
    template <int lanes = most_lanes> Mask exec() const { return mask<lanes>(sgpr::exec); }
    u32 scalar(const Operand &operand) const { return s[operand.index] + u32(operand.value); }
    u64 wide_scalar(const Operand &operand) const { return pair(operand.index) + operand.value; }

    // Rounds to nearest, keeps denormals and does not index registers.
    bool in_usual_mode() const {
        return (mode & (mode::rounding | mode::denormals | mode::gpr_indexing)) == mode::denormals;
    }

    // A wave that keeps reading the same values from coherent memory is waiting for another.
    void note_poll(u32 value) {
        fruitless_polls = value == polled[0] || value == polled[1] ? fruitless_polls + 1 : 0;
        polled[1] = polled[0];
        polled[0] = value;
        if (fruitless_polls > 256) {
            fruitless_polls -= 16; // its next turn is short, unless something has changed
            state = State::Waiting;
        }
    }
};

} // namespace gfxisa
