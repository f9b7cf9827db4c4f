#include "sites.h"

#include "fault.h"
#include "instructions/transfer.h"
#include "shadow.h"

namespace gfxisa::sanitizer {
namespace {

constexpr size_t longest_spin = 24, farthest_compare_swap = 160; // in instructions

// The code from an address on, as it lies in memory, whatever its branches do.
class Listing {
public:
    Listing(Program &program, u8 lanes, u32 address)
        : program(program), pc(reinterpret_cast<u64>(program.image.data()) + address), context{lanes} {}

    // Null at the end of the function.
    const Instruction *next() {
        if (rest.empty()) {
            if (ender.starts_with("s_endpgm") || ender.starts_with("s_setpc") || ender.starts_with("s_set_pc"))
                return nullptr;
            const Block &block = program.block_at(pc, context);
            context = block.end_context;
            rest = block.code;
            pc = block.end_pc;
            if (rest.empty())
                return nullptr;
            ender = program.assembly_at(rest.back().address, context.lanes);
        }
        const Instruction *instruction = &rest.front();
        rest = rest.subspan(1);
        return instruction;
    }

    // These are about the instruction that next() gave last.
    bool at_barrier() const { return rest.empty() && ender.starts_with("s_barrier"); }
    bool at_branch() const { return rest.empty() && (ender.starts_with("s_cbranch") || ender.starts_with("s_branch")); }
    u32 target(const Instruction &branch) const { return branch.address + 4 + i16(branch.immediate) * 4; }

private:
    Program &program;
    u64 pc;
    Context context;
    std::span<const Instruction> rest;
    std::string ender;
};

bool overwrites(const Instruction &instruction, const Operand &operand) {
    const Operand &result = instruction.result;
    if (operand.kind == Operand::Absent || result.kind != operand.kind ||
        result.index >= operand.index + operand.dwords || operand.index >= result.index + result.dwords)
        return false;
    // The compiler may set a constant address anew each time.
    return instruction.effect != Effect::Computes ||
           std::ranges::any_of(instruction.sources, [](const Operand &source) {
               return source.kind == Operand::Vector || source.index != sgpr::zero;
           });
}

bool only_waits(Program &program, u8 lanes, u32 start, u32 end, const Instruction &load) {
    Listing loop(program, lanes, start);
    for (size_t length = 0; length < longest_spin; ++length) {
        const Instruction *instruction = loop.next();
        if (!instruction || loop.at_barrier() || overwrites(*instruction, load.sources[slot::address]) ||
            overwrites(*instruction, load.sources[slot::base]) ||
            (instruction->effect == Effect::Accesses && instruction->transfer &&
             instruction->transfer->kind != Transfer::Load))
            return false;
        if (instruction->address == end)
            return true;
    }
    return false;
}

bool is_spin(Program &program, u8 lanes, u32 address) {
    Listing listing(program, lanes, address);
    const Instruction *load = listing.next(), *instruction;
    for (size_t length = 0; length < longest_spin && (instruction = listing.next()); ++length)
        if (listing.at_branch() && listing.target(*instruction) <= address)
            return only_waits(program, lanes, listing.target(*instruction), instruction->address, *load);
    return false;
}

// The compiler may copy a spin's first round out of its loop.
bool is_spin_or_its_first_round(Program &program, u8 lanes, u32 address) {
    Listing listing(program, lanes, address);
    const Instruction *load = listing.next(), *instruction = load;
    for (size_t length = 0; length < longest_spin && instruction && !listing.at_barrier(); ++length) {
        if (instruction->effect == Effect::Accesses) {
            if (instruction->transfer != load->transfer || instruction->immediate != load->immediate)
                return false;
            if (is_spin(program, lanes, instruction->address))
                return true;
        }
        instruction = listing.next();
    }
    return false;
}

bool is_before_compare_swap(Program &program, u8 lanes, u32 address) {
    Listing listing(program, lanes, address);
    const Instruction *instruction;
    for (size_t length = 0; length < farthest_compare_swap && (instruction = listing.next()) && !listing.at_barrier();
         ++length)
        if (instruction->effect == Effect::Accesses && instruction->transfer &&
            instruction->transfer->update == Transfer::CompareSwap)
            return true;
    return false;
}

bool ask(std::optional<bool> &answer, bool question(Program &, u8, u32), const Site &site, Program &running) {
    try {
        if (!answer && site.program == &running)
            answer = question(running, site.lanes, site.address);
    } catch (const LaneFault &) { // the listing ran off the end of the code
        answer = false;
    }
    return answer.value_or(false);
}

} // namespace

u32 Sites::add(Site site) {
    if (sites.size() == stamp::site_limit)
        fail(FaultKind::Unsupported, "the sanitizer follows at most %u memory instructions in one process",
             stamp::site_limit);
    sites.push_back(std::move(site));
    return sites.size() - 1;
}

u32 Sites::add(const Dispatch &dispatch, const Instruction &instruction) {
    Site site{"", dispatch.program.lines, &dispatch.program, instruction.address, u8(dispatch.lanes)};
    if (instruction.effect == Effect::Accesses) {
        const Transfer *transfer = instruction.transfer; // null for a scalar load
        u32 bytes = transfer ? transfer->bytes : instruction.result.dwords * instruction.result.field.bits / 8;
        site.action = text("%s of %u byte%s", transfer ? transfer->verb() : "read", bytes, bytes == 1 ? "" : "s");
        site.stores = transfer && transfer->kind == Transfer::Store;
    }
    return add(std::move(site));
}

u32 Sites::of_call(std::string_view what, bool writes) {
    std::string action = (writes ? "write in " : "read in ") + std::string(what);
    u32 &number = calls[action];
    return number ? number : number = add({action});
}

Place Sites::place(u32 number, const std::string *kernel, std::string actor) const {
    const Site &site = sites[number];
    return {site.action, kernel ? demangled(*kernel) : "", std::move(actor),
            site.lines ? site.lines->at(site.address) : Frames{}, site.address};
}

bool Sites::spins(u32 number, Program &running) {
    return ask(sites[number].spins, is_spin_or_its_first_round, sites[number], running);
}

bool Sites::precedes_compare_swap(u32 number, Program &running) {
    return ask(sites[number].precedes_compare_swap, is_before_compare_swap, sites[number], running);
}

} // namespace gfxisa::sanitizer
