// The runtime's side of the sanitizer, and races of work other than kernels.
#include "state.h"

#include <cstdio>
#include <gfxisa/collectives.h>
#include <gfxisa/host_memory.h>
#include <gfxisa/recording.h>
#include <llvm/ADT/StringRef.h>
#include <unistd.h>

namespace gfxisa::sanitizer {
namespace {

// For each allocation. Forgetting the oldest can only hide a race.
constexpr size_t most_sweeps = 64;

bool read_setting() {
    const char *name = "GFXFORGE_EMULATOR_SANITIZE";
    std::string given = variable_of_run(name);
    llvm::StringRef value = llvm::StringRef(given).trim();
    if (value.empty() || value == "0" || value == "1")
        return value == "1";
    std::fprintf(stderr, "gfxforge emulator: %s is \"%s\"; set it to 0 or 1.\n", name, value.str().c_str());
    std::fflush(nullptr);
    _exit(2);
}

void with_timeline(llvm::function_ref<void(Timeline &)> use) {
    if (!enabled())
        return;
    std::lock_guard lock(state().mutex);
    use(state().timeline);
}

// Calls `visit` with each kernel's access to the sweep's bytes that is at or after `floor`.
template <class Visit> void each_stamp(const Cells &cells, u64 base, const Sweep &sweep, Stamp floor, Visit visit) {
    for (auto [array, latest] : {std::pair{cells.written, cells.latest_written},
                                 {cells.first, cells.latest_first},
                                 {cells.second, cells.latest_second}})
        for (u64 row = 0, start = sweep.start; latest >= floor && row < sweep.rows; ++row, start += sweep.pitch)
            for (u64 dword = start & ~u64(3), end = start + sweep.row_bytes; dword < end; dword += 4)
                if (Stamp found = array[dword / 4 - base / 4]; found >= floor)
                    visit(found & (~stamp::bytes | stamp::bytes_within(dword, start, end)), std::max(dword, start));
}

void check(const Memory &memory, Stream stream, u64 base, const Shadow &shadow, const Sweep &sweep) {
    State &all = state();
    Stamp floor = stamp::first_of(all.timeline.floor());
    u32 site = stamp::site(sweep.stamp);
    std::set<u32> counted;
    auto races = [&](Stamp earlier) {
        return stamp::clash(earlier, sweep.stamp) && !counted.contains(stamp::site(earlier)) &&
               all.timeline.unordered(stamp::tick(earlier));
    };
    auto report = [&](Stamp earlier, u64 address) {
        counted.insert(stamp::site(earlier));
        all.report(stream_race, site, stamp::site(earlier), [&](Finding &finding) {
            finding.message = describe_stream_race(memory, address);
            finding.places = {all.sites.place(site, nullptr, name_of(stream)), all.place(earlier)};
        });
    };
    for (const Sweep &earlier : shadow.sweeps)
        if (std::optional<u64> address = races(earlier.stamp) ? earlier.shared_with(sweep) : std::nullopt)
            report(earlier.stamp, *address);
    if (shadow.cells)
        each_stamp(*shadow.cells, base, sweep, floor, [&](Stamp earlier, u64 address) {
            if (races(earlier))
                report(earlier, address);
        });
}

void remember(Shadow &shadow, const Sweep &sweep) {
    // Whatever races with one of these will race with the new one too.
    std::erase_if(shadow.sweeps, [&](const Sweep &earlier) {
        return sweep.covers(earlier) && (sweep.stamp & stamp::writes || !(earlier.stamp & stamp::writes)) &&
               !state().timeline.unordered(stamp::tick(earlier.stamp));
    });
    if (shadow.sweeps.size() == most_sweeps)
        shadow.sweeps.erase(shadow.sweeps.begin());
    shadow.sweeps.push_back(sweep);
}

} // namespace

bool enabled() {
    static const bool on = read_setting();
    return on && !runs_collective;
}

void make_non_blocking(Stream stream) {
    with_timeline([&](Timeline &timeline) { timeline.make_non_blocking(stream); });
}

void place(Stream stream, unsigned card) {
    with_timeline([&](Timeline &timeline) { timeline.place(stream, card); });
}

void destroy(Stream stream) {
    with_timeline([&](Timeline &timeline) { timeline.destroy(stream); });
}

Moment record(Stream stream) {
    Moment moment;
    with_timeline([&](Timeline &timeline) { moment = std::make_shared<Clock>(timeline.now(stream)); });
    return moment;
}

void stream_waits(Stream stream, const Moment &moment) {
    if (moment)
        with_timeline([&](Timeline &timeline) { timeline.stream_waits(stream, *moment); });
}

void host_waits(const Moment &moment) {
    if (moment)
        with_timeline([&](Timeline &timeline) { timeline.host_waits(*moment); });
}

void host_waits_for_card(unsigned card) {
    with_timeline([&](Timeline &timeline) { timeline.host_waits_for_card(card); });
}

void host_waits_for_all() {
    with_timeline([](Timeline &timeline) { timeline.host_waits_for_all(); });
}

void access(const Memory &memory, Stream stream, const Range &range, bool writes, std::string_view what) {
    with_timeline([&](Timeline &timeline) {
        std::optional<Allocation> allocation = memory.find(range.start);
        Sweep sweep{reinterpret_cast<u64>(range.start), range.row_bytes, range.rows, range.pitch};
        if (sweep.rows == 1 || sweep.pitch <= sweep.row_bytes)
            sweep = {sweep.start, sweep.rows ? (sweep.rows - 1) * sweep.pitch + sweep.row_bytes : 0, 1, 0};
        if (!allocation || !sweep.rows || !sweep.row_bytes ||
            !Sweep{allocation->base, allocation->size, 1}.covers(sweep))
            return;
        u32 site = state().sites.of_call(what, writes);
        sweep.stamp = stamp::make(timeline.begin(stream, nullptr), site, stamp::bytes | (writes ? stamp::writes : 0));
        timeline.end(1);
        Shadow &shadow = state().shadows[allocation->base];
        check(memory, stream, allocation->base, shadow, sweep);
        remember(shadow, sweep);
    });
}

void take_as_written(const Memory &memory, const void *start, size_t size) {
    with_timeline([&](Timeline &) {
        std::optional<Allocation> allocation = memory.find(start);
        u64 first = reinterpret_cast<u64>(start);
        for (u64 dword = first + -first % 4; allocation && dword + 4 <= first + size; dword += 4)
            if (*reinterpret_cast<const u32 *>(dword) == poison)
                state().shadows[allocation->base].lookalikes.insert(dword);
    });
}

void forget(uintptr_t base) {
    with_timeline([&](Timeline &) {
        state().shadows.erase(base);
        state().host_blocks.erase(base);
    });
}

} // namespace gfxisa::sanitizer
