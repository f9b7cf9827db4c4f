// ATen/hip/EmptyTensor.h, and the few operators that must know about the device itself.
#include "factories.h"

#include <ATen/EmptyTensor.h>
#include <ATen/hip/EmptyTensor.h>
#include <ATen/hip/HIPContextLight.h>
#include <ATen/ops/zeros.h>
#include <c10/core/DeviceGuard.h>

#include <unistd.h>

namespace at::detail {
namespace {

using std::optional;

// The allocator serves the current card.
DeviceGuard on_card(optional<Device> device) {
    // The emulator would survive a fork, but a script that relies on that fails on a GPU.
    static const pid_t first_user = getpid();
    TORCH_CHECK(getpid() == first_user, "Cannot re-initialize CUDA in forked subprocess. To use CUDA with "
                                        "multiprocessing, you must use the 'spawn' start method");
    globalContext().lazyInitDevice(kCUDA);
    return DeviceGuard(device.value_or(kCUDA));
}

constexpr DispatchKeySet dense_cuda(DispatchKey::CUDA);

} // namespace

TensorBase empty_cuda(IntArrayRef size, ScalarType dtype, optional<Device> device, optional<MemoryFormat> format) {
    DeviceGuard guard = on_card(device);
    return empty_generic(size, cuda::getCUDADeviceAllocator(), dense_cuda, dtype, format);
}

TensorBase empty_cuda(IntArrayRef size, optional<ScalarType> dtype, optional<Layout>, optional<Device> device,
                      optional<bool> pinned, optional<MemoryFormat> format) {
    TORCH_CHECK(!pinned.value_or(false), "Only dense CPU tensors can be pinned");
    return empty_cuda(size, dtype_or_default(dtype), device, format);
}

TensorBase empty_cuda(IntArrayRef size, const TensorOptions &options) {
    return empty_cuda(size, options.dtype().toScalarType(), options.device_opt(), options.memory_format_opt());
}

TensorBase empty_strided_cuda(IntArrayRef size, IntArrayRef stride, ScalarType dtype, optional<Device> device) {
    DeviceGuard guard = on_card(device);
    return empty_strided_generic(size, stride, cuda::getCUDADeviceAllocator(), dense_cuda, dtype);
}

TensorBase empty_strided_cuda(IntArrayRef size, IntArrayRef stride, optional<ScalarType> dtype, optional<Layout>,
                              optional<Device> device, optional<bool> pinned) {
    TORCH_CHECK(!pinned.value_or(false), "Only dense CPU tensors can be pinned");
    return empty_strided_cuda(size, stride, dtype_or_default(dtype), device);
}

TensorBase empty_strided_cuda(IntArrayRef size, IntArrayRef stride, const TensorOptions &options) {
    return empty_strided_cuda(size, stride, options.dtype().toScalarType(), options.device_opt());
}

namespace {

Tensor empty(IntArrayRef size, optional<ScalarType> dtype, optional<Layout> layout, optional<Device> device,
             optional<bool> pinned, optional<MemoryFormat> format) {
    return empty_cuda(size, dtype, layout, device, pinned, format);
}

Tensor empty_strided(IntArrayRef size, IntArrayRef stride, optional<ScalarType> dtype, optional<Layout> layout,
                     optional<Device> device, optional<bool> pinned) {
    return empty_strided_cuda(size, stride, dtype, layout, device, pinned);
}

Tensor zero_tensor(IntArrayRef size, optional<ScalarType> dtype, optional<Layout> layout, optional<Device> device,
                   optional<bool> pinned) {
    return at::zeros(size, dtype, layout, device, pinned);
}

Tensor &set_empty(Tensor &self) {
    self.unsafeGetTensorImpl()->set_storage_keep_dtype(empty_cuda({0}, self.options()).storage());
    self.unsafeGetTensorImpl()->set_sizes_and_strides(IntArrayRef{0}, IntArrayRef{1}, 0);
    return self;
}

// A stream never has work left that could use the tensor.
void record_stream(Tensor &, Stream) {}

} // namespace

} // namespace at::detail

void gfxtorch::register_factories(torch::Library &library) {
    using namespace at::detail;
    library.impl("empty.memory_format", empty);
    library.impl("empty_strided", empty_strided);
    library.impl("_efficientzerotensor", zero_tensor);
    library.impl("set_", set_empty);
    library.impl("record_stream", record_stream);
}
