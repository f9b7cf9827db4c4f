// What a launch was given and what it wrote, kept in the folder GFXFORGE_EMULATOR_LAUNCHES so that `check` can compare
// cards of two widths. docs/reference/widths.md has the format and the limits.
#pragma once

#include "dispatch.h"
#include "marks.h"

#include <deque>
#include <llvm/ADT/DenseMap.h>
#include <set>

namespace gfxisa::widths {

// Who last wrote a dword:
//
//     site, counted from 1: 24 bits | unused: 3 | atomically: 1 | which of its bytes any has written: 4
namespace writer {
inline constexpr u32 bytes = 0xf, atomic = 0x10, site_shift = 8;
}

// An allocation or a variable that the launch can reach.
struct Buffer {
    std::string name; // by how it is reached, which is the same on every card
    u64 base, size;
    u64 digest = 0;
    std::vector<Mark> marks;  // empty while all are 0
    std::vector<u32> writers; // empty until it is written
    bool is_input = false;    // the launch has read what was there before it
    bool is_read_back = false;
    bool is_scattered = false; // where a write went could have been otherwise

    size_t dwords() const { return (size + 3) / 4; }
};

// Lives as long as the launch runs, under the sanitizer's lock.
class LaunchRecord {
public:
    static bool is_wanted();

    explicit LaunchRecord(const Dispatch &dispatch);
    void finish(bool raced);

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
    bool is_pointer_argument(u64 value) const { return pointer_arguments.contains(value); }

    const Dispatch &dispatch;
    bool has_wandered = false; // some workgroup took a branch that could have gone the other way

private:
    void give_up(const char *why);
    Buffer *look_up(Workgroup &workgroup, u64 address);
    Buffer *known_at(u64 address);
    Buffer *variable_at(u64 address);
    Buffer *add(std::string name, u64 base, u64 size);
    std::optional<Allocation> target_of(u64 pointer) const;
    u64 portable(u64 word, const std::string &name);
    void read_arguments();
    void take_digests();
    void mark_pointers(Buffer &buffer) const;

    std::string test, obstacle;
    u32 variant = 0;
    bool is_first = false;
    u64 work = 0, allowance = 0, reached_bytes = 0, written_bytes = 0, arguments = 0, lowest = 0, highest = 0;
    std::deque<Buffer> buffers;
    size_t digested = 0;
    std::map<u64, Buffer *> by_base;
    Buffer *latest = nullptr;
    llvm::DenseMap<u32, u32> site_numbers;
    std::vector<u32> sites; // addresses, in the order in which they first ran
    std::set<u64> pointer_arguments, consumed;
};

} // namespace gfxisa::widths
