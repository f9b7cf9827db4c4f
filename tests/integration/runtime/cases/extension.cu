// A CUDA extension as people write them, with the narrowest headers that will do: they are most of its compile time.
#include <ATen/core/Tensor.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

__global__ void scale_kernel(float *data, int count, float factor) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        data[i] *= factor;
}

// Like MONAI's, it does not check its launch.
void scale(at::Tensor data, double factor, int64_t count) {
    scale_kernel<<<(count + 63) / 64, 64, 0, c10::cuda::getCurrentCUDAStream()>>>(data.data_ptr<float>(), count,
                                                                                  factor);
}

int64_t current_stream() { return reinterpret_cast<int64_t>(c10::cuda::getCurrentCUDAStream().stream()); }

int64_t take_offset() {
    auto generator = at::cuda::detail::getDefaultCUDAGenerator();
    return generator.get<at::CUDAGeneratorImpl>()->philox_cuda_state(10).offset_.val;
}

__global__ void offset_kernel(at::PhiloxCudaState state, int64_t *offset) {
    *offset = state.captured_ ? *state.offset_.ptr + state.offset_intragraph_ : state.offset_.val;
}

void offset_on_card(at::Tensor offset) {
    auto generator = at::cuda::detail::getDefaultCUDAGenerator();
    offset_kernel<<<1, 1, 0, c10::cuda::getCurrentCUDAStream()>>>(
        generator.get<at::CUDAGeneratorImpl>()->philox_cuda_state(10), offset.data_ptr<int64_t>());
}

bool is_arch(std::string name) { return at::detail::getCUDAHooks().isGPUArch({name}); }

namespace torch::cuda {
void synchronize(int64_t device);
}

TORCH_LIBRARY(example, library) {
    library.def("scale", scale);
    library.def("current_stream", current_stream);
    library.def("take_offset", take_offset);
    library.def("offset_on_card", offset_on_card);
    library.def("is_arch", is_arch);
    library.def("synchronize", torch::cuda::synchronize);
}
