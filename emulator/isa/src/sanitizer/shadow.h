// What is remembered of the accesses to each dword of memory.
#pragma once

#include "pages.h"
#include "timeline.h"

#include <set>

namespace gfxisa::sanitizer {

// One access to one dword. A later one has a larger stamp, and 0 is none.
//
//     tick: 34 bits | site: 22 | flags: 4 | which of the dword's bytes: 4
using Stamp = u64;

namespace stamp {
inline constexpr Stamp bytes = 0xf, writes = 0x10;
inline constexpr Stamp atomic = 0x20;  // or volatile: the instructions are the same
inline constexpr Stamp repeats = 0x40; // it wrote the value that a racing write had left
inline constexpr Stamp carries = 0x80; // it copied memory that was never written
inline constexpr int site_shift = 8, tick_shift = 30;
inline constexpr u32 site_limit = 1 << (tick_shift - site_shift);

inline Stamp first_of(Tick tick) { return tick << tick_shift; }
inline Stamp make(Tick tick, u32 site, Stamp flags) { return first_of(tick) | Stamp(site) << site_shift | flags; }
inline Tick tick(Stamp made) { return made >> tick_shift; }
inline u32 site(Stamp made) { return made >> site_shift & (site_limit - 1); }
inline bool is_plain_write(Stamp made) { return (made & (writes | atomic)) == writes; }
inline bool clash(Stamp one, Stamp other) {
    return one & other & bytes && (one | other) & writes && !(one & other & atomic);
}

// The bytes of the dword at `dword` that lie from `start` to `end`.
inline Stamp bytes_within(u64 dword, u64 start, u64 end) {
    return bytes << (start > dword ? start - dword : 0) & bytes >> (dword + 4 > end ? dword + 4 - end : 0);
}
} // namespace stamp

// For each dword, its latest write and two more accesses that a later one may race with. Two are enough while only
// barriers give order: a wave cannot be the same as both. Each array takes memory only where it is written.
class Cells {
public:
    explicit Cells(size_t dwords);

    Stamp *written, *first, *second;
    // The latest stamp in each array, which often shows that it need not be read.
    Stamp latest_written = 0, latest_first = 0, latest_second = 0;
    Stamp latest_displaced = 0; // of the writes in `first` and `second`

private:
    Pages pages;
    std::vector<Stamp> small;
};

// The access of work other than a kernel. It is kept whole, so that copies cost no memory.
struct Sweep {
    u64 start, row_bytes, rows, pitch;
    Stamp stamp;

    bool overlaps(u64 from, u64 to) const;
    // An address that both have.
    std::optional<u64> shared_with(const Sweep &other) const;
    bool covers(const Sweep &other) const;
};

// Of one allocation.
struct Shadow {
    std::optional<Cells> cells; // from the first dword that it touches, once a kernel has
    std::vector<Sweep> sweeps;
    std::set<u64> lookalikes; // the dwords to which the host has given the poison's value
};

} // namespace gfxisa::sanitizer
