// What a memory instruction does once its addresses are known. Every address space shares these.
#pragma once

#include "families.h"

namespace gfxisa {

struct Access {
    const u64 *addresses; // on the host, checked
    Mask active;
    u32 *result;
    const u32 *data, *compare;
    bool sramecc;
};

struct Transfer {
    enum Kind : u8 { Load, Store, Atomic };
    enum Update : u8 { None, Integer, Real, Swap, CompareSwap }; // what an atomic does
    Kind kind;
    u8 bytes;
    void (*run)(const Access &);
    // For when all lanes are active, and their elements follow each other. Not every transfer has it.
    Clones<void(u32 *registers, u64 address, int lanes)> run_consecutive;
    Update update = None;
    u32 kept = 0; // the half of its register that a 16-bit load leaves, unless ECC clears it

    const char *verb() const { return kind == Load ? "read" : kind == Store ? "write" : "atomic update"; }
};

// By the part of the mnemonic after global_, flat_, scratch_, buffer_ or ds_, and without ds_'s _rtn.
const Transfer *find_transfer(std::string_view name, const Processor &processor);

// Whether it is a global_ instruction that the sanitizer does not watch.
bool is_global_access(const Instruction &instruction);

// Where a memory instruction keeps its operands among the sources.
namespace slot {
inline constexpr int address = 0, base = 1, data = 2, compare = 3, buffer_offset = 3;
}

} // namespace gfxisa
