#include "sites.h"

#include "fault.h"
#include "instructions/transfer.h"
#include "markers.h"
#include "shadow.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Path.h>

namespace gfxisa::sanitizer {
namespace {

constexpr size_t longest_spin = 24, farthest_compare_swap = 160, farthest_use = 400; // in instructions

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
        return is_marker(*instruction) ? next() : instruction;
    }

    // These are about the instruction that next() gave last.
    bool at_barrier() const { return rest.empty() && ender.starts_with("s_barrier"); }
    bool at_branch() const { return rest.empty() && (ender.starts_with("s_cbranch") || ender.starts_with("s_branch")); }
    bool at_jump() const { return rest.empty() && ender.starts_with("s_branch"); }
    bool at_call() const {
        return rest.empty() && mentions(ender, {"setpc", "swappc", "_pc_i64", "s_call"}) && !mentions(ender, {"get"});
    }
    u32 target(const Instruction &branch) const { return branch.address + 4 + i16(branch.immediate) * 4; }

private:
    Program &program;
    u64 pc;
    Context context;
    std::span<const Instruction> rest;
    std::string ender;
};

// The registers that hold something made from a chosen value, such as a load's, as a listing goes on.
class Flow {
public:
    enum Share : u8 { None, Derived, Summed };

    Share in(const Operand &operand) const {
        Share share = None;
        for (u32 dword = 0; dword < operand.dwords; ++dword)
            share = std::max(share, shares.lookup(key(operand, dword)));
        return share;
    }

    Share in_sources(const Instruction &instruction) const {
        Share share = None;
        for (const Operand &source : instruction.sources)
            share = std::max(share, in(source));
        return instruction.effect == Effect::Computes ? share : None;
    }

    void set(const Operand &result, Share share) {
        for (u32 dword = 0; result.kind != Operand::Absent && dword < result.dwords; ++dword)
            shares[key(result, dword)] = share;
    }

    // Whether that added any.
    bool take_in(const Flow &other) {
        bool grew = false;
        for (auto [where, share] : other.shares)
            if (share > shares.lookup(where)) {
                shares[where] = share;
                grew = true;
            }
        return grew;
    }

private:
    static u32 key(const Operand &operand, u32 dword) { return operand.kind << 16 | (operand.index + dword); }

    llvm::DenseMap<u32, Share> shares;
};

