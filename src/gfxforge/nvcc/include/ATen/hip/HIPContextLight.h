// PyTorch's description of a card, with the answers that gfxforge/host_queries.h gives.
#pragma once
#include_next <ATen/hip/HIPContextLight.h>

#include <map>
#include <mutex>

namespace gfxforge {

inline hipDeviceProp_t *presented(const hipDeviceProp_t *card) {
    static std::mutex mutex;
    static std::map<const hipDeviceProp_t *, hipDeviceProp_t> copies;
    std::lock_guard<std::mutex> lock(mutex);
    auto [copy, is_new] = copies.try_emplace(card, *card);
    if (is_new)
        gfxforge_present(&copy->second);
    return &copy->second;
}

} // namespace gfxforge

namespace at::cuda {

inline hipDeviceProp_t *GFXFORGE_OWN(getCurrentDeviceProperties)() {
    return gfxforge::presented(getCurrentDeviceProperties());
}
inline hipDeviceProp_t *GFXFORGE_OWN(getDeviceProperties)(c10::DeviceIndex device) {
    return gfxforge::presented(getDeviceProperties(device));
}

} // namespace at::cuda
