// Races between the lanes of one wave. They run in lockstep, so only one instruction's lanes can lose an update.
#include "fault.h"
#include "races.h"
#include "workgroup.h"

namespace gfxisa::sanitizer {

u32 WaveRaces::own_read(const Region &region, u64 address) const {
    if (!region.cells || address - region.base >= region.size)
        return 0;
    size_t index = region.index(address);
    for (Stamp made : {region.cells->first[index], region.cells->second[index]}) {
        std::optional<Node> node = node_of(made);
        if (!node || made & stamp::writes || !(made >> address % 4 & 1))
            continue;
        const Epoch &reader = launch->epochs[*node];
        if (reader.workgroup == workgroup->number && reader.phase == workgroup->phase && reader.wave == number)
            return stamp::site(made);
    }
    return 0;
}

// Lanes that store one value lose something only if it is a sum, to which each meant to add.
bool WaveRaces::check_pair(Workgroup &memory, const Request &request, const u32 *data, int lane, int other) {
    u64 address = request.addresses[lane];
    const Region &region = in_lds ? workgroup->lds : launch->region_of(*memory.allocation_at(address));
    u32 load = own_read(region, address);
    if (!load || is_meant_as_atomic(request.site, true))
        return false;
    alignas(16) u8 stored[2][16];
    u64 addresses[most_lanes];
    addresses[lane] = reinterpret_cast<u64>(stored[0]);
    addresses[other] = reinterpret_cast<u64>(stored[1]);
    request.transfer->run({addresses, Mask{1} << lane | Mask{1} << other, nullptr, data});
    Sites &sites = launch->all.sites;
    Program &program = launch->dispatch.program;
    if (std::memcmp(stored[0], stored[1], request.bytes) == 0 &&
        (std::memcmp(stored[0], reinterpret_cast<const void *>(address), request.bytes) == 0 ||
         !sites.adds_to(request.site, load, program)))
        return false;
    // Any of several atomic stores may win, unless each meant to add.
    if (sites.is_read_back(request.site, program) ||
        (request.coherent && !in_lds && !sites.adds_to(request.site, load, program)))
        return false;
    launch->all.report(in_lds ? lds_race : global_race, request.site, load, [&](Finding &finding) {
        finding.message = text("lanes %d and %d of one wave read and then write ", other, lane) +
                          describe(address, in_lds) + ", and one update is lost without an atomic";
        finding.places = {launch->place(request.site, workgroup->number, number),
                          launch->place(load, workgroup->number, number)};
    });
    return true;
}

void WaveRaces::check_lanes(Workgroup &memory, const Request &request, const u32 *data) {
    if (request.kind != Transfer::Store)
        return;
    u64 previous = 0;
    bool ascends = true;
    each_active(request.active, [&](int lane) {
        ascends &= std::exchange(previous, request.addresses[lane]) < request.addresses[lane];
    });
    if (ascends)
        return;
    std::array<u8, 256> seen{}; // a hash table of lanes, from 1
    for (Mask rest = request.active; rest; rest &= rest - 1) {
        int lane = std::countr_zero(rest);
        u8 at = request.addresses[lane] * 0x9e3779b97f4a7c15 >> 56;
        while (seen[at] && request.addresses[seen[at] - 1] != request.addresses[lane])
            ++at;
        if (!seen[at])
            seen[at] = lane + 1;
        else if (check_pair(memory, request, data, lane, seen[at] - 1))
            return;
    }
}

} // namespace gfxisa::sanitizer
