#include "host_views.h"

#include "common/lacking.h"
#include "common/names.h"

#include <c10/core/CPUAllocator.h>

namespace gfxtorch {
namespace {

void copy_layout(const at::Tensor &from, const at::Tensor &to) {
    to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(), from.storage_offset());
    to._set_conj(from.is_conj());
    to._set_neg(from.is_neg());
}

at::Tensor tensor_like(const at::Tensor &model, c10::Storage storage, c10::DispatchKey key) {
    at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), key, model.dtype());
    copy_layout(model, tensor);
    return tensor;
}

} // namespace

c10::DataPtr HostViews::device_copy(const c10::Storage &host) const {
    c10::DataPtr data = gpu_memory::get()->allocate(host.nbytes());
    if (host.nbytes() > 0 && !filler)
        std::memcpy(data.get(), host.data(), host.nbytes());
    return data;
}

c10::Storage HostViews::host_storage(const c10::Storage &device) {
    for (const auto &pair : storages)
        if (pair.device.is_alias_of(device))
            return pair.host;
    c10::DataPtr data =
        filler ? c10::GetCPUAllocator()->allocate(device.nbytes()) : c10::DataPtr(device.mutable_data(), at::kCPU);
    if (filler && data)
        std::memset(data.get(), 0, device.nbytes());
    c10::Storage host({}, device.nbytes(), std::move(data), c10::GetCPUAllocator(), device.resizable());
    return storages.emplace_back(device, host).host;
}

c10::Storage HostViews::device_storage(const c10::Storage &host) {
    for (const auto &pair : storages)
        if (pair.host.is_alias_of(host))
            return pair.device;
    c10::Storage device({}, host.nbytes(), device_copy(host), gpu_memory::get(), true);
    return storages.emplace_back(device, host).device;
}

at::Tensor HostViews::view(const at::Tensor &device) {
    for (const auto &pair : tensors)
        if (pair.device.is_same(device))
            return pair.host;
    at::Tensor host = tensor_like(device, host_storage(device.storage()), c10::DispatchKey::CPU);
    if (filler.value_or(0) != 0)
        host.fill_(*filler);
    return tensors.emplace_back(device, host).host;
}

void HostViews::write_back() {
    for (const auto &[device, host] : storages)
        if (filler ? host.nbytes() != device.nbytes() : host.data() != device.data()) {
            device.set_data_ptr_noswap(device_copy(host));
            device.set_nbytes(host.nbytes());
        }
    // Only what changed is written: other threads may be reading the same tensors.
    for (const auto &[device, host] : tensors) {
        if (c10::Storage storage = device_storage(host.storage()); !storage.is_alias_of(device.storage()))
            device.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
        if (host.sizes() != device.sizes() || host.strides() != device.strides() ||
            host.storage_offset() != device.storage_offset() || host.is_conj() != device.is_conj() ||
            host.is_neg() != device.is_neg())
            copy_layout(host, device);
    }
}

at::Tensor HostViews::to_device(const at::Tensor &host) {
    for (const auto &pair : tensors)
        if (pair.host.is_same(host))
            return pair.device;
    if (host.layout() != at::kStrided || host.is_nested() || host.is_quantized())
        not_emulated("A sparse, nested or quantized result of that operator");
    if (host._is_zerotensor())
        return to_device(host.clone());
    return tensor_like(host, device_storage(host.storage()), c10::DispatchKey::CUDA);
}

} // namespace gfxtorch
