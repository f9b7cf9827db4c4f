// What a runtime tells the sanitizer about streams. Work runs at once, in the order of the calls; these say which of
// that order a card would keep. All do nothing unless the sanitizer is on.
#pragma once

#include <gfxisa/machine.h>

namespace gfxisa::sanitizer {

// From GFXFORGE_EMULATOR_SANITIZE, read once. A value that is not 0 or 1 ends the process with status 2.
bool enabled();

// Any number that the runtime chooses. One below `most_cards` is the null stream of that card, which waits for each of
// the card's blocking streams and holds each up.
using Stream = uintptr_t;
inline constexpr unsigned most_cards = 8;

// A stream is on card 0 unless this is called.
void place(Stream stream, unsigned card);

// A stream is blocking unless this is called.
void make_non_blocking(Stream stream);
void destroy(Stream stream);

// The work that is in a stream now, with all that it waits for. Null stands for no work.
struct Clock;
using Moment = std::shared_ptr<const Clock>;
Moment record(Stream stream);
void stream_waits(Stream stream, const Moment &moment);
void host_waits(const Moment &moment);
void host_waits_for_card(unsigned card);
void host_waits_for_all();

// `rows` runs of `row_bytes`, each `pitch` after the last.
struct Range {
    const void *start;
    size_t row_bytes, rows = 1, pitch = 0;
};

// Work other than a kernel, such as a copy. `what` names it in findings. Memory that is in no allocation is ignored.
void access(const Memory &memory, Stream stream, const Range &range, bool writes, std::string_view what);

// Drops what is known of an allocation. Memory calls it.
void forget(uintptr_t base);

} // namespace gfxisa::sanitizer
