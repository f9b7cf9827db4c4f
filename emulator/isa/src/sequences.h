// Runs of vector arithmetic as lists of calls to their lane functions.
#pragma once

#include "instructions/families.h"

#include <deque>
#include <map>

namespace gfxisa {

// Reaching an instruction's lane function costs about as much as 32 lanes of it: its handler tests the mode and EXEC,
// spreads constants over the lanes, and packs flags into a mask that the next instruction unpacks. A sequence tests
// once, has its constants ready, and leaves flags in the lanes until it ends.
struct Sequence {
    // Of a wave's register, as an offset back from the wave's end; or of a constant, as an address.
    using Place = i64;
    struct Step {
        LaneFunction *compute;
        Place sources[4], result;
    };
    std::vector<Step> steps; // for when every lane is active, in the usual mode
    Code instructions;       // for the other times
};

// Those of one program.
class Sequences {
public:
    // Replaces each run in the block that gains by it with one instruction. No register may be indexed in it.
    void join(Code &code, int lanes);

    // Both halves of the value, in every lane.
    Sequence::Place constant(u64 value);

private:
    struct Constant {
        alignas(64) u32 dwords[2 * most_lanes];
    };
    std::deque<Sequence> kept;
    std::map<u64, Constant> constants;
};

} // namespace gfxisa
