// Gloo and DistributedDataParallel look up two things by device type, which only a GPU build registers for `cuda`.
// The CPU's serve, as the device's memory is the host's.
#include "call.h"
#include "capture.h"

#include <ATen/ops/scalar_tensor.h>
#include <c10/util/Registry.h>
#include <torch/csrc/distributed/c10d/Types.hpp>
#include <torch/library.h>

namespace gloo {
class Context;
}

// The real headers need Gloo's, which PyTorch does not ship. What the registries make is only passed on, so a base
// class will do for it.
namespace c10d {

struct AnyTimer {
    virtual ~AnyTimer() = default;
};

c10::Registry<c10::DeviceType, c10::intrusive_ptr<c10::intrusive_ptr_target>, std::shared_ptr<gloo::Context>,
              std::vector<at::Tensor> &, ReduceOp, uint32_t, uint64_t, std::chrono::milliseconds> *
GlooAllreduceRegistry();
c10::Registry<c10::DeviceType, std::unique_ptr<AnyTimer>, c10::Device> *TimerRegistry();

} // namespace c10d

namespace gfxtorch {
namespace {

template <class Made, class... Arguments>
void use_the_cpus(c10::Registry<c10::DeviceType, Made, Arguments...> *registry) {
    registry->Register(c10::kCUDA, [registry](Arguments... arguments) {
        return registry->Create(c10::kCPU, std::forward<Arguments>(arguments)...);
    });
}

[[maybe_unused]] const bool registered =
    (use_the_cpus(c10d::GlooAllreduceRegistry()), use_the_cpus(c10d::TimerRegistry()), true);

// The factor of a PREMUL_SUM, which Python cannot read from the dispatcher's form of the operation.
at::Tensor premultiplier(const c10::intrusive_ptr<c10d::ReduceOp> &operation) {
    auto &given = static_cast<c10d::NCCLPreMulSumSupplement &>(*operation->supplement_);
    return given.tensor_factor.defined() ? given.tensor_factor : at::scalar_tensor(given.double_factor, at::kDouble);
}

void capture_collective(const c10::OperatorHandle &, c10::Stack *stack) {
    auto op = c10::Dispatcher::singleton().findSchemaOrThrow("_gfxforge_emulator::collective", "");
    enqueue_operator(op, torch::jit::pop(*stack, 2), {}, run_as_it_is);
}

TORCH_LIBRARY_FRAGMENT(_gfxforge_emulator, library) {
    library.def("premultiplier", premultiplier);
    library.def("capture_collective(int number, Tensor[] tensors) -> ()",
                torch::CppFunction::makeFromBoxedFunction<&capture_collective>());
    // Written in Python. It makes the call of that number, at each replay.
    library.def("collective(int number, Tensor[] tensors) -> ()");
}

} // namespace
} // namespace gfxtorch
