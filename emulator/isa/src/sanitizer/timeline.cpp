#include "timeline.h"

namespace gfxisa::sanitizer {

void Clock::join(const Clock &other) {
    for (auto [stream, tick] : other)
        (*this)[stream] = std::max((*this)[stream], tick);
}

const Clock &Timeline::now(Stream stream) {
    Line &line = lines[stream];
    if (stream < most_cards) {
        for (const auto &[other_stream, other] : lines)
            if (other_stream >= most_cards && other.card == stream && other.blocking)
                line.clock.join(other.clock);
    } else if (line.blocking) {
        line.clock.join(lines[line.card].clock);
    }
    return line.clock;
}

Tick Timeline::begin(Stream stream, const std::string *kernel) {
    const Clock &waited = now(stream);
    ahead.clear();
    lowest_unordered = next;
    for (const auto &[other_stream, other] : lines) {
        auto known = waited.find(other_stream);
        auto first =
            std::ranges::upper_bound(other.unfinished, known == waited.end() ? 0 : known->second, {}, &Work::first);
        if (first != other.unfinished.end()) {
            ahead.emplace_back(&other, first->first);
            lowest_unordered = std::min(lowest_unordered, first->first);
        }
    }
    current = &lines[stream];
    current->clock[stream] = next;
    current->unfinished.push_back({next, next, stream, kernel});
    return next;
}

void Timeline::end(Tick ticks_used) { current->unfinished.back().end = next += ticks_used; }

const Work *Timeline::unordered(Tick tick) const {
    for (auto [line, from] : ahead)
        if (tick >= from)
            if (const Work &work = *std::prev(std::ranges::upper_bound(line->unfinished, tick, {}, &Work::first));
                tick < work.end)
                return &work;
    return nullptr;
}

const Work *Timeline::unfinished(Tick tick) const {
    for (const auto &[stream, line] : lines)
        if (auto after = std::ranges::upper_bound(line.unfinished, tick, {}, &Work::first);
            after != line.unfinished.begin() && tick < std::prev(after)->end)
            return &*std::prev(after);
    return nullptr;
}

Tick Timeline::oldest_unfinished() const {
    Tick oldest = next;
    for (const auto &[stream, line] : lines)
        if (!line.unfinished.empty())
            oldest = std::min(oldest, line.unfinished.front().first);
    return oldest;
}

void Timeline::destroy(Stream stream) {
    lines[stream].destroyed = true;
    drop_destroyed();
}

// Work that the host has waited for comes before all later work, and is forgotten.
void Timeline::host_waits(const Clock &clock) {
    for (auto [stream, tick] : clock)
        if (auto found = lines.find(stream); found != lines.end())
            for (auto &unfinished = found->second.unfinished; !unfinished.empty() && unfinished.front().first <= tick;)
                unfinished.pop_front();
    drop_destroyed();
}

void Timeline::host_waits_for_card(unsigned card) {
    Clock all;
    for (const auto &[stream, line] : lines)
        if ((stream < most_cards ? stream : line.card) == card)
            all.join(line.clock);
    host_waits(all);
}

void Timeline::host_waits_for_all() {
    for (auto &[stream, line] : lines) {
        line.unfinished.clear();
        line.clock.clear();
    }
    drop_destroyed();
}

void Timeline::drop_destroyed() {
    if (std::erase_if(lines, [](const auto &item) { return item.second.destroyed && item.second.unfinished.empty(); }))
        for (auto &[stream, line] : lines)
            std::erase_if(line.clock, [&](const auto &item) { return !lines.contains(item.first); });
}

} // namespace gfxisa::sanitizer