// Whether the loop only reads, and `load` has one address in every round. The compiler may set that anew each time.
// For a flat load with a scalar base, `load` is the addition that it starts with, whose last source is that base.
bool only_waits(Program &program, u8 lanes, u32 start, u32 end, const Instruction &load) {
    llvm::SmallVector<const Instruction *> body;
    for (Listing loop(program, lanes, start); body.empty() || body.back()->address != end;) {
        const Instruction *instruction = loop.next();
        if (!instruction || body.size() == longest_spin || loop.at_barrier() ||
            (instruction->effect == Effect::Accesses && instruction->transfer &&
             instruction->transfer->kind != Transfer::Load))
            return false;
        body.push_back(instruction);
    }
    Flow changing;
    for (const Instruction *instruction : body)
        changing.set(instruction->result, Flow::Derived);
    // The second round sees what the first has set after the load.
    bool varies = false;
    for (int round = 0; round < 2; ++round)
        for (const Instruction *instruction : body) {
            if (instruction->address == load.address && instruction->effect == load.effect)
                varies = changing.in(load.sources[slot::address]) ||
                         changing.in(load.sources[load.effect == Effect::Accesses ? slot::base : 2]);
            changing.set(instruction->result,
                         instruction->effect == Effect::Computes ? changing.in_sources(*instruction) : Flow::Derived);
        }
    return !varies;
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
    if (load && load->effect != Effect::Accesses) // the addition of a scalar base
        load = instruction = listing.next();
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

bool is_store(const Instruction &instruction) {
    return instruction.effect == Effect::Accesses && instruction.transfer &&
           instruction.transfer->kind == Transfer::Store;
}

bool is_sum(Program &program, u8 lanes, u32 load, u32 store) {
    Listing listing(program, lanes, load);
    Flow flow;
    const Instruction *instruction;
    for (size_t length = 0; length < farthest_use && (instruction = listing.next()); ++length) {
        if (instruction->address == store)
            return flow.in(instruction->sources[slot::data]) == Flow::Summed;
        Flow::Share share = instruction->address == load ? Flow::Derived : flow.in_sources(*instruction);
        if (share && instruction->address != load) {
            std::string assembly = program.assembly_at(instruction->address, lanes);
            // Lanes that exchange the value have agreed on it.
            if (mentions(assembly, {"permute", "swizzle", "readlane", "permlane", "dpp"}))
                return false;
            if (mentions(assembly, {"add", "sub", "mul", "mad", "fma", "mac", "xor", "dot"}))
                share = Flow::Summed;
        }
        flow.set(instruction->result, share);
    }
    return false;
}

// An atomic load of the device's scope has other modifiers, except on gfx908 and gfx90a.
bool is_volatile(llvm::StringRef assembly) {
    return assembly.contains("sc0 sc1") || assembly.contains("glc dlc") || assembly.contains("SCOPE_SYS");
}

// It follows every path from the load, round any loop, until that brings the value to no further register.
bool is_stored_untested(Program &program, u8 lanes, u32 load) {
    if (!is_volatile(program.assembly_at(load, lanes)))
        return false;
    std::map<u32, Flow> on_entry{{load, {}}};
    bool stored = false;
    size_t length = 0;
    for (llvm::SmallVector<u32> starts{load}; !starts.empty();) {
        u32 start = starts.pop_back_val();
        Flow flow = on_entry[start];
        for (Listing listing(program, lanes, start); const Instruction *instruction = listing.next();) {
            if (++length > 16 * farthest_use || listing.at_call())
                return false;
            Flow::Share share = instruction->address == load ? Flow::Derived : flow.in_sources(*instruction);
            bool stores = is_store(*instruction) && flow.in(instruction->sources[slot::data]);
            if (share || stores) {
                std::string assembly = program.assembly_at(instruction->address, lanes);
                // What goes to the stack or the LDS may be tested later.
                if (stores ? !mentions(assembly, {"global_"}) && !is_volatile(assembly)
                           : mentions(assembly, {"cmp", "s_and", "s_or", "s_xor"}))
                    return false;
            }
            stored |= stores;
            flow.set(instruction->result, share);
            if (listing.at_branch()) {
                auto [entry, is_new] = on_entry.try_emplace(listing.target(*instruction));
                if (entry->second.take_in(flow) || is_new)
                    starts.push_back(entry->first);
            }
            if (listing.at_jump())
                break;
        }
    }
    return stored;
}

bool is_read_back_in_loop(Program &program, u8 lanes, u32 address) {
    Listing listing(program, lanes, address);
    const Instruction *store = listing.next(), *instruction;
    bool read = false;
    for (size_t length = 0; length < longest_spin && (instruction = listing.next()) && !listing.at_barrier();
         ++length) {
        if (instruction->effect == Effect::Accesses && !read) {
            read = !is_store(*instruction) && instruction->immediate == store->immediate &&
                   instruction->sources[slot::address].index == store->sources[slot::address].index;
            if (!read)
                return false;
        }
        if (listing.at_branch() && listing.target(*instruction) <= address)
            return read;
    }
    return false;
}

// An access that was moved out of a loop has lost its place, and lies in the row of whatever comes before it. So it
// must be the only access of its row, and start the row or have its address or its value made in it.
bool owns_row(Program &program, u8 lanes, const Instruction &access) {
    auto [start, end] = program.lines->row_at(access.address);
    if (!end)
        return false;
    Listing row(program, lanes, start);
    Flow made;
    bool is_first = true;
    for (const Instruction *instruction; (instruction = row.next()) && instruction->address < end;) {
        if (instruction->address == access.address) {
            auto is_made = [&](int slot) { return made.in(access.sources[slot]); };
            if (!is_first && std::ranges::none_of(std::array{slot::address, slot::base, slot::data}, is_made))
                return false;
        } else if (instruction->effect == Effect::Accesses) {
            // The unrolled rounds of a loop share their row, and the first of them stands for all.
            return instruction->address > access.address && is_first;
        } else if (instruction->address < access.address) {
            is_first = false;
            made.set(instruction->result, Flow::Derived);
        }
    }
    return true;
}

// A variable in a namespace or a function ends in its own name.
std::vector<std::span<std::byte>> variables_named(const Program &program, const NamedArray &array) {
    const std::string &name = array.name;
    std::vector<std::span<std::byte>> found;
    for (const auto &[symbol, bytes] : program.globals)
        if (symbol.find(name) != symbol.npos && !symbol.ends_with(".kd") &&
            ("::" + demangled(symbol.substr(0, symbol.find('.')))).ends_with("::" + name))
            found.push_back(bytes);
    auto may_be_pointer = [&](std::span<std::byte> bytes) { return !array.is_declared && bytes.size() == sizeof(u64); };
    return llvm::any_of(found, may_be_pointer) ? decltype(found){} : found;
}

// Such as atomic_store(), AtomicLoad() or std::atomic_ref's store().
bool names_atomic_access(const Frame &frame) {
    std::string name = llvm::StringRef(frame.function).split('<').first.lower();
    std::erase(name, '_');
    bool is_of_library = frame.in_library() && llvm::sys::path::filename(frame.file).contains("atomic");
    return name.ends_with("atomicload") || name.ends_with("atomicstore") ||
           (is_of_library && (name == "load" || name == "store"));
}

bool ask(std::optional<bool> &answer, llvm::function_ref<bool(Program &, u8, u32)> question, const Site &site,
         Program &running) {
    try {
        if (!answer && site.program == &running)
            answer = question(running, site.lanes, site.address);
    } catch (const LaneFault &) { // the listing ran off the end of the code
        answer = false;
    }
    return answer.value_or(false);
}

} // namespace

