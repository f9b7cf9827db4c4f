// The matrix cores: D = A B + C, for square blocks that are spread over the lanes of a wave.
//
// Lane (group, block, i) holds `elements` consecutive values of row i of that block's A, and of column i of its B.
// EXEC does not apply.
#pragma once

#include "number_formats.h"

namespace gfxisa {

// It is kept in an instruction's immediate.
struct MatrixForm {
    Number a : 4, b : 4;
    u8 elements : 6;
    bool flushes : 1; // denormals, both in and out
    bool scaled : 1;  // by the two registers from vgpr::prepared
    u8 blocks : 5;
    u8 broadcast_size : 3;  // cbsz: each run of 2^n blocks shares one A,
    u8 broadcast_block : 4; // abid: which is that of this one
    u8 pattern : 3;         // blgp: where B's lanes are read from; or for f64, which of A, B and C are negated
};

// For blocks of `size` rows and columns: 4, 16 or 32.
Handler *matrix_handler(Number input, int size);

// Turns a byte of each of its two sources, as the sources' fields pick it, into the factors of a scaled product.
Handler load_matrix_scales;

} // namespace gfxisa
