#include "races.h"

#include "fault.h"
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

u32 value_at(u64 dword) { return *reinterpret_cast<const volatile u32 *>(dword); }

u64 value_at(u64 address, u32 bytes) {
    u64 value = 0;
    std::memcpy(&value, reinterpret_cast<const void *>(address), bytes);
    return value;
}

// Four bits, each widened to a byte.
u32 widened(Stamp bytes) { return (bytes * 0x204081 & 0x01010101) * 0xff; }

// One epoch's accesses of one sort to a dword share a stamp.
bool are_alike(Stamp one, Stamp other) {
    return stamp::tick(one) == stamp::tick(other) &&
           !((one ^ other) & (stamp::writes | stamp::atomic | stamp::carries));
}

Stamp merged(Stamp old, Stamp now) { return are_alike(old, now) ? now | (old & stamp::bytes) : now; }

void count_settled(const Stamp *stamps, u32 rows, Settled settled, u64 &count) {
    u64 found = 0;
    for (; rows > 0; --rows, stamps += lanes)
        EACH_LANE(lane) found += settled(stamps[lane]);
    count = found;
}

void find_poison(const u32 *dwords, u32 rows, u32 &found) {
    u32 any = 0;
    for (; rows > 0; --rows, dwords += lanes)
        EACH_LANE(lane) any |= dwords[lane] == poison;
    found = any;
}

void find_strays(const u64 *addresses, u64 step, u64 &found) {
    u64 any = 0, expected = addresses[0];
    EACH_LANE(lane) {
        any |= addresses[lane] ^ expected;
        expected += step;
    }
    found = any;
}

// Whether all the lanes are active, each `step` after the last.
bool has_step(const Request &request, u64 step) {
    u64 strays = request.active != all_lanes || request.addresses[1] - request.addresses[0] != step;
    if (!strays)
        cloned<find_strays>.best()(request.addresses, step, strays);
    return !strays;
}

// The array in which all of one range's dwords get their stamp, or null if they do not fare alike.
Stamp *array_for_range(Cells &cells, size_t index, u32 rows, Settled settled, bool writes) {
    auto count = [&](const Stamp *array, Stamp latest) {
        u64 found = rows * lanes;
        if (latest >= settled.floor)
            cloned<count_settled>.best()(array + index, rows, settled, found);
        return found;
    };
    if (count(cells.written, cells.latest_written) != rows * lanes)
        return nullptr;
    if (u64 firsts = count(cells.first, cells.latest_first); firsts != rows * lanes)
        return writes || firsts ? nullptr : cells.second;
    return !writes ? cells.first : count(cells.second, cells.latest_second) == rows * lanes ? cells.written : nullptr;
}

} // namespace

bool Region::is_unwritten(u64 dword) const {
    if (!cells || value_at(dword) != poison)
        return false;
    Stamp written = cells->written[index(dword)];
    return !written || written & stamp::carries;
}

LaunchWatch::LaunchWatch(const Dispatch &dispatch)
    : dispatch(dispatch),
      first_tick(all.timeline.begin(dispatch.launch.stream, &*all.kernel_names.insert(dispatch.kernel.name).first)),
      stores_may_be_flags(dispatch.program.processor->name == "gfx90a") {}

LaunchWatch::~LaunchWatch() { all.timeline.end(epochs.size()); }

Region &LaunchWatch::region_of(const Allocation &allocation) {
    auto [found, is_new] = regions.try_emplace(allocation.base);
    Region &region = found->second;
    region.base = allocation.base;
    region.size = allocation.size;
    // What the machine itself lends a kernel, such as the buffer of printf(), is in no allocation.
    if (!is_new || !allocation.writable || allocation.pageable ||
        !dispatch.program.memory.find(reinterpret_cast<void *>(allocation.base)))
        return region;
    Shadow &shadow = all.shadows[allocation.base];
    if (!shadow.cells)
        shadow.cells.emplace(region.index(allocation.base + allocation.size - 1) + 1);
    region.cells = &*shadow.cells;
    for (const Sweep &sweep : shadow.sweeps)
        if (all.timeline.unordered(stamp::tick(sweep.stamp)))
            region.sweeps.push_back(sweep);
    return region;
}

