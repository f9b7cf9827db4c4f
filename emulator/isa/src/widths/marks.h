// What is known of a dword beside its value: how far a card of another width may rightly be from it.
#pragma once

#include "wave.h"

#include <cfloat>

namespace gfxisa::widths {

// A bound on the error that rounding has put into the value, as a float whose lowest four bits hold the rest:
//
//     bound: 28 bits | contended: 1 | form: 3
//
// So 0 is an exact integer, and the larger of two marks has the larger bound.
using Mark = u32;

enum Form : u32 {
    Exact,   // an integer, or a copy of what was in memory
    Address, // or made from one
    Index,   // an f32 made from integers, as division of integers does
    Single,
    Double, // either half
    Half,
    Packed, // floats that integer instructions have worked on, which is how most cards make bf16
};

// It is what a sum held when this lane's compare-and-swap met it, or is made from that.
inline constexpr Mark contended = 8;
// It depends on the order of atomics, on a clock, or on a decision that rounding could have turned.
inline constexpr Mark anything = 0x7f800000;

inline Form form_of(Mark mark) { return Form(mark & 7); }
inline Mark with_form(Mark mark, Form form) { return (mark & ~7u) | form; }
inline f32 error_of(Mark mark) { return std::bit_cast<f32>(mark & ~15u); }
inline bool is_inexact(Mark mark) { return mark >= contended; }

inline Mark mark_of(f64 error, Form form) {
    if (!(error < FLT_MAX / 2))
        return anything;
    return error > 0 ? ((std::bit_cast<u32>(std::max<f32>(error, FLT_MIN)) + 15) & ~15u) | form : form;
}

inline Mark join(Mark one, Mark other) { return std::max<i32>(one, other) | ((one | other) & contended); }

// After an integer instruction, or in a part of a dword.
inline Mark repacked(Mark mark) {
    return form_of(mark) < Index || form_of(mark) == Double ? mark : with_form(mark, Packed);
}

using Marks = std::array<Mark, most_lanes>;

} // namespace gfxisa::widths
