// Instructions that are in the code only under the sanitizer, to tell it what the machine has no use for.
#pragma once

#include "instructions/families.h"

namespace gfxisa::sanitizer {

// Adds those of a statement that was lowered to `code` from `first` on.
void add_markers(std::string_view assembly, u32 word, const Processor &processor, Code &code, size_t first);

// One stands for a wait, one follows an access, and one stands on each side of a shuffle.
Handler run_wait_marker, run_access_marker, run_shuffle_marker;

inline bool is_marker(const Instruction &instruction) {
    return instruction.run == run_wait_marker || instruction.run == run_access_marker ||
           instruction.run == run_shuffle_marker;
}

} // namespace gfxisa::sanitizer
