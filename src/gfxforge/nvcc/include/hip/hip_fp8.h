// hipBLASLt includes this for its 8-bit classes, which CUDA code never names. They need HIP's half, so both stay out.
#pragma once
#define _HIPBLASLT_FLOAT8_H_
#include <cuda_bf16.h>
