// ROCm 6 changed the layout of hipDeviceProp_t. A libtorch for ROCm 5 hands out the old one.
#pragma once

#include <hip/hip_runtime_api.h>

#include <hip/hip_deprecated.h>

#undef hipDeviceProp_t
#undef hipGetDeviceProperties
#define hipDeviceProp_t hipDeviceProp_tR0000
extern "C" hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device);
