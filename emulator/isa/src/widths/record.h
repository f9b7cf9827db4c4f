// What a launch was given and what it wrote, kept in the folder GFXFORGE_EMULATOR_LAUNCHES so that `check` can compare
// cards of two widths. docs/reference/widths.md has the format and the limits.
#pragma once

#include "arguments.h"
#include "dispatch.h"
#include "marks.h"

#include <deque>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <set>

namespace llvm::json {
class Object;
}

namespace gfxisa::widths {

// Who last wrote a dword:
//
//     site, counted from 1: 24 bits | unused: 3 | atomically: 1 | which of its bytes any has written: 4
namespace writer {
inline constexpr u32 bytes = 0xf, atomic = 0x10, site_shift = 8;
}

// An allocation or a variable that the launch can reach.
struct Buffer {
    std::string name; // by how it is reached
    u64 base, size;
    u32 number;
    bool is_variable = false;
    std::optional<u64> digest; // taken at its first access, with each pointer as its place in `targets` and its offset
    std::vector<u32> targets;  // the numbers of the buffers that it points to
    std::vector<Mark> marks;   // empty while all are 0
    std::vector<u32> writers;  // empty until it is written
    std::vector<u32> visitors; // for each dword, the lowest workgroup that has accessed it, counted from 1
    // Digests of which dwords those are, of their visitors, and of what they held unless that was overwritten unread.
    u64 extent = 0, division = 0, seen = 0;
    bool is_input = false; // the launch has read what was there before it
    bool is_read_back = false;
    bool is_scattered = false; // where a write went could have been otherwise

    size_t dwords() const { return (size + 3) / 4; }
    // Before the access.
    void visit(u64 address, u32 bytes, bool reads, u32 workgroup);
};

// Lives as long as the launch runs, under the sanitizer's lock.
class LaunchRecord {
public:
    static bool is_wanted();

    explicit LaunchRecord(const Dispatch &dispatch);
    void finish();
    void give_up(const char *why);

    // Past the limits, only the reads of what earlier launches wrote are noted.
    bool is_followed() const { return obstacle.empty(); }
    void count_instruction() {
        if ((work += dispatch.lanes) > allowance)
            give_up("too many instructions");
    }
    void note_read(u64 address);

    // Null for the kernel's arguments, for constants of the code, and once the launch is not followed.
    Buffer *buffer_at(Workgroup &workgroup, u64 address) {
        return latest && address - latest->base < latest->size ? latest : look_up(workgroup, address);
    }
    // False if the launch is no longer followed.
    bool prepare_to_write(Buffer &buffer);
    u32 site_of(const Instruction &store);
    // The offset from the first argument, if the address is among them.
    std::optional<u64> argument_at(Workgroup &workgroup, u64 address) const;
    // The CUDA layer keeps notes there, to stop a kernel that it cannot run. They are no input, and no result.
    bool is_of_layer(u64 address) const { return address - layers_notes.base < layers_notes.size; }
    bool is_pointer_argument(u64 value) const { return pointer_arguments.contains(value); }

    const Dispatch &dispatch;
    ArgumentUse argument_use;
    bool has_wandered = false; // some workgroup took a branch that could have gone the other way
    bool has_teamwork = false; // lanes have passed values to each other, or voted

private:
    Buffer *look_up(Workgroup &workgroup, u64 address);
    Buffer *known_at(u64 address);
    Buffer *variable_at(u64 address);
    Buffer *add(std::string name, u64 base, u64 size);
    std::optional<Allocation> target_of(u64 pointer) const;
    Buffer *buffer_of(u64 pointer, llvm::function_ref<std::string()> name);
    void read_arguments();
    void take_digest(Buffer &buffer);
    llvm::json::Object describe_arguments();
    void mark_pointers(Buffer &buffer) const;

    std::string test, obstacle;
    u32 variant = 0;
    bool is_first = false;
    u64 work = 0, allowance = 0, reached_bytes = 0, written_bytes = 0, lowest = 0, highest = 0;
    std::deque<Buffer> buffers;
    struct Pointer {
        u32 at; // among the arguments
        std::string name;
        Buffer *target;
    };
    std::vector<Pointer> pointers;
    std::map<u64, Buffer *> by_base;
    Buffer *latest = nullptr;
    Allocation layers_notes;
    llvm::DenseMap<u32, u32> site_numbers;
    std::vector<u32> sites; // addresses, in the order in which they first ran
    std::set<u64> pointer_arguments, consumed;
};

} // namespace gfxisa::widths