bool mentions(std::string_view assembly, std::initializer_list<std::string_view> words) {
    std::string_view mnemonic = assembly.substr(0, assembly.find(' '));
    if (size_t join = assembly.find(" :: "); join != assembly.npos && mentions(assembly.substr(join + 4), words))
        return true;
    return std::ranges::any_of(words, [&](std::string_view word) { return mnemonic.find(word) != mnemonic.npos; });
}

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

bool Sites::is_taken_on_trust(u32 number, Program &running) {
    return ask(sites[number].is_taken_on_trust, is_stored_untested, sites[number], running);
}

bool Sites::is_read_back(u32 number, Program &running) {
    return ask(sites[number].is_read_back, is_read_back_in_loop, sites[number], running);
}

bool Sites::is_called_atomic(u32 number) {
    Site &site = sites[number];
    if (!site.is_called_atomic) {
        Frames frames = site.lines ? site.lines->exactly_at(site.address) : Frames{};
        site.is_called_atomic = !frames.empty() && names_atomic_access(frames.front());
    }
    return *site.is_called_atomic;
}

bool Sites::masks(const Dispatch &dispatch, const Instruction &instruction) {
    auto question = [&](Program &program, u8 lanes, u32 address) {
        std::string assembly = program.assembly_at(address, lanes);
        auto is_constant = [](const Operand &source) {
            return source.kind == Operand::Scalar && source.index == sgpr::zero;
        };
        return mentions(assembly, {"_and", "_bfi", "_bitop", "_perm_", "_bitset"}) ||
               (mentions(assembly, {"_or_"}) && !mentions(assembly, {"lshl"}) &&
                std::ranges::any_of(std::span(instruction.sources).first(2), is_constant));
    };
    Site &site = sites[of(dispatch, instruction)];
    return ask(site.masks, question, site, dispatch.program);
}

const NamedArray *Sites::array_of(const Dispatch &dispatch, const Instruction &access) {
    Site &site = sites[of(dispatch, access)];
    if (!site.array) {
        Program &program = dispatch.program;
        auto question = [&](Program &, u8 lanes, u32 address) {
            site.is_half_of_pair = mentions(program.assembly_at(address, lanes), {"read2", "write2", "_2addr"});
            return owns_row(program, lanes, access);
        };
        site.array.emplace();
        if (site.lines)
            *site.array = array_at(*site.lines, site.address, access.transfer ? access.transfer->kind : Transfer::Load);
        if (std::optional<bool> is_sure; *site.array && !ask(is_sure, question, site, program))
            site.array->reset();
        if (*site.array && !(*site.array)->is_shared)
            site.variables = variables_named(program, **site.array);
    }
    return *site.array ? &**site.array : nullptr;
}

bool Sites::adds_to(u32 store, u32 load, Program &running) {
    auto question = [&](Program &program, u8 lanes, u32 address) {
        return is_sum(program, lanes, address, sites[store].address);
    };
    return ask(sums[{store, load}], question, sites[load], running);
}

} // namespace gfxisa::sanitizer
