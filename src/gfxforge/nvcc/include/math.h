// From C++20 on, <math.h> puts std::lerp into the global namespace, where much CUDA code has a lerp of its own.
#if defined(__cplusplus) && __cplusplus > 201703L && !defined(lerp) && !defined(_GLIBCXX_INCLUDE_NEXT_C_HEADERS)
#include <cmath>
namespace std {
void gfxforge_not_lerp();
}
#define lerp gfxforge_not_lerp
#include_next <math.h>
#undef lerp
#else
#include_next <math.h>
#endif
