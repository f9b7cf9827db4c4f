// An extension on PyTorch's stable ABI alone.
#include <cuda_runtime.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/macros.h>
#include <torch/csrc/stable/tensor.h>

__global__ void add_one_kernel(float *data) { data[threadIdx.x] += 1; }

void add_one(torch::stable::Tensor data, int64_t threads) {
    void *stream = nullptr;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(data.get_device_index(), &stream));
    add_one_kernel<<<1, threads, 0, static_cast<cudaStream_t>(stream)>>>(static_cast<float *>(data.data_ptr()));
    STD_CUDA_KERNEL_LAUNCH_CHECK();
}

STABLE_TORCH_LIBRARY(stable_example, library) { library.def("add_one(Tensor(a!) data, int threads) -> ()"); }
STABLE_TORCH_LIBRARY_IMPL(stable_example, CUDA, library) { library.impl("add_one", TORCH_BOX(&add_one)); }
