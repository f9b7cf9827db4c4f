// Finds the host's accesses to memory that a card may still be writing.
//
// Between calls into the runtime, the pages written by work that the host has not waited for are closed. To touch one
// raises SIGSEGV, whose handler judges the access and opens the page.
#include "state.h"

#include <csignal>
#include <gfxisa/host_memory.h>

namespace gfxisa::sanitizer {
namespace {

std::atomic<bool> any_shared, any_closed;
std::atomic<int> calls_in_progress;
thread_local int own_calls;
struct sigaction displaced;

// A write to the byte by work that the host has not waited for, or 0.
Stamp unfinished_write(u64 base, const Shadow &shadow, u64 address) {
    const Timeline &timeline = state().timeline;
    if (Stamp made = shadow.cells ? shadow.cells->written[address / 4 - base / 4] : 0;
        made >> address % 4 & 1 && timeline.unfinished(stamp::tick(made)))
        return made;
    for (const Sweep &sweep : shadow.sweeps)
        if (sweep.stamp & stamp::writes && sweep.overlaps(address, address + 1) &&
            timeline.unfinished(stamp::tick(sweep.stamp)))
            return sweep.stamp;
    return 0;
}

bool has_unfinished_write(const Shadow &shadow, Stamp oldest) {
    return (shadow.cells && shadow.cells->latest_written >= oldest) ||
           std::ranges::any_of(
               shadow.sweeps, [&](const Sweep &sweep) { return sweep.stamp & stamp::writes && sweep.stamp >= oldest; });
}

void protect(u64 start, u64 size, int access) { mprotect(reinterpret_cast<void *>(start), size, access); }

void judge(u64 base, const HostBlock &block, u64 address) {
    State &all = state();
    Stamp written = address - base < block.size ? unfinished_write(base, all.shadows[base], address) : 0;
    if (!written)
        return protect(address & -page_bytes, page_bytes, PROT_READ | PROT_WRITE);
    protect(base, block.size, PROT_READ | PROT_WRITE);
    all.report(host_race, stamp::site(written), 0, [&](Finding &finding) {
        const Work &work = *all.timeline.unfinished(stamp::tick(written));
        finding.message = "the host accesses " + describe_address(*block.memory, address) +
                          ", and has not waited for the work that writes it";
        finding.places = {all.sites.place(stamp::site(written), work.kernel, name_of(work.stream))};
    });
}

// The thread is outside the runtime, so it holds none of our locks.
void on_fault(int signal, siginfo_t *fault, void *) {
    if (u64 address = reinterpret_cast<u64>(fault->si_addr); !own_calls && fault->si_code == SEGV_ACCERR) {
        std::lock_guard lock(state().mutex);
        for (const auto &[base, block] : state().host_blocks)
            if (block.owns_pages && (address & -page_bytes) - base < block.size)
                return judge(base, block, address);
    }
    // It is the program's own, and happens again for the earlier handler. That may pass it back here.
    sigaction(signal, &displaced, nullptr);
    displaced = {};
    if (fault->si_code <= 0)
        raise(signal);
}

// Each time, because the program may since have set its own, as pytest does.
void set_handler() {
    struct sigaction ours{}, found;
    ours.sa_sigaction = on_fault;
    ours.sa_flags = SA_SIGINFO;
    if (sigaction(SIGSEGV, &ours, &found) == 0 && found.sa_sigaction != on_fault)
        displaced = found;
}

// A system call on a closed page fails, so a page of a larger block stays open unless both its ends were written.
void close_pages(u64 base, HostBlock &block, const Shadow &shadow) {
    auto is_written = [&](u64 start) {
        u64 last = std::min(start + page_bytes, base + block.size) - 1;
        if (block.size > page_bytes)
            return unfinished_write(base, shadow, start) && unfinished_write(base, shadow, last);
        while (start <= last && !unfinished_write(base, shadow, start))
            start += 4;
        return start <= last;
    };
    for (u64 start = base, end; start < base + block.size; start = end + page_bytes) {
        for (end = start; end < base + block.size && is_written(end);)
            end += page_bytes;
        if (end == start)
            continue;
        if (!std::exchange(block.closed, true))
            set_handler();
        protect(start, end - start, PROT_NONE);
    }
}

} // namespace

bool State::is_shared_with_host(u64 address) const {
    auto above = host_blocks.upper_bound(address);
    return above != host_blocks.begin() && address - std::prev(above)->first < std::prev(above)->second.size;
}

void share_with_host(const Memory &memory, const void *base, size_t size, bool owns_pages) {
    if (!enabled())
        return;
    std::lock_guard lock(state().mutex);
    state().host_blocks[reinterpret_cast<u64>(base)] = {&memory, size, owns_pages};
    any_shared = true;
}

RuntimeCall::RuntimeCall() {
    ++own_calls;
    ++calls_in_progress;
    if (!any_closed)
        return;
    std::lock_guard lock(state().mutex);
    for (auto &[base, block] : state().host_blocks)
        if (std::exchange(block.closed, false))
            protect(base, block.size, PROT_READ | PROT_WRITE);
    any_closed = false;
}

RuntimeCall::~RuntimeCall() {
    if (--calls_in_progress == 0 && any_shared) {
        State &all = state();
        std::lock_guard lock(all.mutex);
        any_closed = true; // first, so that a call which starts from here on waits for the lock
        Stamp oldest = stamp::first_of(all.timeline.oldest_unfinished());
        for (auto &[base, block] : all.host_blocks)
            if (auto shadow = all.shadows.find(base); calls_in_progress == 0 && block.owns_pages &&
                                                      shadow != all.shadows.end() &&
                                                      has_unfinished_write(shadow->second, oldest))
                close_pages(base, block, shadow->second);
        any_closed = std::ranges::any_of(all.host_blocks, [](const auto &item) { return item.second.closed; });
    }
    --own_calls;
}

} // namespace gfxisa::sanitizer
