// No table has the LDS's layout. But two arrays share no byte, so their accesses cannot reach in among each other.
#include "arrays.h"

#include "fault.h"
#include "races.h"

namespace gfxisa::sanitizer {

// The compiler may join the accesses to two neighbours into one, with the place of either, but only at a fixed address.
std::pair<u32, u32> Arrays::Reach::certain() const {
    if (lowest != highest)
        return {lowest, highest + bytes - 1};
    u32 element = std::min(array->least_element, bytes);
    return {lowest + bytes - element, lowest + element - 1};
}

void Arrays::access_lds(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active,
                        u32 workgroup) {
    const NamedArray *array = launch.all.sites.array_of(launch.dispatch, instruction);
    if (!array || !array->is_shared)
        return;
    Reach first{array, instruction.site, instruction.transfer->bytes, workgroup, wave.number};
    Reach &reach = reaches.insert({instruction.site, first}).first->second;
    u32 lowest = reach.lowest, highest = reach.highest;
    each_active(active, [&](int lane) {
        // What lies past the end is another check's.
        if (u32 offset = addresses[lane] - reinterpret_cast<u64>(wave.lds); offset < wave.lds_bytes) {
            reach.lowest = std::min(reach.lowest, offset);
            reach.highest = std::max(reach.highest, offset);
        }
    });
    if (reach.lowest == lowest && reach.highest == highest)
        return;
    reach.workgroup = workgroup;
    reach.wave = wave.number;
    auto [start, end] = reach.certain();
    for (const auto &[site, other] : reaches)
        if (other.array->declaration != array->declaration && other.lowest <= other.highest &&
            other.certain().first <= end && start <= other.certain().second)
            reach.lowest < other.lowest ? report(reach, other) : report(other, reach);
}

// The lower comes first, as more indices are too large than too small.
void Arrays::report(const Reach &one, const Reach &other) {
    launch.all.report(array_overrun, one.site, other.site, [&](Finding &finding) {
        finding.message =
            text("the shared arrays `%s` and `%s` are both accessed around offset %u of the LDS, so an index "
                 "of one is out of range",
                 one.array->name.c_str(), other.array->name.c_str(), other.lowest);
        for (const Reach *reach : {&one, &other}) {
            finding.places.push_back(launch.place(reach->site, reach->workgroup, reach->wave));
            finding.places.back().action +=
                text(" of `%s`, at offsets %u to %u,", reach->array->name.c_str(), reach->lowest, reach->highest);
        }
    });
}

// Each variable has a symbol, with its size.
void Arrays::access_global(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active,
                           u32 bytes, u32 workgroup) {
    const Program &program = launch.dispatch.program;
    if (addresses[std::countr_zero(active)] - reinterpret_cast<u64>(program.image.data()) >= program.image.size())
        return;
    const NamedArray *array = launch.all.sites.array_of(launch.dispatch, instruction);
    const auto &variables = launch.all.sites[instruction.site].variables;
    if (!array || variables.empty())
        return;
    each_active(active, [&](int lane) {
        // A load may be wider than what it is for.
        u64 last =
            addresses[lane] + (instruction.transfer && instruction.transfer->kind != Transfer::Load ? bytes - 1 : 0);
        auto holds = [&](std::span<std::byte> variable) {
            u64 base = reinterpret_cast<u64>(variable.data());
            return addresses[lane] >= base && last < base + variable.size();
        };
        if (std::ranges::any_of(variables, holds))
            return;
        launch.all.report(array_overrun, instruction.site, 0, [&](Finding &finding) {
            finding.message = text("offset %ld is outside the %zu bytes of `%s`",
                                   i64(addresses[lane] - reinterpret_cast<u64>(variables[0].data())),
                                   variables[0].size(), array->name.c_str());
            finding.places = {launch.place(instruction.site, workgroup, wave.number)};
        });
    });
}

} // namespace gfxisa::sanitizer
