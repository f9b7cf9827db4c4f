// The order of work between streams, by HIP's rules, as vector clocks.
#pragma once

#include "simd.h"

#include <deque>
#include <gfxisa/sanitizer.h>

namespace gfxisa::sanitizer {

// Numbers what accesses memory, upward from 1: a piece of work such as a copy, or an epoch of a kernel's wave.
using Tick = u64;

// For each stream, the first tick of its latest work that is waited for.
struct Clock : std::map<Stream, Tick> {
    void join(const Clock &other);
};

struct Work {
    Tick first, end;
    Stream stream;
    const std::string *kernel; // mangled; null for other work
};

class Timeline {
public:
    // Starts a piece of work, which the queries below are about. It gets the ticks from the one returned.
    Tick begin(Stream stream, const std::string *kernel);
    void end(Tick ticks_used);

    // Every tick below this is of work that finishes before the current one starts.
    Tick floor() const { return lowest_unordered; }
    // The earlier work that has `tick`, if a card may still be running it.
    const Work *unordered(Tick tick) const;

    // The work that has `tick`, unless the host has waited for it. All below the oldest tick has been waited for.
    const Work *unfinished(Tick tick) const;
    Tick oldest_unfinished() const;

    void make_non_blocking(Stream stream) { lines[stream].blocking = false; }
    void place(Stream stream, unsigned card) { lines[stream].card = card; }
    void destroy(Stream stream);
    const Clock &now(Stream stream);
    void stream_waits(Stream stream, const Clock &clock) { lines[stream].clock.join(clock); }
    void host_waits(const Clock &clock);
    void host_waits_for_card(unsigned card);
    void host_waits_for_all();

private:
    struct Line {
        Clock clock;
        std::deque<Work> unfinished; // what the host has not waited for
        unsigned card = 0;
        bool blocking = true, destroyed = false;
    };
    void drop_destroyed();

    std::map<Stream, Line> lines;
    Tick next = 1, lowest_unordered = 1;
    Line *current = nullptr;
    // The streams that have work which the current one does not wait for, and the first tick of that work.
    std::vector<std::pair<const Line *, Tick>> ahead;
};

} // namespace gfxisa::sanitizer
