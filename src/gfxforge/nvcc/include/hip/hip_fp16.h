// PyTorch's and AMD's headers get CUDA's half too, so that there is one type.
#pragma once
#include <cuda_fp16.h>
