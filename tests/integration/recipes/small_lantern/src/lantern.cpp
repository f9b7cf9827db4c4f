// As much of lantern's C interface as R torch 0.13 calls to add a number to a tensor, on the real libtorch.
#include <ATen/core/Tensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/from_blob.h>

#include <cstring>
#include <optional>
#include <string>
#include <vector>

using at::Device, at::Scalar, at::ScalarType, at::Tensor, at::TensorOptions, std::string;

void addOnGpu(const float *input, float addend, float *output, int count);
int majorVersionOf(int device);

static const char *lastError = nullptr;

template <typename T> static T *boxed(T value) { return new T(std::move(value)); }

extern "C" {

const char *lanternLastError() { return lastError; }
void lanternLastErrorClear() { lastError = nullptr; }

bool _lantern_cuda_is_available() { return at::detail::getCUDAHooks().hasCUDA(); }
int _lantern_cuda_device_count() { return at::detail::getCUDAHooks().deviceCount(); }
void *_lantern_cuda_get_device_capability(int64_t device) {
#ifdef __NVCC__
    return boxed(std::vector<int64_t>{majorVersionOf(device), 0});
#else
    lastError = "this lantern is for the CPU";
    return nullptr;
#endif
}

void *_lantern_add_tensor_scalar_scalar(Tensor *self, Scalar *other, Scalar *alpha) {
    if (!self->is_cuda())
        return boxed(self->add(*other, *alpha));
    const Tensor sum = self->new_empty(self->sizes());
    addOnGpu(self->data_ptr<float>(), other->toFloat() * alpha->toFloat(), sum.data_ptr<float>(), self->numel());
    return boxed(sum);
}

void *_lantern_from_blob(void *data, int64_t *sizes, size_t rank, int64_t *strides, size_t, TensorOptions *options) {
    return boxed(at::from_blob(data, {sizes, rank}, {strides, rank}, *options));
}
void *_lantern_Tensor_clone(Tensor *self) { return boxed(self->clone()); }
void *_lantern_Tensor_contiguous(Tensor *self) { return boxed(self->contiguous()); }
void *_lantern_Tensor_to(Tensor *self, TensorOptions *options) { return boxed(self->to(*options)); }
void *_lantern_Tensor_to_tensor_device_scalartype_bool_bool_memoryformat(Tensor *self, Device *to, ScalarType *type) {
    return boxed(self->to(*to, *type));
}
void *_lantern_Tensor_set_requires_grad(Tensor *self, bool on) { return boxed(self->set_requires_grad(on)); }
void *_lantern_Tensor_dtype(Tensor *self) { return boxed(self->scalar_type()); }
void *_lantern_Tensor_device(Tensor *self) { return boxed(self->device()); }
void *_lantern_Tensor_is_complex_tensor(Tensor *self) { return boxed(self->is_complex()); }
bool _lantern_Tensor_is_quantized(Tensor *self) { return self->is_quantized(); }
int64_t _lantern_Tensor_ndimension(Tensor *self) { return self->dim(); }
int64_t _lantern_Tensor_size(Tensor *self, int64_t dimension) { return self->size(dimension); }
int64_t _lantern_Tensor_numel(Tensor *self) { return self->numel(); }
double *_lantern_Tensor_data_ptr_double(Tensor *self) { return self->data_ptr<double>(); }

void *_lantern_TensorOptions() { return boxed(TensorOptions()); }
void *_lantern_TensorOptions_dtype(TensorOptions *self, ScalarType *type) { return boxed(self->dtype(*type)); }
void *_lantern_TensorOptions_device(TensorOptions *self, Device *device) { return boxed(self->device(*device)); }
void *_lantern_TensorOptions_pinned_memory(TensorOptions *self, bool on) { return boxed(self->pinned_memory(on)); }

void *_lantern_Dtype_float32() { return boxed(at::kFloat); }
void *_lantern_Dtype_float64() { return boxed(at::kDouble); }
void *_lantern_Dtype_int64() { return boxed(at::kLong); }
void *_lantern_Dtype_type(ScalarType *type) { return boxed(string(c10::toString(*type))); }

void *_lantern_Device(const char *type, int64_t index, bool indexed) {
    return boxed(Device(Device(type).type(), indexed ? index : -1));
}
const char *_lantern_Device_type(Device *device) { return device->is_cuda() ? "cuda" : "cpu"; }
int64_t _lantern_Device_index(Device *device) { return device->index(); }

void *_lantern_Scalar(void *value, const char *type) {
    return boxed(std::strcmp(type, "int") ? Scalar(*static_cast<double *>(value)) : Scalar(*static_cast<int *>(value)));
}
void *_lantern_bool(bool value) { return boxed(value); }
bool _lantern_bool_get(bool *value) { return *value; }
const char *_lantern_string_get(string *text) { return text->c_str(); }
int _lantern_string_size(string *text) { return text->size(); }
int64_t _lantern_vector_int64_t_size(std::vector<int64_t> *values) { return values->size(); }
int64_t _lantern_vector_int64_t_at(std::vector<int64_t> *values, int64_t index) { return values->at(index); }
}
