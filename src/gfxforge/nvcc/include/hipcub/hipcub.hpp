// PyTorch's headers call CUB by this name.
#pragma once
#include "../cub/cub.cuh"
