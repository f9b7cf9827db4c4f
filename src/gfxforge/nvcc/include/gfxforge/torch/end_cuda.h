// Undoes begin_cuda.h.
#pragma pop_macro("USE_ROCM")
#pragma pop_macro("warpSize")
#pragma pop_macro("__ldg")
#undef __activemask
#undef __ballot_sync
#undef __shfl_down_sync
#undef __shfl_sync
#undef __shfl_up_sync
#undef __shfl_xor_sync
#undef __syncwarp
