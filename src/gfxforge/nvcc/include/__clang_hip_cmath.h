// clang's overloads of <cmath> for HIP, less the `min` and `max` that compare integers of two types as doubles.
#pragma once
#include <limits>
#include <stdint.h>
#include <type_traits>
#include <utility>

#define min __hip_min
#define max __hip_max
#include_next <__clang_hip_cmath.h>
#undef min
#undef max
