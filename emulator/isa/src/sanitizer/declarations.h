// What a name in a source file stands for, as far as its tokens tell.
#pragma once

#include "source.h"

namespace gfxisa::sanitizer {

struct Declaration {
    // `Other` is any variable or parameter that is none of the arrays.
    enum Space { None, Shared, Dynamic, Device, Other } space = None;
    i64 name = -1; // where it is not known which of several it is
    u32 least_element = 1;
};

// As seen from the token `use`.
Declaration declaration_of(const Source &source, llvm::StringRef name, i64 use);

// The parenthesis that opens the list of parameters in which the name is, or -1.
i64 parameter_list_of(const Source &source, i64 name);

// Where the values start that are later assigned to the pointer that is declared there. Nothing if there may be others.
std::optional<std::vector<i64>> assignments_to(const Source &source, i64 name);

// Whether it is in the outermost block of a __global__ function.
bool is_in_kernel(const Source &source, i64 index);

// In bytes, or 0 unless the file alone settles the type and the extents.
u32 size_of_array(const Source &source, i64 name);

} // namespace gfxisa::sanitizer