Place LaunchWatch::place(u32 site, u32 workgroup, u32 wave) const {
    auto [x, y, z] = dispatch.workgroup_id(workgroup);
    return all.sites.place(site, &dispatch.kernel.name, text("workgroup (%u, %u, %u), wave %u", x, y, z, wave));
}

void WorkgroupRaces::start(LaunchWatch &launched, u32 workgroup_number, size_t wave_count,
                           std::span<const u32> lds_dwords) {
    launch = &launched;
    number = workgroup_number;
    phase = 0;
    has_fenced = false;
    started = phase_started = stamp::first_of(launch->first_tick + launch->epochs.size());
    unfenced.clear();
    flags.clear();
    if (cell_count < lds_dwords.size())
        cells.emplace(cell_count = lds_dwords.size());
    lds = {reinterpret_cast<u64>(lds_dwords.data()), launch->dispatch.lds_bytes, &*cells};
    waves.resize(wave_count);
    for (WaveRaces &wave : waves)
        wave.start(*this, &wave - waves.data());
}

void WorkgroupRaces::pass_barrier() {
    Node known = 0;
    for (WaveRaces &wave : waves) {
        if (launch->stores_may_be_flags)
            wave.fence();
        known = launch->epochs.join(known, wave.knowledge.root);
    }
    for (WaveRaces &wave : waves) {
        wave.knowledge.replace(known);
        wave.epoch = 0;
        wave.store_sites.clear();
        unfenced.insert(unfenced.end(), wave.unfenced.begin(), wave.unfenced.end());
        wave.unfenced.clear();
    }
    ++phase;
    phase_started = stamp::first_of(launch->first_tick + launch->epochs.size());
}

void WaveRaces::start(WorkgroupRaces &of, u32 wave_number) {
    workgroup = &of;
    launch = of.launch;
    number = wave_number;
    epoch = 0;
    last_writing_epoch = 0;
    of_unused_reads.clear();
    knowledge.clear();
    unfenced.clear();
    store_sites.clear();
    conflicts.clear();
}

// A fence covers the wave's own writes, and those that a barrier has ordered before it.
void WaveRaces::fence() {
    for (std::vector<Node> *nodes : {&unfenced, &workgroup->unfenced}) {
        for (Node node : *nodes) {
            launch->epochs[node].fenced_at = launch->epochs.size();
            workgroup->has_fenced = true;
            epoch = 0;
        }
        nodes->clear();
    }
}

std::optional<Node> WaveRaces::node_of(Stamp made) const {
    Tick tick = stamp::tick(made);
    return tick >= launch->first_tick ? std::optional<Node>(tick - launch->first_tick) : std::nullopt;
}

Flags &WaveRaces::flags() { return in_lds ? workgroup->flags : launch->flags; }

