// From C++20 on, <math.h> puts std::lerp into the global namespace, where much CUDA code has a lerp of its own.
#if defined(__cplusplus) && __cplusplus > 201703L && !defined(lerp) && !defined(_GLIBCXX_INCLUDE_NEXT_C_HEADERS)
#include <cmath>
// It then declares abs twice, which is harmless even inside a namespace, where PyTorch includes it.
#define lerp abs
#include_next <math.h>
#undef lerp
#else
#include_next <math.h>
#endif
