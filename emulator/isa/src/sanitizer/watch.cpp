#include "watch.h"

#include "instructions/address_spaces.h"
#include "twin.h"
#include "waits.h"
#include "widths/flow.h"

namespace gfxisa {

using namespace sanitizer;

class WaveWatch {
public:
    LaunchWatch *launch;
    u32 workgroup;
    WaveRaces *races;
    Twin twin;
    Waits waits;
    widths::WaveFlow flow;
};

struct WorkgroupWatch::Parts {
    WorkgroupRaces races;
    TwinLds lds;
    widths::WorkgroupFlow flow;
    std::deque<WaveWatch> waves;
};

WorkgroupWatch::WorkgroupWatch() : parts(std::make_unique<Parts>()) {}
WorkgroupWatch::~WorkgroupWatch() = default;

void WorkgroupWatch::start(const Dispatch &dispatch, u64 number, size_t wave_count, std::span<const u32> lds) {
    parts->races.start(*dispatch.watch, number, wave_count, lds);
    parts->lds.start(lds);
    parts->flow.start(dispatch.watch->record, number, lds.size());
    while (parts->waves.size() < wave_count)
        parts->waves.emplace_back();
}

void WorkgroupWatch::start_wave(Wave &wave) {
    wave.watch = &parts->waves[wave.number];
    wave.watch->launch = parts->races.launch;
    wave.watch->workgroup = parts->races.number;
    wave.watch->races = &parts->races.waves[wave.number];
    wave.watch->twin.start(wave, parts->races, parts->lds);
    wave.watch->waits.start(parts->races);
    wave.watch->flow.start(wave, parts->flow);
}

void WorkgroupWatch::pass_barrier(std::span<const Wave *const> waiting) {
    LaunchWatch &launch = *parts->races.launch;
    const Wave &first = *waiting.front();
    auto other =
        std::ranges::find_if(waiting, [&](const Wave *wave) { return wave->last->address != first.last->address; });
    if (other != waiting.end()) {
        auto site_of = [&](const Wave &wave) { return launch.all.sites.of(launch.dispatch, *wave.last); };
        launch.all.report(uneven_barrier, site_of(first), site_of(**other), [&](Finding &finding) {
            finding.message = "waves of one workgroup meet at different barriers";
            for (const Wave *wave : {&first, *other}) {
                finding.places.push_back(launch.place(site_of(*wave), parts->races.number, wave->number));
                finding.places.back().action = "wait at a barrier";
            }
        });
    }
    parts->races.pass_barrier();
}

namespace sanitizer {
namespace {

Request request_of(const Instruction &instruction, const u64 *addresses, Mask active) {
    const Transfer &transfer = *instruction.transfer;
    return {.site = instruction.site,
            .addresses = addresses,
            .active = active,
            .bytes = transfer.bytes,
            .kind = transfer.kind,
            .update = transfer.update,
            .coherent = instruction.coherent,
            .returns = instruction.result.kind == Operand::Vector,
            .transfer = &transfer};
}

const u32 *data_of(Wave &wave, const Instruction &instruction) {
    return wave.vector(instruction.sources[slot::data].index);
}

template <class Offsets> void repeat_on_twin(Twin &twin, const Instruction &instruction, Offsets offsets, Mask active) {
    if (twin.wave && (active &= twin.wave->exec())) {
        transfer_scratch(*twin.wave, instruction, offsets, active);
        twin.follow_scratch(instruction);
    }
}

void check_and_run(Wave &wave, const Instruction &instruction) {
    WaveWatch &watch = *wave.watch;
    watch.waits.check(wave, instruction);
    if (instruction.effect == Effect::Accesses) {
        watch.launch->all.sites.of(watch.launch->dispatch, instruction);
        if (watch.twin.wave)
            watch.twin.check_addresses(instruction);
    } else if (instruction.effect == Effect::Fence) {
        watch.races->fence();
    } else if (watch.twin.wave) {
        return watch.twin.compute(instruction);
    }
    instruction.run(wave, instruction);
}

} // namespace

void watch_launch(Dispatch &dispatch, void (*work)(const Dispatch &)) {
    report_watching();
    LaunchWatch watch(dispatch);
    dispatch.watch = &watch;
    if (!widths::LaunchRecord::is_wanted())
        return work(dispatch);
    widths::LaunchRecord record(dispatch);
    watch.record = &record;
    u64 earlier_races = watch.all.races;
    work(dispatch);
    if (watch.all.races != earlier_races)
        record.give_up("a race");
    if (watch.has_atomic_stores)
        record.give_up("atomic stores in no set order");
    record.finish();
}

void run_wait_marker(Wave &wave, const Instruction &marker) { wave.watch->waits.wait(marker); }
void run_access_marker(Wave &wave, const Instruction &marker) { wave.watch->waits.issue(wave, marker); }

void run_shuffle_marker(Wave &wave, const Instruction &marker) { wave.watch->twin.follow_shuffle(marker); }

void run(Wave &wave, const Instruction &instruction) {
    if (is_marker(instruction))
        return instruction.run(wave, instruction);
    widths::WaveFlow &flow = wave.watch->flow;
    if (!flow.is_recorded())
        return check_and_run(wave, instruction);
    flow.begin(instruction);
    check_and_run(wave, instruction);
    flow.end(instruction);
}

void access_global(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active) {
    WaveWatch &watch = *wave.watch;
    Request request = request_of(instruction, addresses, active);
    watch.launch->arrays.access_global(wave, instruction, addresses, active, request.bytes, watch.workgroup);
    if (request.kind != Transfer::Load)
        request.carries = watch.twin.check_data(instruction, addresses, active);
    Mask unwritten = watch.races->begin(*wave.workgroup, request);
    watch.races->check_lanes(*wave.workgroup, request, data_of(wave, instruction));
    if (watch.flow.is_recorded())
        watch.flow.access_global(instruction, addresses, active);
    run_transfer(wave, instruction, addresses, active);
    watch.races->end(request);
    if (unwritten && request.kind == Transfer::Atomic && request.update != Transfer::Swap)
        watch.twin.report_atomic(instruction, addresses[std::countr_zero(unwritten)]);
    watch.twin.follow_load(instruction, addresses, active, request.kind == Transfer::Load ? unwritten : 0);
}

void access_lds(Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active) {
    WaveWatch &watch = *wave.watch;
    Request request = request_of(instruction, addresses, active);
    request.in_lds = true;
    watch.launch->arrays.access_lds(wave, instruction, addresses, active, watch.workgroup);
    watch.races->begin(*wave.workgroup, request);
    watch.races->check_lanes(*wave.workgroup, request, data_of(wave, instruction));
    if (watch.flow.is_recorded())
        watch.flow.access_lds(instruction, addresses, active);
    watch.twin.access_lds(instruction, addresses, active);
    watch.races->end(request);
}

void loaded_scalars(Wave &wave, const Instruction &instruction, u64 address, u32 bytes) {
    WaveWatch &watch = *wave.watch;
    watch.launch->arrays.access_global(wave, instruction, &address, 1, bytes, watch.workgroup);
    Mask unwritten = 0;
    if (wave.workgroup->allocation_at(address)->writable) { // most are of the kernel's arguments
        Request request{.site = instruction.site,
                        .addresses = &address,
                        .active = 1,
                        .bytes = bytes,
                        .coherent = instruction.coherent,
                        .returns = true};
        unwritten = watch.races->begin(*wave.workgroup, request);
        watch.races->end(request);
    }
    watch.twin.follow_scalar_load(instruction, address, bytes, unwritten);
    if (watch.flow.is_recorded())
        watch.flow.load_scalars(instruction, address, bytes);
}

void accessed_scratch(Wave &wave, const Instruction &instruction, const u32 *offsets, Mask active) {
    WaveWatch &watch = *wave.watch;
    if (watch.flow.is_recorded())
        watch.flow.access_scratch(instruction, offsets, active);
    repeat_on_twin(watch.twin, instruction, offsets, active);
}

void accessed_scratch(Wave &wave, const Instruction &instruction, u32 offset, Mask active) {
    WaveWatch &watch = *wave.watch;
    if (watch.flow.is_recorded()) {
        u32 offsets[most_lanes];
        splat(offsets, offset);
        watch.flow.access_scratch(instruction, offsets, active);
    }
    repeat_on_twin(watch.twin, instruction, offset, active);
}

Wave *twin_of(Wave &wave) { return wave.watch->twin.wave; }

} // namespace sanitizer
} // namespace gfxisa
