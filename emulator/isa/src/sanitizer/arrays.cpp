// No table has the LDS's layout. But two arrays share no byte, so their accesses cannot reach in among each other.
#include "arrays.h"

#include "fault.h"
#include "races.h"

namespace gfxisa::sanitizer {

// The compiler may join the accesses to two neighbours into one, with the place of either, but only at a fixed address.
std::pair<u32, u32> Arrays::Reach::certain() const {
    u32 start = 0, end = ~0u;
    for (auto [lowest, highest] : spans) {
        u32 element = lowest == highest ? std::min(array->least_element, bytes) : bytes;
        start = std::max(start, lowest > highest ? ~0u : lowest + bytes - element);
        end = std::min(end, lowest > highest ? 0 : highest + element - 1);
    }
    return {start, end};
}

void Arrays::access_lds(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active,
                        u32 workgroup) {
    const NamedArray *array = launch.all.sites.array_of(launch.dispatch, instruction);
    if (!array || !array->is_shared)
        return;
    Reach &reach = reaches[instruction.address];
    if (reach.spans.empty()) {
        reach = {array, instruction.site, instruction.transfer->bytes, instruction.immediate};
        reach.spans.resize(1 + launch.all.sites[instruction.site].is_half_of_pair);
    }
    Span &span = instruction.immediate == reach.immediate ? reach.spans.front() : reach.spans.back(), before = span;
    each_active(active, [&](int lane) {
        // What lies past the end is another check's.
        if (u32 offset = addresses[lane] - reinterpret_cast<u64>(wave.lds); offset < wave.lds_bytes) {
            span.lowest = std::min(span.lowest, offset);
            span.highest = std::max(span.highest, offset);
        }
    });
    if (span.lowest == before.lowest && span.highest == before.highest)
        return;
    reach.workgroup = workgroup;
    reach.wave = wave.number;
    auto [start, end] = reach.certain();
    for (const auto &[address, other] : reaches)
        if (other.array->declaration == array->declaration)
            check_size(reach, other), check_size(other, reach);
        else if (other.certain().first <= end && start <= other.certain().second)
            reach.lowest() < other.lowest() ? report(reach, other) : report(other, reach);
}

// The compiler may part an array whose indices are all constants.
void Arrays::check_size(const Reach &low, const Reach &high) {
    u32 start = low.certain().first, end = high.certain().second, bytes = low.array->bytes;
    if (!bytes || low.is_fixed() || high.is_fixed() || start > end || end - start < bytes)
        return;
    launch.all.report(array_overrun, high.site, low.site, [&](Finding &finding) {
        finding.message = text("the shared array `%s` has %u bytes, but its accesses span offsets %u to %u of the LDS",
                               low.array->name.c_str(), bytes, start, end);
        finding.places = {launch.place(high.site, high.workgroup, high.wave)};
        if (&low != &high)
            finding.places.push_back(launch.place(low.site, low.workgroup, low.wave));
    });
}

// The lower comes first, as more indices are too large than too small.
void Arrays::report(const Reach &one, const Reach &other) {
    launch.all.report(array_overrun, one.site, other.site, [&](Finding &finding) {
        finding.message =
            text("the shared arrays `%s` and `%s` are both accessed around offset %u of the LDS, so an index "
                 "of one is out of range",
                 one.array->name.c_str(), other.array->name.c_str(), other.lowest());
        for (const Reach *reach : {&one, &other}) {
            finding.places.push_back(launch.place(reach->site, reach->workgroup, reach->wave));
            finding.places.back().action +=
                text(" of `%s`, at offsets %u to %u,", reach->array->name.c_str(), reach->lowest(), reach->highest());
        }
    });
}

// Lanes that add their offsets to one scalar pointer mean one variable, whatever the source calls it.
void Arrays::check_common_base(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active,
                               u32 workgroup) {
    if (!instruction.transfer || instruction.sources[slot::address].dwords != 1)
        return;
    u64 lowest = ~u64(0), highest = 0;
    each_active(active, [&](int lane) {
        lowest = std::min(lowest, addresses[lane]);
        highest = std::max(highest, addresses[lane]);
    });
    if (lowest == highest)
        return;
    if (variables.empty())
        for (const auto &[symbol, bytes] : launch.dispatch.program.globals)
            if (!bytes.empty())
                variables[reinterpret_cast<u64>(bytes.data())] = {&symbol, bytes.size()};
    auto above = variables.upper_bound(lowest);
    if (above == variables.begin())
        return;
    auto [base, variable] = *std::prev(above);
    auto [symbol, size] = variable;
    if (lowest - base >= size || highest - base < size)
        return;
    launch.all.report(array_overrun, instruction.site, 0, [&](Finding &finding) {
        finding.message = text("one pointer reaches both the %zu bytes of `%s` and offset %lu, which is outside them",
                               size, demangled(symbol->substr(0, symbol->find('.'))).c_str(), highest - base);
        finding.places = {launch.place(instruction.site, workgroup, wave.number)};
    });
}

// Each variable has a symbol, with its size.
void Arrays::access_global(const Wave &wave, const Instruction &instruction, const u64 *addresses, Mask active,
                           u32 bytes, u32 workgroup) {
    const Program &program = launch.dispatch.program;
    if (addresses[std::countr_zero(active)] - reinterpret_cast<u64>(program.image.data()) >= program.image.size())
        return;
    const NamedArray *array = launch.all.sites.array_of(launch.dispatch, instruction);
    const auto &named = launch.all.sites[instruction.site].variables;
    if (!array || named.empty())
        return check_common_base(wave, instruction, addresses, active, workgroup);
    each_active(active, [&](int lane) {
        // A load may be wider than what it is for.
        u64 last =
            addresses[lane] + (instruction.transfer && instruction.transfer->kind != Transfer::Load ? bytes - 1 : 0);
        auto holds = [&](std::span<std::byte> variable) {
            u64 base = reinterpret_cast<u64>(variable.data());
            return addresses[lane] >= base && last < base + variable.size();
        };
        if (std::ranges::any_of(named, holds))
            return;
        launch.all.report(array_overrun, instruction.site, 0, [&](Finding &finding) {
            finding.message = text("offset %ld is outside the %zu bytes of `%s`",
                                   i64(addresses[lane] - reinterpret_cast<u64>(named[0].data())), named[0].size(),
                                   array->name.c_str());
            finding.places = {launch.place(instruction.site, workgroup, wave.number)};
        });
    });
}

} // namespace gfxisa::sanitizer
