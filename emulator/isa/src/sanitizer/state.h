// What the sanitizer keeps from one launch to the next. Whoever uses it holds its mutex, a launch for its whole length.
#pragma once

#include "shadow.h"
#include "sites.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <set>

namespace gfxisa::sanitizer {

// A kind of finding.
struct Kind {
    const char *name;
    Severity severity = Severity::Error;
};
inline constexpr Kind lds_race{"lds-race"}, global_race{"global-race"}, stream_race{"stream-race"},
    same_value_race{"same-value-race", Severity::Note}, uninitialised_read{"uninitialised-read"},
    lds_out_of_range{"lds-out-of-range"}, uneven_barrier{"uneven-barrier"}, missing_wait{"missing-wait"},
    inactive_lane{"inactive-lane"}, host_race{"host-race"}, array_overrun{"array-overrun"};

// An allocation that the host reaches too.
struct HostBlock {
    const Memory *memory;
    size_t size;
    bool owns_pages, closed = false;
};

class State {
public:
    std::mutex mutex;
    Timeline timeline;
    Sites sites;
    std::map<uintptr_t, Shadow> shadows; // by the allocation's base
    std::map<uintptr_t, HostBlock> host_blocks;
    std::set<std::string> kernel_names;
    u64 races = 0; // within launches

    bool is_shared_with_host(u64 address) const;

    // `explain` sets the message and the places. It is called only the first time for these sites.
    void report(const Kind &kind, u32 site, u32 other_site, llvm::function_ref<void(Finding &)> explain);
    bool has_reported(const Kind &kind, u32 site, u32 other_site) const;

    // The place of an access by earlier work that is still unordered.
    Place place(Stamp earlier) const;

private:
    std::map<std::tuple<const Kind *, u32, u32>, Tally *> tallies;
};

State &state();

std::string name_of(Stream stream);
// Such as "offset 16 of an allocation of 4000 bytes, made at train.py:3".
std::string describe_address(const Memory &memory, u64 address);
// The message of a race between streams.
std::string describe_stream_race(const Memory &memory, u64 address);

} // namespace gfxisa::sanitizer
