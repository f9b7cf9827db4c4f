// A running analysis of rounding: from the values and the marks of a float instruction's sources, the mark of its
// result.
#pragma once

#include "marks.h"

#include <string_view>

namespace gfxisa::widths {

// How an instruction passes errors on.
enum class Law : u8 {
    Sum,
    Product,
    ProductAndSum,
    Quotient, // the last step of a division, which has its operands
    Scaffold, // an earlier step
    Extremum,
    Conversion, // between floats
    FromInteger,
    Power, // a reciprocal or a root
    Mantissa,
    Exponent,
    Scaling,
    Exponential,
    Logarithm,
    Wave,    // a sine or a tanh
    Floor,   // it steps at each integer
    Nearest, // it steps half way between them
    Comparison,
    Unknown,
};

// `mnemonic` is of a row of the vector tables that reads or writes floats.
Law law_of(std::string_view mnemonic);

inline bool is_real(Type type) { return type >= Type::F16 && type != Type::B64 && type != Type::I64; }

// One operand in every lane. A pair of halves stands as the larger.
struct Reals {
    // `bits` has the operand's first register, and `high` the second of a double.
    void read(const Operand &operand, const u32 *bits, const u32 *high, int lanes);

    Type type;
    std::array<f64, most_lanes> values;
    Marks marks;
};

// Sets the marks of `result`, which has its type and its values.
void propagate(Law law, const Reals *sources, int count, Reals &result, int lanes);

// Whether rounding could turn the comparison in one of the `active` lanes.
bool is_close_call(const Reals &one, const Reals &other, Mask active);

// The largest magnitude in a matrix's registers, and the largest error.
struct Extent {
    f64 value = 0, error = 0;
};
// The mark of every element of A x B + C. `depth` is how many products each one sums.
Mark mark_of_product(Extent a, Extent b, Extent c, int depth, Type operands, Type result);

// The mark of a cell that holds `sum` at most, after an atomic has added a value to it.
Mark mark_of_update(Mark cell, Mark data, f64 sum, Type type);

f64 real_of(Type type, u32 bits, u32 high);

} // namespace gfxisa::widths
