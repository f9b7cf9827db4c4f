// Whether two accesses that no barrier orders are a race: flags may order them, or they may be an idiom.
#include "fault.h"
#include "races.h"

namespace gfxisa::sanitizer {
namespace {

// Four bits, each widened to a byte.
u32 widened(Stamp bytes) { return (bytes * 0x204081 & 0x01010101) * 0xff; }

} // namespace

std::optional<Node> WaveRaces::node_of(Stamp made) const {
    Tick tick = stamp::tick(made);
    return tick >= launch->first_tick ? std::optional<Node>(tick - launch->first_tick) : std::nullopt;
}

Flags &WaveRaces::flags() { return in_lds ? workgroup->flags : launch->flags; }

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

// Where an atomic access is the same instruction as a plain one, the name of its function may still tell.
bool WaveRaces::is_meant_as_atomic(u32 site, bool stores) {
    bool is_meant = (in_lds || (stores && launch->stores_may_be_flags)) && launch->all.sites.is_called_atomic(site);
    launch->has_atomic_stores |= is_meant && stores;
    return is_meant;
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
    auto is_atomic = [&](Stamp made) {
        return made & stamp::atomic || is_meant_as_atomic(stamp::site(made), made & stamp::writes);
    };
    if (is_atomic(earlier) && is_atomic(now)) {
        if (other_reads && other == now)
            read_flag(earlier, dword, true);
        return true;
    }
    Stamp plain = now & stamp::atomic ? earlier : now;
    return launch->stores_may_be_flags && !in_lds && (earlier | now) & stamp::atomic && plain & stamp::writes;
}

// A volatile or atomic store may, and so may a write to one address that follows a fence or cannot be told from those.
bool WaveRaces::may_signal_host(const Request &request) const {
    u64 first = request.addresses[std::countr_zero(request.active)], scattered = 0;
    if (request.in_lds || !launch->all.is_shared_with_host(first))
        return false;
    bool stores = request.kind == Transfer::Store;
    if (stores ? request.coherent : request.update == Transfer::Swap)
        return true;
    each_active(request.active, [&](int lane) { scattered |= request.addresses[lane] ^ first; });
    return !scattered && (workgroup->has_fenced ||
                          (stores ? launch->stores_may_be_flags
                                  : launch->dispatch.workgroup_count == 1 && request.update != Transfer::Real));
}

// Whether one is a volatile read that takes whatever it finds, and the other another workgroup's write.
bool WaveRaces::is_unawaited(Stamp earlier, Stamp now) {
    if (in_lds || workgroup->has_listened || !(earlier & now & stamp::bytes) || !((earlier ^ now) & stamp::writes))
        return false;
    Sites &sites = launch->all.sites;
    Stamp read = now & stamp::writes ? earlier : now;
    std::optional<Node> node = node_of(earlier);
    return read & stamp::atomic && node && launch->epochs[*node].workgroup != workgroup->number &&
           sites.is_taken_on_trust(stamp::site(read), launch->dispatch.program);
}

// `written` is the cell that `now` has taken, if it writes.
void WaveRaces::consider(Stamp earlier, Stamp now, u64 dword, Stamp *written) {
    bool unawaited = is_unawaited(earlier, now);
    if (!unawaited && !stamp::clash(earlier, now))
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
    if (unawaited || !is_idiom(earlier, now, dword))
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

std::string WaveRaces::describe(u64 address, bool of_lds) const {
    return of_lds ? text("offset %lu of the LDS (shared memory)", address - workgroup->lds.base)
                  : describe_address(launch->dispatch.program.memory, address);
}

void WaveRaces::report(const Race &race) {
    const Conflict &conflict = race.conflict;
    launch->all.report(*race.kind, race.site, stamp::site(conflict.earlier), [&](Finding &finding) {
        const Memory &memory = launch->dispatch.program.memory;
        u64 address = conflict.dword + std::countr_zero(conflict.bytes);
        std::string where = describe(address, race.in_lds);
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
