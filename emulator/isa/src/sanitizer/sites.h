// The instructions and calls that stamps name, and the idioms that make an unordered access right.
#pragma once

#include "dispatch.h"
#include "findings.h"
#include "names.h"

namespace gfxisa::sanitizer {

// Whether the assembly's mnemonic has one of these in it.
bool mentions(std::string_view assembly, std::initializer_list<std::string_view> words);

struct Site {
    std::string action;
    // The rest is for an instruction. Its program may since have been unloaded.
    std::shared_ptr<const SourceLines> lines;
    const Program *program = nullptr;
    u32 address = 0;
    u8 lanes = 0;
    bool stores = false;          // a write that reads nothing
    bool is_half_of_pair = false; // such as ds_read2_b32; known with `array`
    std::optional<bool> spins, precedes_compare_swap, is_taken_on_trust, is_read_back, masks, is_called_atomic;
    std::optional<std::optional<NamedArray>> array;
    std::vector<std::span<std::byte>> variables; // those of the code object that have that array's name
};

// They are numbered from 1, and last as long as the process.
class Sites {
public:
    Sites() : sites(1) {}

    u32 of(const Dispatch &dispatch, const Instruction &instruction) {
        return instruction.site ? instruction.site : instruction.site = add(dispatch, instruction);
    }
    u32 of_call(std::string_view what, bool writes);
    const Site &operator[](u32 number) const { return sites[number]; }

    Place place(u32 number, const std::string *kernel, std::string actor) const;

    // These look at the code round a load. They are false for one that is not in `running`, unless already known.

    // It is in a short loop that only reads, at one address, until it changes. That is how a flag in the LDS is read:
    // there an atomic load and a plain one are the same instruction.
    bool spins(u32 number, Program &running);
    // It gets the first guess for a compare-and-swap, as the compiler's own loops for float atomics do.
    bool precedes_compare_swap(u32 number, Program &running);
    // It is volatile, and its value is stored without being tested.
    bool is_taken_on_trust(u32 number, Program &running);

    // These look at the code round a store.

    // It is in a loop that reads its address next, which is how lanes find out whose value stayed.
    bool is_read_back(u32 number, Program &running);
    // Its value is a sum or a product, of which the load's is a part.
    bool adds_to(u32 store, u32 load, Program &running);

    // It is the work of a function such as atomic_load(), by the line tables.
    bool is_called_atomic(u32 number);

    // It clears bits, or sets those of a constant.
    bool masks(const Dispatch &dispatch, const Instruction &instruction);

    // The array that the source names at an access, or null.
    const NamedArray *array_of(const Dispatch &dispatch, const Instruction &access);

private:
    u32 add(const Dispatch &dispatch, const Instruction &instruction);
    u32 add(Site site);

    std::deque<Site> sites;
    std::map<std::string, u32> calls;
    std::map<std::pair<u32, u32>, std::optional<bool>> sums; // by the store and the load
};

} // namespace gfxisa::sanitizer
