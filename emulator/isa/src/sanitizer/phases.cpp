// How a launch, a workgroup and a wave start, and how barriers and fences order what they have done.
#include "fault.h"
#include "races.h"

namespace gfxisa::sanitizer {

bool Region::is_unwritten(u64 dword) const {
    if (!cells || value_at(dword) != poison)
        return false;
    Stamp written = cells->written[index(dword)];
    return written ? written & stamp::carries : !lookalikes || !lookalikes->contains(dword);
}

LaunchWatch::LaunchWatch(const Dispatch &dispatch)
    : dispatch(dispatch),
      first_tick(all.timeline.begin(dispatch.launch.stream, &*all.kernel_names.insert(dispatch.kernel.name).first)),
      stores_may_be_flags(dispatch.program.processor->has(Capability::PlainAtomicStores)) {}

LaunchWatch::~LaunchWatch() {
    all.timeline.end(epochs.size());
    if (signals_host)
        all.timeline.host_waits(Clock(all.timeline.now(dispatch.launch.stream)));
}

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
    region.lookalikes = &shadow.lookalikes;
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
    has_fenced = has_listened = false;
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
        if (launch->dispatch.program.processor->has(Capability::ReleasesByWaiting))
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

} // namespace gfxisa::sanitizer
