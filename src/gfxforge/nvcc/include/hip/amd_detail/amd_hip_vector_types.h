// In place of HIP's vector types, which are classes with constructors and arithmetic.
#pragma once
#define HIP_INCLUDE_HIP_AMD_DETAIL_HIP_VECTOR_TYPES_H
#include <vector_types.h>
