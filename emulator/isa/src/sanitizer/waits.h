// Finds registers that are read before a wait has covered the load that fills them.
//
// A wave counts its accesses, and a wait for N lets the latest N of one counter stay in flight. Every access is taken
// to finish in order, which can only hide a fault.
#pragma once

#include "markers.h"
#include "races.h"

namespace gfxisa::sanitizer {

// Before gfx12, scalar loads share the counter of the LDS.
enum Counter : u8 { vector_counter, lds_counter, scalar_counter, counter_count };

class Waits {
public:
    void start(WorkgroupRaces &of);

    void wait(const Instruction &marker);
    void issue(const Wave &wave, const Instruction &marker);
    // Before any other instruction.
    void check(const Wave &wave, const Instruction &instruction) {
        if (in_flight)
            check_registers(wave, instruction);
    }

private:
    struct Load {
        const Instruction *marker = nullptr;
        Mask lanes;
        std::array<u64, counter_count> turns; // in each of the marker's counters
    };

    Load &load_of(const Operand &operand, u32 dword);
    bool has_arrived(const Load &load) const;
    void check_registers(const Wave &wave, const Instruction &instruction);
    void report(const Wave &wave, const Instruction &load, const Instruction &use);

    WorkgroupRaces *workgroup;
    // These go on from one wave to the next, so that `loads` need not be cleared.
    std::array<u64, counter_count> issued{}, finished{};
    bool in_flight;
    std::vector<Load> loads; // the latest into each scalar register, then each vector register
};

} // namespace gfxisa::sanitizer
