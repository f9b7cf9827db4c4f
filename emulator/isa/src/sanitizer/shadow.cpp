#include "shadow.h"

namespace gfxisa::sanitizer {

Cells::Cells(size_t dwords) {
    constexpr size_t least_mapped = 4096; // below it, the system calls cost more than they save
    if (dwords < least_mapped) {
        small.resize(3 * dwords);
        written = small.data();
    } else {
        pages = Pages(3 * dwords * sizeof(Stamp));
        written = pages.data<Stamp>();
    }
    first = written + dwords;
    second = first + dwords;
}

bool Sweep::overlaps(u64 from, u64 to) const {
    // The first row that ends after `from`.
    u64 row = from < start + row_bytes ? 0 : pitch ? (from - start - row_bytes) / pitch + 1 : rows;
    return row < rows && start + row * pitch < to;
}

std::optional<u64> Sweep::shared_with(const Sweep &other) const {
    if (rows > other.rows)
        return other.shared_with(*this);
    for (u64 row = 0, from = start; row < rows; ++row, from += pitch)
        if (other.overlaps(from, from + row_bytes))
            return std::max(from, other.start);
    return {};
}

bool Sweep::covers(const Sweep &other) const {
    if (rows == 1)
        return start <= other.start &&
               other.start + (other.rows - 1) * other.pitch + other.row_bytes <= start + row_bytes;
    return start == other.start && row_bytes == other.row_bytes && rows == other.rows && pitch == other.pitch;
}

} // namespace gfxisa::sanitizer
