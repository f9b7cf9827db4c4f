#include "poisoned.h"

#include <algorithm>
#include <cinttypes>
#include <fstream>
#include <gfxisa/sanitizer.h>
#include <mutex>

namespace gfxisa {
namespace {

// How many freed allocations a fault can still name. Under the sanitizer their addresses stay out of use, so that a
// stale pointer does not reach a new one.
constexpr size_t remembered = 1024;

bool holds(const Allocation &allocation, const void *address) {
    return reinterpret_cast<uintptr_t>(address) - allocation.base < allocation.size;
}

// The run of readable mappings that holds `address`, as far as they are alike.
std::optional<Allocation> host_mapping(const void *address) {
    std::ifstream mappings("/proc/self/maps");
    Allocation run;
    for (std::string line; std::getline(mappings, line);) {
        uintptr_t start, end;
        char reads, writes;
        if (std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %c%c", &start, &end, &reads, &writes) != 4 ||
            reads != 'r')
            continue;
        if (start == run.base + run.size && run.writable == (writes == 'w'))
            run.size += end - start;
        else if (holds(run, address))
            break;
        else
            run = {start, end - start, writes == 'w', true};
    }
    return holds(run, address) ? std::optional(run) : std::nullopt;
}

} // namespace

std::string AllocationHistory::describe() const {
    std::string places = made.empty() ? "" : "made at " + made;
    if (!live && !freed.empty())
        places += (made.empty() ? "freed at " : ", freed at ") + freed;
    return "an allocation of " + std::to_string(allocation.size) + " bytes" +
           (places.empty() ? "" : " (" + places + ")");
}

void *Memory::allocate(size_t size, size_t alignment) {
    std::shared_ptr<void> block = allocate_poisoned(size, alignment);
    if (!block && sanitizer::enabled()) { // the process may have a limit on its addresses
        std::unique_lock lock(mutex);
        for (Entry &entry : released)
            entry.block.reset();
        block = allocate_poisoned(size, alignment);
    }
    void *base = block.get();
    // An overlap means that the host freed memory that it had mapped.
    return base && insert({{{reinterpret_cast<uintptr_t>(base), size}}, std::move(block)}) ? base : nullptr;
}

bool Memory::release(void *base) { return erase(base, true); }

bool Memory::map(void *base, size_t size, bool writable) {
    return insert({{{reinterpret_cast<uintptr_t>(base), size, writable}}});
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
    return entries.emplace(uintptr_t(added.base), std::move(entry)).second;
}

void Memory::remember(Entry entry) {
    entry.live = false;
    if (sanitizer::enabled())
        drop_pages(entry.block.get(), entry.allocation.size);
    else
        entry.block.reset();
    released.push_front(std::move(entry));
    released.resize(std::min(released.size(), remembered));
}

bool Memory::erase(void *base, bool owned) {
    sanitizer::forget(reinterpret_cast<uintptr_t>(base));
    std::unique_lock lock(mutex);
    auto found = entries.find(reinterpret_cast<uintptr_t>(base));
    if (found == entries.end() || bool(found->second.block) != owned)
        return false;
    if (owned)
        remember(std::move(found->second));
    entries.erase(found);
    return true;
}

std::optional<Allocation> Memory::find(const void *address) const {
    std::optional<Allocation> found = nearest(address);
    return found && holds(*found, address) ? found : std::nullopt;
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

std::optional<Allocation> Memory::pageable(const void *address) const {
    std::optional<Allocation> mapping = host_mapping(address);
    if (!mapping)
        return {};
    auto at = reinterpret_cast<uintptr_t>(address);
    uintptr_t start = mapping->base, end = start + mapping->size;
    auto leave_out = [&](const Entry &entry) {
        uintptr_t first = entry.allocation.base - allocation_gap;
        uintptr_t last = entry.allocation.base + entry.allocation.size + allocation_gap;
        if (at >= first)
            start = std::max(start, last);
        else
            end = std::min(end, first);
    };
    std::shared_lock lock(mutex);
    for (const auto &[base, entry] : entries)
        if (entry.block)
            leave_out(entry);
    for (const Entry &entry : released)
        if (entry.block)
            leave_out(entry);
    return at >= start ? std::optional(Allocation{start, end - start, mapping->writable, true}) : std::nullopt;
}

void Memory::note_made(const void *base, std::string where) {
    std::unique_lock lock(mutex);
    if (auto found = entries.find(reinterpret_cast<uintptr_t>(base)); found != entries.end())
        found->second.made = std::move(where);
}

void Memory::note_freed(const void *base, std::string where) {
    std::unique_lock lock(mutex);
    if (auto found = entries.find(reinterpret_cast<uintptr_t>(base)); found != entries.end())
        found->second.freed = std::move(where);
}

std::optional<AllocationHistory> Memory::history(const void *address) const {
    std::shared_lock lock(mutex);
    auto above = entries.upper_bound(reinterpret_cast<uintptr_t>(address));
    if (above != entries.begin() && holds(std::prev(above)->second.allocation, address))
        return std::prev(above)->second;
    for (const Entry &entry : released)
        if (holds(entry.allocation, address))
            return entry;
    return {};
}

} // namespace gfxisa
