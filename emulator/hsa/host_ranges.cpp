#include "host_ranges.h"

#include "memory.h"

#include <algorithm>

namespace gfxhsa {
namespace {

// HIP pins whole pages, which may hold parts of the machine's own allocations.
std::vector<Range> without_allocations(Range range) {
    std::vector<Range> pieces;
    for (const Range &allocation : allocations_within(range)) {
        if (allocation.begin > range.begin)
            pieces.push_back({range.begin, allocation.begin});
        range.begin = allocation.end;
    }
    if (range.begin < range.end)
        pieces.push_back(range);
    return pieces;
}

} // namespace

Range Range::of(const void *base, size_t size) {
    auto begin = reinterpret_cast<uintptr_t>(base);
    require(base && begin + size > begin);
    return {begin, begin + size};
}

void HostRanges::add(Range range) {
    std::lock_guard lock(mutex);
    ranges.insert(range);
    remap();
}

void HostRanges::remove(Range range) {
    std::lock_guard lock(mutex);
    ranges.erase(ranges.find(range));
    remap();
}

void HostRanges::remap() {
    std::vector<Range> merged;
    for (const Range &range : ranges) {
        if (!merged.empty() && range.begin <= merged.back().end)
            merged.back().end = std::max(merged.back().end, range.end);
        else
            merged.push_back(range);
    }
    std::set<Range> wanted;
    for (const Range &range : merged)
        for (const Range &piece : without_allocations(range))
            wanted.insert(piece);
    std::vector<Range> gone, added;
    std::ranges::set_difference(mapped, wanted, std::back_inserter(gone));
    std::ranges::set_difference(wanted, mapped, std::back_inserter(added));
    std::unique_lock reshaping(steady, std::defer_lock);
    if (!gone.empty() && !added.empty())
        reshaping.lock();
    for (const Range &range : gone) {
        machine_memory().unmap(range.base());
        mapped.erase(range);
    }
    for (const Range &range : added)
        if (machine_memory().map(range.base(), range.size()))
            mapped.insert(range);
}

HostRanges &host_ranges() { return lasting<HostRanges>(); }

} // namespace gfxhsa
