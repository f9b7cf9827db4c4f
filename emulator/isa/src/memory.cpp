#include <algorithm>
#include <cstdlib>
#include <gfxisa/machine.h>
#include <mutex>

namespace gfxisa {
namespace {

// Unused bytes on each side of an allocation, so that an overrun does not land in the next one.
constexpr size_t gap = 2048, alignment = 256;

} // namespace

void *Memory::allocate(size_t size) {
    void *block = nullptr;
    if (size > PTRDIFF_MAX || posix_memalign(&block, alignment, size + 2 * gap) != 0)
        return nullptr;
    auto *base = reinterpret_cast<uint32_t *>(static_cast<std::byte *>(block) + gap);
    std::fill_n(base, (size + 3) / 4, poison);
    // An overlap means that the host freed memory that it had mapped.
    if (!insert({{reinterpret_cast<uintptr_t>(base), size, true}, true})) {
        std::free(block);
        return nullptr;
    }
    return base;
}

bool Memory::release(void *base) {
    if (!erase(base, true))
        return false;
    std::free(static_cast<std::byte *>(base) - gap);
    return true;
}

bool Memory::map(void *base, size_t size, bool writable) {
    return insert({{reinterpret_cast<uintptr_t>(base), size, writable}, false});
}

bool Memory::unmap(void *base) { return erase(base, false); }

bool Memory::insert(Entry entry) {
    std::unique_lock lock(mutex);
    const Allocation &added = entry.allocation;
    auto next = entries.lower_bound(added.base);
    if (next != entries.end() && next->first - added.base < added.size)
        return false;
    if (next != entries.begin() && added.base - std::prev(next)->first < std::prev(next)->second.allocation.size)
        return false;
    return entries.emplace(added.base, entry).second;
}

bool Memory::erase(void *base, bool owned) {
    std::unique_lock lock(mutex);
    auto found = entries.find(reinterpret_cast<uintptr_t>(base));
    if (found == entries.end() || found->second.owned != owned)
        return false;
    entries.erase(found);
    return true;
}

std::optional<Allocation> Memory::find(const void *address) const {
    std::optional<Allocation> found = nearest(address);
    return found && reinterpret_cast<uintptr_t>(address) - found->base < found->size ? found : std::nullopt;
}

std::optional<Allocation> Memory::nearest(const void *address) const {
    std::shared_lock lock(mutex);
    auto at = reinterpret_cast<uintptr_t>(address);
    auto above = entries.upper_bound(at);
    if (above == entries.begin())
        return entries.empty() ? std::nullopt : std::optional(above->second.allocation);
    const Allocation &below = std::prev(above)->second.allocation;
    uintptr_t end = below.base + below.size;
    return above == entries.end() || at < end || at - end < above->first - at ? below : above->second.allocation;
}

} // namespace gfxisa
