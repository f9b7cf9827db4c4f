// Finds uses of memory that was never written.
//
// When a wave loads such memory, it gets a twin: a copy of itself in which that memory holds something else. From then
// on every instruction runs on both. Whatever differs between them depends on the unwritten value, to the bit, with no
// rule needed for any instruction. It is a finding only when it reaches a branch, an address or global memory.
#pragma once

#include "races.h"

namespace gfxisa::sanitizer {

// The load that an unwritten value came from.
struct Origin {
    enum Space : u8 { Global, Lds, OutsideLds, SomeLanes, AllLanes }; // the last two read inactive lanes in a shuffle

    u32 site = 0; // 0 is none
    Space space = Global;
    u32 wave = 0;
    u64 address = 0; // or the offset in the LDS
    // What has been done to it since: bits were cleared or set as for a bit-field; it went through arithmetic on
    // floats.
    bool masked = false, rounded = false;
};

// The LDS as the twins of a workgroup see it.
struct TwinLds {
    void start(std::span<const u32> real);

    std::vector<u32> dwords;
    u64 distance;  // from the real one
    Origin stored; // of the latest unwritten value to be stored in it
};

class Twin {
public:
    void start(Wave &followed, WorkgroupRaces &of, TwinLds &twin_lds);

    // Null until the wave loads something unwritten, and again after each finding.
    Wave *wave = nullptr;

    // These two need the twin. The first runs the instruction on both waves.
    void compute(const Instruction &instruction);
    void check_addresses(const Instruction &instruction);

    // Before a write to global memory. Says whether it copies unwritten bytes.
    bool check_data(const Instruction &instruction, const u64 *addresses, Mask active);
    void report_atomic(const Instruction &instruction, u64 address);
    // After a load from global memory. `unwritten` has the lanes that met any such dword.
    void follow_load(const Instruction &instruction, const u64 *addresses, Mask active, Mask unwritten);
    void follow_scalar_load(const Instruction &instruction, u64 address, u32 bytes, bool unwritten);
    void follow_scratch(const Instruction &instruction);
    // Before and after a shuffle. What comes from an inactive lane is unwritten.
    void follow_shuffle(const Instruction &marker);
    // Runs the transfer in both LDSs.
    void access_lds(const Instruction &instruction, const u64 *addresses, Mask active);

private:
    void split();
    Mask differing(u16 first, u32 count) const;
    bool differs(const Operand &operand, Mask among) const;
    Mask undecided(const Instruction &comparison) const;
    Origin origin_of(std::span<const Operand> operands) const;
    void mark(const Operand &result, u32 count, const Origin &origin);
    u32 twin_dword(u64 dword) const;
    void report(const Instruction &use, const char *how, Origin origin);

    Wave *real;
    WorkgroupRaces *workgroup;
    TwinLds *lds;
    std::unique_ptr<Wave> storage;
    std::vector<u32> scratch;
    std::vector<Origin> origins; // for each vector register
    Origin of_scalars, of_scratch, latest;
    Mask unanswered; // the lanes of the shuffle in hand that read an inactive one
};

} // namespace gfxisa::sanitizer
