// PyTorch's and AMD's headers get CUDA's bfloat16 too, so that there is one type.
#pragma once
#include <cuda_bf16.h>
