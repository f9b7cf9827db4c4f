// PyTorch's own operators on the `cuda` device: each runs its CPU kernel on the device's memory. An extension's
// operator gets no such help, so one without a GPU kernel fails as it would on a GPU.
#include "call.h"
#include "common/lacking.h"
#include "factories.h"
#include "schemas.h"

#include <algorithm>

namespace gfxtorch {
namespace {

using c10::DispatchKey;

bool takes(const c10::OperatorHandle &op, c10::TypeKind kind) {
    return std::ranges::any_of(op.schema().arguments(), [&](auto &argument) { return is_of_kind(argument, kind); });
}

// The Python side has every operator that takes or gives a sparse tensor.
bool makes_sparse(const c10::OperatorHandle &op) { return op.schema().name().starts_with("aten::_to_sparse"); }

bool only_rearranges(const c10::OperatorHandle &op) {
    auto is_view = [](auto &result) { return result.alias_info() && !result.alias_info()->isWrite(); };
    return std::ranges::any_of(op.schema().returns(), is_view) || op.hasTag(at::Tag::inplace_view) ||
           is_one_of(op.schema().name(), {"aten::is_set_to", "aten::_lazy_clone"});
}

// It draws its numbers through other operators, which must see the device in order to use its generator.
bool draws_indirectly(const c10::OperatorHandle &op) {
    return op.schema().name() == "aten::native_dropout" ||
           (op.hasTag(at::Tag::nondeterministic_seeded) && !op.hasKernelForDispatchKey(DispatchKey::CPU));
}

// PyTorch asks these whether to take a fast path, through a vendor's library or nested tensors.
bool offers_fast_path(const c10::OperatorHandle &op) {
    return is_one_of(op.schema().name(), {"aten::_use_cudnn_ctc_loss", "aten::_use_miopen_ctc_loss",
                                          "aten::_nested_tensor_from_mask_left_aligned"});
}

void decline(const c10::OperatorHandle &op, c10::Stack *stack) {
    torch::jit::drop(stack, op.schema().arguments().size());
    stack->emplace_back(false);
}

void register_operator(torch::Library &library, const c10::OperatorHandle &op) {
    bool has_cpu = op.hasKernelForDispatchKey(DispatchKey::CPU);
    bool composite = op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) ||
                     op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional);
    std::string name = c10::toString(op.operator_name());
    if (offers_fast_path(op))
        library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<&decline>());
    if (op.hasKernelForDispatchKey(DispatchKey::CUDA) || !(has_cpu || composite) || makes_sparse(op))
        return;
    // Composites go to the CPU whole, as some pick a kernel by device. Those that place a new tensor stay.
    if (only_rearranges(op) || draws_indirectly(op)) {
        if (has_cpu)
            library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<&run_as_it_is>());
    } else if (has_cpu || !takes(op, c10::TypeKind::DeviceObjType)) {
        library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<&run_on_host>());
    }
}

// CPU torchvision comes with CPU PyTorch, and stands in for the vendor's in the same way.
void run_if_torchvision(const c10::OperatorHandle &op, c10::Stack *stack) {
    if (op.schema().name().starts_with("aten::"))
        not_emulated(c10::str(op.operator_name(), ", which has no CPU kernel to stand in for the GPU's,"));
    TORCH_CHECK_NOT_IMPLEMENTED(op.schema().name().starts_with("torchvision::"), "Could not run '", op.operator_name(),
                                "' with arguments from the 'CUDA' backend: it has no GPU kernel.");
    run_on_host(op, stack);
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    register_factories(library);
    auto &dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName &name : dispatcher.getAllOpNames())
        if (auto op = dispatcher.findSchema(name); op && name.name.starts_with("aten::"))
            register_operator(library, *op);
}

TORCH_LIBRARY_IMPL(_, CUDA, library) {
    library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_if_torchvision>());
}

} // namespace
} // namespace gfxtorch
