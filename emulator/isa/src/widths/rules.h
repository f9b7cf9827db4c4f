// What each instruction does with what is followed through it, as its name tells.
#pragma once

#include "instructions/transfer.h"
#include "program.h"
#include "rounding.h"

namespace gfxisa::widths {

struct Rule {
    enum Kind : u8 {
        Real,
        Bits,
        Move,
        Select,
        Scalar,
        Branch,
        CrossLane,
        Swap,
        ReadLane,
        WriteLane,
        Matrix,
        Opaque,
        Lost
    };
    // Which bytes of its sources each byte of its result comes from. These are the ways to get a field out of a dword.
    enum class Bytes : u8 { All, Same, And, Chosen, Left, Right, Field, Bit, LowByte, LowHalf };

    Kind kind = Opaque;
    Law law = Law::Unknown;
    Bytes bytes = Bytes::All;
    bool shifts_right = false, reads_scc = false, writes_scc = false, writes_exec = false, reads_vcc = false;
    bool selects = false;                            // between two dwords, by SCC
    bool counts_lanes = false;                       // or may, if its source is a ballot
    Type operands = Type::None, result = Type::None; // of a matrix
    int depth = 0;
};

// For an instruction that does not reach memory.
const Rule &rule_of(const Instruction &instruction, Program &program, int lanes);

// The same for one that does.
struct Habits {
    bool stores_high = false;
    Type type = Type::None; // of a float atomic
};

const Habits &habits_of(const Transfer &transfer, const Processor &processor);

} // namespace gfxisa::widths
