// Stamps each access into the cells of its dwords, and picks out the earlier ones that may race with it.
#include "races.h"

#include "workgroup.h"

namespace gfxisa::sanitizer {

// The stamps that comparisons alone show to come before a wave's access.
struct Settled {
    Stamp floor, own_epoch, earlier_phases, phases_length;

    bool operator()(Stamp made) const {
        return (made < floor) | (made - own_epoch < stamp::first_of(1)) | (made - earlier_phases < phases_length);
    }
};

namespace {

// One epoch's accesses of one sort to a dword share a stamp.
bool are_alike(Stamp one, Stamp other) {
    return stamp::tick(one) == stamp::tick(other) &&
           !((one ^ other) & (stamp::writes | stamp::atomic | stamp::carries));
}

Stamp merged(Stamp old, Stamp now) { return are_alike(old, now) ? now | (old & stamp::bytes) : now; }

// These take rows of `fewest_lanes` items.

void count_settled(const Stamp *stamps, u32 rows, Settled settled, u64 &count) {
    u64 found = 0;
    for (; rows > 0; --rows, stamps += fewest_lanes)
        EACH_LANE(lane, fewest_lanes) found += settled(stamps[lane]);
    count = found;
}

void find_poison(const u32 *dwords, u32 rows, u32 &found) {
    u32 any = 0;
    for (; rows > 0; --rows, dwords += fewest_lanes)
        EACH_LANE(lane, fewest_lanes) any |= dwords[lane] == poison;
    found = any;
}

void find_strays(const u64 *addresses, u32 rows, u64 step, u64 &found) {
    u64 any = 0, expected = addresses[0];
    for (; rows > 0; --rows, addresses += fewest_lanes)
        EACH_LANE(lane, fewest_lanes) {
            any |= addresses[lane] ^ expected;
            expected += step;
        }
    found = any;
}

// Whether all the lanes are active, each `step` after the last.
bool has_step(const Request &request, u32 lanes, u64 step) {
    u64 strays = request.active != all_of(lanes) || request.addresses[1] - request.addresses[0] != step;
    if (!strays)
        cloned<find_strays>.best()(request.addresses, lanes / fewest_lanes, step, strays);
    return !strays;
}

// The array in which all of one range's dwords get their stamp, or null if they do not fare alike.
Stamp *array_for_range(Cells &cells, size_t index, u32 rows, Settled settled, bool writes) {
    auto count = [&](const Stamp *array, Stamp latest) {
        u64 found = rows * fewest_lanes;
        if (latest >= settled.floor)
            cloned<count_settled>.best()(array + index, rows, settled, found);
        return found;
    };
    if (count(cells.written, cells.latest_written) != rows * fewest_lanes)
        return nullptr;
    if (u64 firsts = count(cells.first, cells.latest_first); firsts != rows * fewest_lanes)
        return writes || firsts ? nullptr : cells.second;
    return !writes                                                           ? cells.first
           : count(cells.second, cells.latest_second) == rows * fewest_lanes ? cells.written
                                                                             : nullptr;
}

} // namespace

bool WaveRaces::look_up_concurrent(Tick tick) {
    bool concurrent = tick >= launch->first_tick
                          ? !launch->epochs[tick - launch->first_tick].leads_to(launch->epochs[epoch])
                          : launch->all.timeline.unordered(tick) != nullptr;
    (concurrent ? concurrent_tick : ordered_tick) = tick;
    return concurrent;
}

inline void WaveRaces::read(Cells &cells, size_t index, Stamp now, u64 dword) {
    Stamp written = cells.latest_written >= floor ? cells.written[index] : 0, first = cells.first[index];
    Stamp second = cells.latest_second >= floor ? cells.second[index] : 0;
    if (is_concurrent(written))
        consider(written, now, dword, nullptr);
    if ((first | second) & stamp::writes)
        for (Stamp displaced : {first, second})
            if (is_concurrent(displaced))
                consider(displaced, now, dword, nullptr);
    // A read replaces one that leads to it, unless that was plain and it is not.
    if (first < floor || (!(first & stamp::writes) && !(now & ~first & stamp::atomic) && !is_concurrent(first)))
        cells.first[index] = merged(first, now);
    else if (second < floor || !(second & stamp::writes))
        cells.latest_second = std::max(cells.latest_second, cells.second[index] = merged(second, now));
}

inline void WaveRaces::write(Cells &cells, size_t index, Stamp now, u64 dword) {
    Stamp written = cells.written[index], first = cells.latest_first >= floor ? cells.first[index] : 0;
    Stamp second = cells.latest_second >= floor ? cells.second[index] : 0;
    cells.written[index] = merged(written, now);
    if (std::max({written, first, second}) < floor)
        return;
    for (Stamp earlier : {written, first, second})
        if (is_concurrent(earlier))
            consider(earlier, now, dword, cells.written + index);
    // The write that it replaces is kept if something could race with that and not with this.
    bool matters = written & ~now & stamp::bytes ||
                   (now & stamp::atomic && (stamp::is_plain_write(written) || is_concurrent(written)));
    if (written < floor || !matters || are_alike(written, now))
        return;
    cells.latest_displaced = std::max(cells.latest_displaced, written);
    if (second >= floor && (first < floor || stamp::is_plain_write(second)))
        cells.latest_first = std::max(cells.latest_first, cells.first[index] = written);
    else
        cells.latest_second = std::max(cells.latest_second, cells.second[index] = written);
}

// Nearly every plain access meets only stamps that comparisons alone show to come before it. This stamps those lanes,
// as read() and write() would, and gives the rest.
template <bool writes> Mask WaveRaces::stamp_settled(Workgroup &memory, const Request &request, Stamp now) {
    u64 leading = request.addresses[std::countr_zero(request.active)];
    const Region &region = in_lds ? workgroup->lds : launch->region_of(*memory.allocation_at(leading));
    if (!region.cells || !region.sweeps.empty() || region.cells->latest_displaced >= floor || now & stamp::atomic)
        return request.active;
    Cells &cells = *region.cells;
    const Stamp old = floor, mine = stamp::first_of(ordered_tick), earlier_phases = launch->run_started;
    const Stamp phases_length = launch->running == workgroup->number && workgroup->phase_started > earlier_phases
                                    ? workgroup->phase_started - earlier_phases
                                    : 0;
    const Settled settled{old, mine, earlier_phases, phases_length};
    const bool has_written = cells.latest_written >= old, has_first = cells.latest_first >= old;
    const bool has_second = cells.latest_second >= old, takes_value = !in_lds;
    const u64 base = region.base, size = region.size, misaligned = std::min(request.bytes, 4u) - 1;
    const u32 dwords = (request.bytes + 3) / 4, lanes = launch->dispatch.lanes, rows = dwords * lanes / fewest_lanes;
    const Stamp low_bytes = stamp::bytes >> (3 - misaligned);
    Stamp *const written = cells.written, *const first = cells.first, *const second = cells.second;
    const u64 *addresses = request.addresses;
    bool seconded = false;
    auto stamp_dword = [&](u64 dword, Stamp here) {
        size_t index = dword / 4 - base / 4;
        if constexpr (writes) {
            Stamp before = written[index];
            if (!settled(before) || (has_first && !settled(first[index])) || (has_second && !settled(second[index])) ||
                (misaligned < 3 && before >= old && !are_alike(before, here)))
                return false;
            written[index] = misaligned < 3 ? merged(before, here) : here;
        } else {
            if ((takes_value && value_at(dword) == poison) || (has_written && !settled(written[index])))
                return false;
            bool replaces = settled(first[index]);
            seconded |= !replaces;
            Stamp &cell = (replaces ? first : second)[index];
            cell = misaligned < 3 ? merged(cell, here) : here;
        }
        return true;
    };
    Mask rest = 0, active = has_step(request, lanes, 0) ? 1 : request.active, repeated = request.active & ~active;
    if (misaligned == 3 && leading % 4 == 0 && leading - base + lanes * request.bytes <= size &&
        has_step(request, lanes, request.bytes)) {
        u32 poisoned = 0;
        if (!writes && takes_value)
            cloned<find_poison>.best()(reinterpret_cast<const u32 *>(leading), rows, poisoned);
        if (Stamp *array = poisoned ? nullptr : array_for_range(cells, region.index(leading), rows, settled, writes)) {
            std::fill_n(array + region.index(leading), dwords * lanes, now | stamp::bytes);
            seconded = array == second;
            active = 0;
        }
    }
    for (u64 stamped = ~u64(0); active; active &= active - 1) {
        u64 start = addresses[std::countr_zero(active)];
        if (start == stamped)
            continue;
        bool done = start - base < size && !(start & misaligned);
        for (u32 dword = 0; done && dword < dwords; ++dword)
            done = stamp_dword((start & ~u64(3)) + dword * 4, now | low_bytes << start % 4);
        if (done)
            stamped = start;
        else
            rest |= active & -active;
    }
    Stamp &latest = writes ? cells.latest_written : cells.latest_first;
    latest = std::max(latest, now);
    if (seconded)
        cells.latest_second = std::max(cells.latest_second, now);
    return rest ? rest | repeated : 0;
}

template <bool writes> Mask WaveRaces::scan(Workgroup &memory, const Request &request, Stamp now) {
    const Region nowhere, *region = in_lds ? &workgroup->lds : &nowhere;
    bool takes_value = !in_lds && request.kind != Transfer::Store;
    bool reads_flag = request.returns && now & stamp::atomic;
    Mask unwritten = 0;
    u64 previous = ~u64(0);
    each_active(stamp_settled<writes>(memory, request, now), [&](int lane) {
        u64 start = request.addresses[lane], end = start + request.bytes;
        if (start == previous && !unwritten)
            return;
        previous = start;
        if (start - region->base >= region->size) {
            if (in_lds) // a read out of range
                return;
            region = &launch->region_of(*memory.allocation_at(start));
        }
        Cells *cells = region->cells;
        if (!cells)
            return;
        Stamp &latest = writes ? cells->latest_written : cells->latest_first;
        latest = std::max(latest, now);
        Stamp flag = reads_flag ? cells->written[region->index(start)] : 0;
        for (u64 dword = start & ~u64(3); dword < end; dword += 4) {
            Stamp here = now | stamp::bytes_within(dword, start, end);
            if (takes_value && value_at(dword) == poison && region->is_unwritten(dword))
                unwritten |= Mask{1} << lane;
            for (const Sweep &sweep : region->sweeps)
                if (sweep.overlaps(std::max(dword, start), std::min(dword + 4, end)))
                    consider(sweep.stamp, here, dword, nullptr);
            if constexpr (writes)
                write(*cells, region->index(dword), here, dword);
            else
                read(*cells, region->index(dword), here, dword);
        }
        if (reads_flag)
            read_flag(flag, start & ~u64(3), false);
    });
    return unwritten;
}

Mask WaveRaces::begin(Workgroup &memory, const Request &request) {
    // In the LDS, only a volatile access has a cache policy.
    bool atomic = request.kind == Transfer::Atomic || (request.coherent && !request.in_lds);
    bool writes = request.kind != Transfer::Load;
    if (!epoch || (sealed && !atomic)) {
        epoch = launch->epochs.add({workgroup->number, workgroup->phase, number, {knowledge.root}});
        sealed = false;
        if (std::exchange(launch->running, workgroup->number) != workgroup->number)
            launch->run_started = stamp::first_of(launch->first_tick + epoch);
    }
    if (writes) {
        last_writing_epoch = epoch;
        launch->signals_host |= !launch->all.host_blocks.empty() && may_signal_host(request);
        for (const Race &race : of_unused_reads)
            race.wave->report(race);
        of_unused_reads.clear();
    }
    in_lds = request.in_lds;
    if (atomic && request.returns && !in_lds && !workgroup->has_listened)
        workgroup->has_listened =
            writes || !launch->all.sites.is_taken_on_trust(request.site, launch->dispatch.program);
    learned = false;
    floor = in_lds ? workgroup->phase_started : stamp::first_of(launch->all.timeline.floor());
    ordered_tick = launch->first_tick + epoch;
    concurrent_tick = 0;
    Stamp now = stamp::make(ordered_tick, request.site,
                            writes * stamp::writes | atomic * stamp::atomic | request.carries * stamp::carries);
    if (request.kind == Transfer::Atomic) {
        each_active(request.active,
                    [&](int lane) { old_values[lane] = value_at(request.addresses[lane], request.bytes); });
    } else if (writes) {
        sealed |= atomic;
        if (!atomic && !in_lds && (unfenced.empty() || unfenced.back() != epoch))
            unfenced.push_back(epoch);
        if (store_sites.size() < store_sites.capacity() && !llvm::is_contained(store_sites, request.site))
            store_sites.push_back(request.site);
    }
    return writes ? scan<true>(memory, request, now) : scan<false>(memory, request, now);
}

} // namespace gfxisa::sanitizer
