#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace gfxtorch {

// The `cuda` tensors of one operator call, seen as CPU tensors over the same memory. Nothing is copied on the way
// in, and tensors that share a storage still do, so in-place operators, views and overlap checks work unchanged.
class HostViews {
public:
    // With `filler`, the views are of scratch memory that holds that number, and results hold nothing.
    explicit HostViews(std::optional<int> filler) : filler(filler) {}

    at::Tensor view(const at::Tensor &device);
    // After the call: whatever the operator resized, its `cuda` tensor follows.
    void write_back();
    // A result as a `cuda` tensor. It is an argument, or a view of one, exactly when it was on the CPU.
    at::Tensor to_device(const at::Tensor &host);

private:
    template <class T> struct Pair {
        T device, host;
    };

    c10::Storage host_storage(const c10::Storage &device);
    c10::Storage device_storage(const c10::Storage &host);

    c10::DataPtr device_copy(const c10::Storage &host) const;

    std::optional<int> filler;
    std::vector<Pair<at::Tensor>> tensors;
    std::vector<Pair<c10::Storage>> storages;
};

} // namespace gfxtorch