// Whether neither program order, a barrier nor the order of streams puts it first. Flags still may.
inline bool WaveRaces::is_concurrent(Stamp earlier) {
    Tick tick = stamp::tick(earlier);
    return earlier >= floor && tick != ordered_tick && (tick == concurrent_tick || look_up_concurrent(tick));
}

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
    const u32 dwords = (request.bytes + 3) / 4;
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
    Mask rest = 0, active = has_step(request, 0) ? 1 : request.active, repeated = request.active & ~active;
    if (misaligned == 3 && leading % 4 == 0 && leading - base + lanes * request.bytes <= size &&
        has_step(request, request.bytes)) {
        u32 poisoned = 0;
        if (!writes && takes_value)
            cloned<find_poison>.best()(reinterpret_cast<const u32 *>(leading), dwords, poisoned);
        if (Stamp *array =
                poisoned ? nullptr : array_for_range(cells, region.index(leading), dwords, settled, writes)) {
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
        for (const Race &race : of_unused_reads)
            race.wave->report(race);
        of_unused_reads.clear();
    }
    in_lds = request.in_lds;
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

void WaveRaces::learn(Node node) { learned |= knowledge.learn(launch->epochs, node); }

// `written` is the flag's latest write before this access.
void WaveRaces::read_flag(Stamp written, u64 dword, bool spinning) {
    bool may_signal = spinning || written & stamp::atomic || (launch->stores_may_be_flags && !in_lds);
    if (std::optional<Node> node = node_of(written);
        node && may_signal && launch->all.sites[stamp::site(written)].stores && is_concurrent(written))
        learn(*node);
    if (!flags().empty())
        learn(flags().lookup(dword));
}

// Whether the two only look like a race, because atomic accesses compile to plain instructions.
bool WaveRaces::is_idiom(Stamp earlier, Stamp now, u64 dword) {
    Sites &sites = launch->all.sites;
    Program &program = launch->dispatch.program;
    Stamp write = now & stamp::writes ? now : earlier, other = write == now ? earlier : now;
    bool other_reads = !(other & stamp::writes);
    if (other_reads && write & stamp::atomic && sites.precedes_compare_swap(stamp::site(other), program))
        return true;
    if (!node_of(earlier))
        return false;
    // Other memory is cached, so a plain spin on it may never end.
    if (other_reads && (in_lds || launch->stores_may_be_flags) && sites.spins(stamp::site(other), program)) {
        if (other == now)
            read_flag(earlier, dword, true);
        return true;
    }
    Stamp plain = now & stamp::atomic ? earlier : now;
    return launch->stores_may_be_flags && !in_lds && (earlier | now) & stamp::atomic && plain & stamp::writes;
}

// `written` is the cell that `now` has taken, if it writes.
void WaveRaces::consider(Stamp earlier, Stamp now, u64 dword, Stamp *written) {
    if (!stamp::clash(earlier, now))
        return;
    // Having written the same value itself, the wave reads it whoever comes first.
    if (earlier & stamp::repeats && !(now & stamp::writes) && llvm::is_contained(store_sites, stamp::site(earlier)))
        return;
    bool lacks_fence = false;
    if (std::optional<Node> node = node_of(earlier); node && knowledge.root) {
        // A search that fails is the long one, and would only add to a count.
        if (launch->all.has_reported(in_lds ? lds_race : global_race, stamp::site(now), stamp::site(earlier)))
            return;
        bool needs_fence = stamp::is_plain_write(earlier) && launch->epochs[*node].workgroup != workgroup->number;
        if (knowledge.follows(launch->epochs, *node, needs_fence))
            return;
        lacks_fence = needs_fence;
    }
    if (!is_idiom(earlier, now, dword))
        conflicts.push_back({earlier, dword, value_at(dword), earlier & now & stamp::bytes, written, lacks_fence});
}

// An update that changes nothing, as each round of a spin, signals nothing. Nor do sums of floats, or a scatter by a
// workgroup that has fenced no write: following those would take memory for every element.
void WaveRaces::publish(const Request &request) {
    u64 first = request.addresses[std::countr_zero(request.active)], scattered = 0;
    each_active(request.active, [&](int lane) { scattered |= request.addresses[lane] ^ first; });
    bool swaps = request.update == Transfer::Swap || request.update == Transfer::CompareSwap;
    if (request.update == Transfer::Real || (scattered && !(in_lds ? swaps : workgroup->has_fenced)))
        return;
    each_active(scattered ? request.active : request.active & -request.active, [&](int lane) {
        if (value_at(request.addresses[lane], request.bytes) == old_values[lane])
            return;
        Node &head = flags()[request.addresses[lane]];
        head = launch->epochs.join(head, epoch);
        sealed = true;
    });
}

void WaveRaces::end(const Request &request) {
    if (request.kind == Transfer::Atomic)
        publish(request);
    if (learned)
        epoch = 0;
    if (conflicts.empty())
        return;
    auto repeats = [&](const Conflict &conflict) {
        return request.kind == Transfer::Store && launch->all.sites[stamp::site(conflict.earlier)].stores &&
               !((value_at(conflict.dword) ^ conflict.old_value) & widened(conflict.bytes));
    };
    for (const Conflict &conflict : conflicts)
        if (conflict.written && repeats(conflict))
            *conflict.written |= stamp::repeats;
    llvm::SmallVector<std::pair<const Kind *, u32>> counted;
    for (const Conflict &conflict : conflicts) {
        // A read that races with this write has already been judged against the one that it repeats.
        if (!(conflict.earlier & stamp::writes) && conflict.written && *conflict.written & stamp::repeats)
            continue;
        const Kind &kind = repeats(conflict)            ? same_value_race
                           : !node_of(conflict.earlier) ? stream_race
                           : in_lds                     ? lds_race
                                                        : global_race;
        if (std::pair key{&kind, stamp::site(conflict.earlier)}; !llvm::is_contained(counted, key)) {
            counted.push_back(key);
            report_once_read_matters({&kind, this, request.site, in_lds, conflict}, request.kind == Transfer::Load);
        }
    }
    conflicts.clear();
}

// What a wave reads has no effect until the wave writes something. Triton relies on that: where a block has fewer
// elements than the workgroup has lanes, all the waves load them, and one stores.
void WaveRaces::report_once_read_matters(const Race &race, bool reads) {
    std::optional<Node> node = node_of(race.conflict.earlier);
    if (!node || launch->epochs[*node].workgroup != workgroup->number)
        return report(race);
    WaveRaces &reader = reads ? *this : workgroup->waves[launch->epochs[*node].wave];
    if (!reads && reader.last_writing_epoch >= *node)
        return report(race);
    auto is_same = [&](const Race &held) {
        return held.site == race.site && stamp::site(held.conflict.earlier) == stamp::site(race.conflict.earlier);
    };
    if (std::ranges::none_of(reader.of_unused_reads, is_same))
        reader.of_unused_reads.push_back(race);
}

void WaveRaces::report(const Race &race) {
    const Conflict &conflict = race.conflict;
    launch->all.report(*race.kind, race.site, stamp::site(conflict.earlier), [&](Finding &finding) {
        const Memory &memory = launch->dispatch.program.memory;
        u64 address = conflict.dword + std::countr_zero(conflict.bytes);
        std::string where = race.in_lds ? text("offset %lu of the LDS (shared memory)", address - workgroup->lds.base)
                                        : describe_address(memory, address);
        finding.places = {launch->place(race.site, workgroup->number, number)};
        if (std::optional<Node> node = node_of(conflict.earlier)) {
            const Epoch &other = launch->epochs[*node];
            finding.places.push_back(launch->place(stamp::site(conflict.earlier), other.workgroup, other.wave));
            finding.message = other.workgroup == workgroup->number
                                  ? "two waves access " + where + ", and no barrier orders them"
                              : conflict.lacks_fence && knowledge.follows(launch->epochs, *node, false)
                                  ? "two workgroups access " + where +
                                        "; an atomic orders them, but no __threadfence() comes between the write and it"
                                  : "two workgroups access " + where + ", and nothing orders them";
        } else {
            finding.places.front().actor = name_of(launch->dispatch.launch.stream);
            finding.places.push_back(launch->all.place(conflict.earlier));
            finding.message = describe_stream_race(memory, address);
        }
        if (race.kind == &same_value_race)
            finding.message = "one and the same value is written twice to " + where + ", in no set order";
    });
}

} // namespace gfxisa::sanitizer
