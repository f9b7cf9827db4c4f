// Memory that kernels may touch and that the machine did not allocate: pinned, shared and mapped ranges.
// They may overlap or abut, and the machine's may not, so it is given their union.
#pragma once

#include <gfxisa/machine.h>

#include <mutex>
#include <set>

namespace gfxhsa {

struct Range {
    uintptr_t begin, end;

    static Range of(const void *base, size_t size); // throws if it is empty or wraps
    void *base() const { return reinterpret_cast<void *>(begin); }
    size_t size() const { return end - begin; }
    bool holds(Range inner) const { return begin <= inner.begin && inner.end <= end; }
    auto operator<=>(const Range &) const = default;
};

class HostRanges {
public:
    void add(Range range);
    // One that was added.
    void remove(Range range);

    // Running kernels share it: a range that grows or shrinks is unmapped for a moment.
    std::shared_mutex steady;

private:
    void remap();

    std::mutex mutex;
    std::multiset<Range> ranges;
    std::set<Range> mapped;
};

HostRanges &host_ranges();

} // namespace gfxhsa
