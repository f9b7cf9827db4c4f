// nvcc lets a kernel call constexpr functions that may throw, such as std::array::at. Here the throw is a trap.
// These must be declared before the templates that call them, so they ride on libstdc++'s own header.
#pragma once
#include_next <bits/functexcept.h>

#ifdef __HIP__
#define GFXFORGE_TRAP(name)                                                                                            \
    template <class... Arguments> [[noreturn]] __attribute__((device)) inline void name(Arguments...) {                \
        __builtin_trap();                                                                                              \
    }
namespace std {
GFXFORGE_TRAP(__throw_out_of_range_fmt)
GFXFORGE_TRAP(__throw_out_of_range)
GFXFORGE_TRAP(__throw_length_error)
GFXFORGE_TRAP(__throw_logic_error)
GFXFORGE_TRAP(__throw_bad_optional_access)
} // namespace std
#undef GFXFORGE_TRAP
#endif
