// Finds the races of a kernel's accesses: with other waves of its launch, and with other streams.
#pragma once

#include "arrays.h"
#include "dispatch.h"
#include "epochs.h"
#include "instructions/transfer.h"
#include "state.h"

namespace gfxisa::widths {
class LaunchRecord;
}

namespace gfxisa::sanitizer {

inline u32 value_at(u64 dword) { return *reinterpret_cast<const volatile u32 *>(dword); }

inline u64 value_at(u64 address, u32 bytes) {
    u64 value = 0;
    std::memcpy(&value, reinterpret_cast<const void *>(address), bytes);
    return value;
}

// Memory that one set of cells covers: an allocation, or a workgroup's LDS.
struct Region {
    u64 base = 0, size = 0;
    Cells *cells = nullptr;    // null where races are not looked for
    std::vector<Sweep> sweeps; // those that the launch does not wait for
    const std::set<u64> *lookalikes = nullptr;

    size_t index(u64 address) const { return address / 4 - base / 4; }
    // Whether the dword still has the poison that it was allocated with, or a copy of it.
    bool is_unwritten(u64 dword) const;
};

// For each flag that atomics have updated, the node that leads to all those updates.
using Flags = llvm::DenseMap<u64, Node>;

// Lives as long as the launch runs, which it does on one thread.
class LaunchWatch {
public:
    explicit LaunchWatch(const Dispatch &dispatch);
    ~LaunchWatch();

    Region &region_of(const Allocation &allocation);
    Place place(u32 site, u32 workgroup, u32 wave) const;

    State &all = state();
    const std::lock_guard<std::mutex> lock{all.mutex};
    const Dispatch &dispatch;
    const Tick first_tick; // node N has this tick plus N
    // Where an atomic store is a plain one.
    const bool stores_may_be_flags;
    Epochs epochs;
    Flags flags;
    Arrays arrays{*this};
    // Every epoch from `run_started` on is of this workgroup.
    u32 running = Epoch::no_workgroup;
    Stamp run_started = 0;
    bool signals_host = false;      // it has written what may be a flag that the host polls
    bool has_atomic_stores = false; // that only the source shows to be so, and that have met another access
    widths::LaunchRecord *record = nullptr;

private:
    std::map<u64, Region> regions;
};

// One wave's share of one instruction, in one address space.
struct Request {
    u32 site;
    const u64 *addresses;
    Mask active;
    u32 bytes;
    Transfer::Kind kind = Transfer::Load;
    Transfer::Update update = Transfer::None;
    bool in_lds = false, coherent = false, returns = false, carries = false;
    const Transfer *transfer = nullptr; // null for a scalar load
};

class WorkgroupRaces;

class WaveRaces {
public:
    void start(WorkgroupRaces &of, u32 wave_number);

    // These come before and after the transfer. The first gives the lanes that meet unwritten global memory.
    Mask begin(Workgroup &memory, const Request &request);
    void end(const Request &request);
    void fence();
    // The site at which this wave has read the byte since the last barrier, or 0.
    u32 own_read(const Region &region, u64 address) const;
    // Between begin() and the transfer.
    void check_lanes(Workgroup &memory, const Request &request, const u32 *data);

private:
    friend class WorkgroupRaces;

    struct Conflict {
        Stamp earlier;
        u64 dword;
        u32 old_value;
        Stamp bytes, *written;
        bool lacks_fence;
    };

    // A conflict that is to be reported, with the wave and the site that came second.
    struct Race {
        const Kind *kind;
        WaveRaces *wave;
        u32 site;
        bool in_lds;
        Conflict conflict;
    };

    template <bool writes> Mask stamp_settled(Workgroup &memory, const Request &request, Stamp now);
    template <bool writes> Mask scan(Workgroup &memory, const Request &request, Stamp now);
    void read(Cells &cells, size_t index, Stamp now, u64 dword);
    void write(Cells &cells, size_t index, Stamp now, u64 dword);
    bool is_concurrent(Stamp earlier);
    bool look_up_concurrent(Tick tick);
    void consider(Stamp earlier, Stamp now, u64 dword, Stamp *written);
    bool is_meant_as_atomic(u32 site, bool stores);
    bool is_idiom(Stamp earlier, Stamp now, u64 dword);
    bool may_signal_host(const Request &request) const;
    bool is_unawaited(Stamp earlier, Stamp now);
    bool check_pair(Workgroup &memory, const Request &request, const u32 *data, int lane, int other);
    std::string describe(u64 address, bool of_lds) const;
    void read_flag(Stamp written, u64 dword, bool spinning);
    void learn(Node node);
    void publish(const Request &request);
    void report_once_read_matters(const Race &race, bool reads);
    void report(const Race &race);
    std::optional<Node> node_of(Stamp made) const;
    Flags &flags();

    WorkgroupRaces *workgroup;
    LaunchWatch *launch;
    u32 number;
    Node epoch;  // 0 until its next access
    bool sealed; // a flag names the epoch, so plain accesses need another
    Knowledge knowledge;
    Node last_writing_epoch;
    std::vector<Race> of_unused_reads; // reported when the wave next writes
    std::vector<Node> unfenced;
    llvm::SmallVector<u32, 16> store_sites; // some of those run in this phase

    // Of the request in hand.
    bool in_lds, learned;
    Stamp floor;
    Tick ordered_tick, concurrent_tick; // the latest answers
    std::vector<Conflict> conflicts;
    std::array<u64, most_lanes> old_values;
};

class WorkgroupRaces {
public:
    void start(LaunchWatch &launched, u32 workgroup_number, size_t wave_count, std::span<const u32> lds_dwords);
    void pass_barrier();
    bool has_written_lds(u64 address) const { return cells->written[lds.index(address)] >= started; }

    LaunchWatch *launch;
    u32 number;
    std::vector<WaveRaces> waves;

private:
    friend class WaveRaces;

    u32 phase;
    bool has_fenced;
    bool has_listened;            // to an atomic or a flag, through which it may have waited for another
    Stamp started, phase_started; // stamps in the LDS from before these are of other workgroups, and other phases
    std::vector<Node> unfenced;   // of earlier phases
    std::optional<Cells> cells;
    size_t cell_count = 0;
    Region lds;
    Flags flags;
};

// Whether neither program order, a barrier nor the order of streams puts it first. Flags still may.
inline bool WaveRaces::is_concurrent(Stamp earlier) {
    Tick tick = stamp::tick(earlier);
    return earlier >= floor && tick != ordered_tick && (tick == concurrent_tick || look_up_concurrent(tick));
}

} // namespace gfxisa::sanitizer
