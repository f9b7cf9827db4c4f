#include "state.h"

#include "fault.h"

namespace gfxisa::sanitizer {

State &state() {
    static State &only = *new State; // outlives launches made while the process exits
    return only;
}

void State::report(const Kind &kind, u32 site, u32 other_site, llvm::function_ref<void(Finding &)> explain) {
    races += &kind == &lds_race || &kind == &global_race;
    Tally *&tally = tallies[{&kind, site, other_site}];
    if (tally)
        return report_again(*tally);
    Finding finding{kind.name, kind.severity};
    explain(finding);
    tally = &gfxisa::report(std::move(finding));
}

bool State::has_reported(const Kind &kind, u32 site, u32 other_site) const {
    return tallies.contains({&kind, site, other_site});
}

Place State::place(Stamp earlier) const {
    const Work &work = *timeline.unordered(stamp::tick(earlier));
    return sites.place(stamp::site(earlier), work.kernel, name_of(work.stream));
}

std::string name_of(Stream stream) {
    return stream ? text(stream < most_cards ? "the null stream of device %lu" : "stream 0x%lx", stream)
                  : "the null stream";
}

std::string describe_address(const Memory &memory, u64 address) {
    AllocationHistory history = memory.history(reinterpret_cast<void *>(address)).value_or(AllocationHistory{});
    return text("offset %lu of ", address - history.allocation.base) + history.describe();
}

std::string describe_stream_race(const Memory &memory, u64 address) {
    return "two streams access " + describe_address(memory, address) + ", and no event or wait orders them";
}

} // namespace gfxisa::sanitizer
