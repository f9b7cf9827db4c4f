// Which bytes of its arguments a launch uses. The others may hold anything: padding, a host's pointer, or the unset
// part of a structure such as PyTorch's TensorInfo. That a byte is loaded says nothing, as loads are wide and early.
// So bytes are traced through registers and scratch, and are used once they reach a branch, an address, other memory or
// another lane.
#pragma once

#include "rules.h"

#include <llvm/ADT/DenseMap.h>

namespace gfxisa::widths {

// For each byte of a dword, the number of the set of argument bytes that it was made from. 0 is the empty set.
using Trace = std::array<u16, 4>;

// For one launch.
class ArgumentUse {
public:
    explicit ArgumentUse(size_t bytes);

    const std::vector<bool> &used() const { return is_used; }

    Trace of(u64 offset, u32 bytes) const;
    void use(const Trace &trace);
    // Whether any of it is yet to be used.
    bool matters(const Trace &trace) const { return open(trace[0]) | open(trace[1]) | open(trace[2]) | open(trace[3]); }

    Trace join(const Trace &one, const Trace &other);
    // Each byte comes from all.
    Trace mixed(const Trace &trace);
    // Of (dword >> from) cut to `bits`. A negative `from` shifts left.
    Trace window(const Trace &trace, int from, int bits, bool is_signed = false);

private:
    u16 open(u16 set) const { return is_closed[set] ? 0 : set; }
    u16 unite(u16 one, u16 other);
    void use(u16 set);

    std::vector<bool> is_used;
    // Set N + 1 is byte N alone. One is closed once all of it is known to be used.
    std::vector<u8> is_closed;
    std::vector<const std::vector<u16> *> unions; // the sets after those
    std::map<std::vector<u16>, u16> numbers;
    llvm::DenseMap<u32, u16> united;
    size_t singles;
};

// For one wave.
class ArgumentFlow {
public:
    void start(Wave &followed, ArgumentUse &of);

    // These come before the instruction runs.
    void compute(const Instruction &instruction, const Rule &rule);
    void begin_access(const Instruction &instruction);

    void send(const Instruction &access, Mask active); // to global memory or the LDS
    void access_scratch(const Instruction &access, const u32 *offsets, Mask active);
    // `offset` counts from the first argument.
    void load(const Instruction &access, int lane, u64 offset);
    void load_scalars(const Instruction &access, u64 offset, u32 bytes);

private:
    using Row = std::array<Trace, most_lanes>;

    u32 dwords_of(const Operand &operand) const;
    bool matters(const Operand &operand) const;
    Trace in_row(u32 row, int lane) const;
    void set_row(u32 row, int lane, const Trace &trace);
    Trace read(const Operand &operand, u32 dword, int lane);
    u32 value_of(const Operand &operand, u32 dword, int lane) const;
    void write(const Operand &result, u32 dword, int lane, const Trace &trace);
    void clear(const Operand &result, u32 dwords, Mask lanes);
    void use(const Operand &operand, Mask lanes);
    void use_all();
    Trace implicit(const Rule &rule) const;
    Trace result_of(const Instruction &instruction, const Rule &rule, u32 dword, int lane);
    void set_flags(const Instruction &instruction, const Rule &rule, const Trace &trace);
    Trace stored(const Instruction &access, u32 dword, int lane);
    void loaded(const Instruction &access, u32 dword, int lane, const Trace &trace);

    Wave *wave;
    ArgumentUse *launch;
    std::array<Trace, sgpr::count> scalars;
    // The vector registers that may hold any, and after them the dwords of scratch.
    llvm::DenseMap<u32, Row> rows;
};

} // namespace gfxisa::widths
