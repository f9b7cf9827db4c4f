// Carries marks along with the values of a wave: through its registers, the LDS, scratch and global memory.
#pragma once

#include "record.h"
#include "rules.h"

namespace gfxisa::widths {

// What the waves of a workgroup share.
struct WorkgroupFlow {
    void start(LaunchRecord *launched, u32 workgroup_number, size_t lds_dwords);

    LaunchRecord *record = nullptr; // null unless launches are recorded
    u32 number;
    std::vector<Mark> lds;
    // One of them took a branch that could have gone the other way. From then on, all that they write may be anything.
    bool has_wandered = false;
};

class WaveFlow {
public:
    void start(Wave &followed, WorkgroupFlow &of);

    bool is_recorded() const { return workgroup->record; }

    // These come before and after every instruction that the wave runs.
    void begin(const Instruction &instruction);
    void end(const Instruction &instruction);

    // The first two come before the transfer, and the others after it.
    void access_global(const Instruction &instruction, const u64 *addresses, Mask active);
    void access_lds(const Instruction &instruction, const u64 *addresses, Mask active);
    void access_scratch(const Instruction &instruction, const u32 *offsets, Mask active);
    void load_scalars(const Instruction &instruction, u64 address, u32 bytes);

private:
    // Until an instruction writes half of it, both halves have the marks of the first.
    struct Register {
        Marks halves[2];
        bool is_split;
    };

    bool is_followed() const { return workgroup->record->is_followed(); }
    void wander();

    Register &vector(u32 index) { return registers.data<Register>()[std::min<u32>(index, vgpr::count - 1)]; }
    Mark mark_at(u32 index, int lane);
    void read(const Operand &operand, u32 dword, Marks &marks);
    void read_whole(const Operand &operand, Marks &marks);
    Mark across_lanes(const Operand &operand);
    void write(const Operand &result, u32 dword, const Marks &marks, Mask lanes);
    void write(const Operand &result, u32 dwords, Mark mark, Mask lanes);
    void set_flags(const Instruction &instruction, bool open);

    Mask permute(const Dpp &dpp, u32 *values) const;
    void read_reals(const Instruction &instruction, int slot, Reals &reals);
    void begin_real(const Instruction &instruction, const Rule &rule);
    void end_real(const Instruction &instruction);
    void compute_bits(const Instruction &instruction, const Rule &rule);
    void select(const Instruction &instruction);
    void compute_scalar(const Instruction &instruction, const Rule &rule);
    void cross_lanes(const Instruction &instruction, const Rule &rule);
    void multiply_matrices(const Instruction &instruction, const Rule &rule);

    void begin_access(const Instruction &instruction);
    template <class CellOf>
    void transfer(const Instruction &instruction, const u64 *addresses, Mask active, CellOf cell_of);
    Mark stored(const Instruction &instruction, u32 dword, int lane);
    Mark updated(const Instruction &instruction, const u64 *addresses, Mask active, int lane, Mark cell);
    void load(const Instruction &instruction, u32 dword, int lane, Mark mark);
    static void note(Buffer &buffer, u64 address, u32 bytes, bool reads, u32 by);
    Mark unbuffered(u64 address) const;

    Wave *wave;
    WorkgroupFlow *workgroup;
    Pages registers;
    std::array<Mark, sgpr::count> scalars;
    std::vector<Mark> scratch;
    ArgumentFlow arguments;

    // Of the instruction in hand.
    Mask astray; // the lanes whose address could have been another
    std::optional<Law> pending;
    Mask written;
    std::array<Reals, 3> sources;
};

} // namespace gfxisa::widths
