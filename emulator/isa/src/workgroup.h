// A running workgroup: its LDS, its barrier and the order in which its waves take turns. One thread runs all of it.
#pragma once

#include "hostcall.h"
#include "sanitizer/watch.h"
#include "wave.h"

#include <gfxisa/machine.h>

namespace gfxisa {

class Dispatch;
struct LaneFault;

class Workgroup {
public:
    enum class Progress { Working, Waiting, Ended };

    Workgroup();
    ~Workgroup();

    // One object serves many workgroups, and many launches, so that its memory is used again.
    void join(const Dispatch &launched);
    void start(u64 number);
    // Runs for a short while. Waiting means that a wave is spinning, perhaps on another workgroup.
    Progress advance();
    [[noreturn]] void stop_unfinished(double seconds) const;

    // For instructions.
    const Allocation *recent_allocation_at(u64 address) const {
        for (const Allocation &allocation : recent)
            if (address - allocation.base < allocation.size)
                return &allocation;
        return nullptr;
    }
    const Allocation *allocation_at(u64 address) {
        const Allocation *known = recent_allocation_at(address);
        return known ? known : look_up(address);
    }
    [[noreturn]] void refuse_access(int lane, const char *verb, u64 address, u32 bytes);
    bool serve_hostcalls() { return calls_host && hostcalls.serve(); }
    std::string reason_for_trap() const;
    // Whether any wave has signalled the split barrier.
    bool is_signalled() const;

private:
    struct Storage;
    struct Slot {
        Wave::State state = Wave::State::Running;
        std::unique_ptr<Storage> storage; // from the wave's first turn to its end
    };

    const Allocation *look_up(u64 address);
    std::unique_ptr<Storage> start_wave(u32 wave_number);
    void open(Wave &wave);
    void run_opening(Wave &wave) const;
    // Gives a wave a turn of about `budget` instructions, and says whether it ended the turn waiting.
    bool take_turn(Slot &slot, i64 budget);
    template <bool watched> void execute(Wave &wave, i64 budget) const;
    bool has_arrived(const Slot &slot) const;
    void pass_barrier();
    bool take_random_turns();
    u64 random();
    // Throws the Fault, which says where it happened.
    [[noreturn]] void stop(const LaneFault &fault, const Wave &wave, const Instruction *instruction) const;
    std::string explain_outside(u64 address) const;

    const Dispatch *dispatch = nullptr;
    std::array<u32, 3> id;
    u32 threads = 0;
    // All but the vector registers of the first wave, after its opening. The other waves start from a copy.
    alignas(64) std::byte opened[offsetof(Wave, v)];
    bool has_opened = false;
    void (*const copy_opened)(void *to, const void *from);
    bool seeded = false;
    u64 random_state = 0;
    std::vector<Slot> slots;
    std::vector<std::unique_ptr<Storage>> unused;
    std::vector<u32> lds;
    std::vector<std::byte> segment;
    std::array<Allocation, 16> recent;
    size_t recent_count = 0;
    bool calls_host = false;
    Hostcalls hostcalls;
    std::unique_ptr<WorkgroupWatch> watch; // under the sanitizer
};

} // namespace gfxisa
