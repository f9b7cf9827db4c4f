// What the headers of arithmetic share. It needs nothing of HIP's, and compiles in a plain C++ file too.
#pragma once
#include "base.h"
#include <type_traits>

#ifdef __HIP__
#define GFXFORGE_BOTH __attribute__((host, device))
#else
#define GFXFORGE_BOTH
#endif
// As templates, CUDA's functions cost nothing until they are called, and yield to a project's own stand-ins for them.
#define GFXFORGE_ANYWHERE template <class = void> GFXFORGE_BOTH inline
#define GFXFORGE_ON_DEVICE template <class = void> __attribute__((device)) inline

// At the top of a block: no multiplication or addition in it is fused with another.
#ifdef __clang__
#define GFXFORGE_UNFUSED _Pragma("clang fp contract(off)")
#else
#define GFXFORGE_UNFUSED
#endif

namespace gfxforge {

enum Rounding { rn, rz, rd, ru };

template <class To, class From> GFXFORGE_BOTH constexpr To as(const From &from) { return __builtin_bit_cast(To, from); }

template <class T> using BitsOf = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

// NVIDIA's cards give one NaN in single precision. In double precision they pass an operand's on, as AMD's do.
GFXFORGE_BOTH inline float canonical(float x) { return x != x ? as<float>(0x7fffffff) : x; }
GFXFORGE_BOTH inline double canonical(double x) { return x; }

// The result in `mode`, from the nearest one and `lost`, which has the sign of the true result less that.
template <Rounding mode, class T, class Lost> GFXFORGE_BOTH inline T directed(T nearest, Lost lost) {
    bool negative = as<BitsOf<T>>(nearest) >> (8 * sizeof(T) - 1);
    bool down = lost < 0 && (mode == rd || (mode == rz && !negative));
    bool up = lost > 0 && (mode == ru || (mode == rz && negative));
    return down || up ? as<T>(as<BitsOf<T>>(nearest) + (down == negative ? 1 : -1)) : nearest;
}

} // namespace gfxforge
