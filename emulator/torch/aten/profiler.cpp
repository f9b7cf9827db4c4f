// The device's times in torch.profiler. With no GPU tracer built in, it asks for an event before and after each
// operator. Work is done when it is queued, so an event is the host's time, and a kernel is one more operator.
#include "common/names.h"
#include "common/notes.h"

#include <ATen/record_function.h>
#include <c10/util/ApproximateClock.h>
#include <c10/util/Type.h>
#include <torch/csrc/profiler/stubs/base.h>

namespace gfxtorch {
namespace {

using torch::profiler::impl::ProfilerVoidEventStub;

struct HostTimes final : torch::profiler::impl::ProfilerStubs {
    void record(c10::DeviceIndex *device, ProfilerVoidEventStub *event, int64_t *cpu_ns) const override {
        auto now = std::make_shared<int64_t>(c10::getTime());
        if (device)
            *device = gpu::current_device();
        if (cpu_ns)
            *cpu_ns = *now;
        *event = now;
    }
    float elapsed(const ProfilerVoidEventStub *start, const ProfilerVoidEventStub *end) const override {
        return (*static_cast<int64_t *>(end->get()) - *static_cast<int64_t *>(start->get())) / 1000.0f;
    }
    void onEachDevice(std::function<void(int)> visit) const override {
        for (int device = 0; device < gpu::device_count(); ++device)
            visit(device);
    }
    bool enabled() const override { return true; }
    void synchronize() const override { gpu::device_synchronize(); }
    // Ranges for a vendor's profiler, of which none is listening.
    void mark(const char *) const override {}
    void rangePush(const char *) const override {}
    void rangePop() const override {}
};

void profile_kernel(const char *kernel, void (*run)(void *), void *data) {
    RECORD_FUNCTION(std::string_view(kernel).starts_with("_Z") ? c10::demangle(kernel) : std::string(kernel),
                    c10::ArrayRef<const c10::IValue>{});
    run(data);
}

[[gnu::constructor]] void join_profiler() {
    torch::profiler::impl::registerCUDAMethods(new HostTimes);
    if (gfxforge_observe_kernels)
        gfxforge_observe_kernels(profile_kernel);
}

} // namespace
} // namespace gfxtorch
