// PyTorch's own operators on the `cuda` device: each runs its CPU kernel on the device's memory. An extension's
// operator gets no such help, so one without a GPU kernel fails as it would on a GPU.
#include "accesses.h"
#include "common/lacking.h"
#include "common/names.h"
#include "common/notes.h"
#include "factories.h"
#include "generator.h"
#include "host_views.h"
#include "schemas.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <span>

namespace gfxtorch {
namespace {

using c10::DispatchKey;
using c10::IValue;

bool is_of_kind(const c10::Argument &argument, c10::TypeKind kind) {
    auto optional = argument.type()->cast<c10::OptionalType>();
    return (optional ? optional->getElementType() : argument.type())->kind() == kind;
}

bool takes(const c10::OperatorHandle &op, c10::TypeKind kind) {
    return std::ranges::any_of(op.schema().arguments(), [&](auto &argument) { return is_of_kind(argument, kind); });
}

bool crosses_devices(const c10::OperatorHandle &op) {
    return is_one_of(op.schema().name(), {"aten::copy_", "aten::fill_"});
}

// On a GPU too, these may be CPU tensors.
bool may_stay_on_host(const c10::OperatorHandle &op, const c10::Argument &argument, const IValue &value,
                      const at::Tensor &tensor) {
    bool is_index = value.isList() && argument.name() == "indices";
    return (tensor.dim() == 0 && !is_written(argument)) || is_index || crosses_devices(op) ||
           is_one_of(argument.name(), {"input_lengths", "target_lengths"});
}

// The name of the first argument that is on the wrong device, if any.
const std::string *stray_argument(const c10::OperatorHandle &op, const IValue *values) {
    const std::string *stray = nullptr;
    for (const c10::Argument &argument : op.schema().arguments()) {
        const IValue &value = *values++;
        map_tensors(value, [&](const at::Tensor &tensor) {
            if (!stray && !tensor.is_cuda() && !may_stay_on_host(op, argument, value, tensor))
                stray = &argument.name();
            return tensor;
        });
    }
    return stray;
}

// The GPU's softmax reads half and writes float in one step, which the CPU's refuses. Its gradient may stay float:
// autograd casts it.
void widen_softmax(const c10::OperatorHandle &op, IValue *values) {
    const std::string &name = op.schema().name();
    if (is_one_of(name, {"aten::_softmax", "aten::_log_softmax"}) && values[2].toBool()) {
        values[0] = values[0].toTensor().to(at::kFloat);
        values[2] = false;
    } else if (is_one_of(name, {"aten::_softmax_backward_data", "aten::_log_softmax_backward_data"})) {
        values[3] = values[0].toTensor().scalar_type();
    }
}

// For kernels that only rearrange a tensor or call other operators, and so work on any device.
void run_as_it_is(const c10::OperatorHandle &op, c10::Stack *stack) {
    op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::CPU), stack);
}

void run_on_host(const c10::OperatorHandle &op, c10::Stack *stack) {
    // As the launch check after each of PyTorch's kernels would, this raises what an extension left unchecked.
    GPU_CHECK(hipPeekAtLastError());
    // The emulator's own runtime does work as it is queued. AMD's may still hold some back.
    if (!gfxforge_sanitizing)
        GPU_CHECK(hipDeviceSynchronize());
    const auto &arguments = op.schema().arguments();
    IValue *values = stack->data() + stack->size() - arguments.size();
    if (const std::string *stray = stray_argument(op, values)) {
        TORCH_CHECK(!op.hasKernelForDispatchKey(DispatchKey::CPU),
                    "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu! "
                    "(when checking argument ",
                    *stray, " of ", op.schema().name(), ")");
        return run_as_it_is(op, stack); // a composite: the operators that it calls decide
    }

    // copy_() and fill_() may write to a CPU tensor, and return it.
    bool result_stays =
        !arguments.empty() && values[0].isTensor() && values[0].toTensor().is_cpu() && crosses_devices(op);
    HostViews views;
    std::optional<Accesses> accesses;
    if (Accesses::wanted())
        accesses.emplace(op);
    for (size_t i = 0; i < arguments.size(); ++i) {
        IValue &value = values[i];
        if (accesses)
            accesses->argument(arguments[i], value);
        if (is_of_kind(arguments[i], c10::TypeKind::GeneratorType))
            value = host_generator(value.toOptional<at::Generator>());
        else if (value.isDevice())
            value = c10::Device(at::kCPU);
        else
            value = map_tensors(value, [&](auto &tensor) { return tensor.is_cuda() ? views.view(tensor) : tensor; });
    }
    widen_softmax(op, values);
    try {
        c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
        run_as_it_is(op, stack);
    } catch (const c10::NotImplementedError &error) { // the GPU's kernel often takes more types
        not_emulated(c10::str(op.operator_name(), ", whose CPU kernel says: ", error.msg(), ","));
    }
    views.write_back();
    for (IValue &result : std::span(*stack).last(result_stays ? 0 : op.schema().returns().size())) {
        result = map_tensors(result, [&](auto &tensor) { return views.to_device(tensor); });
        if (accesses)
            accesses->result(result);
    }
    if (accesses)
        accesses->report();
}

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
    if (op.hasKernelForDispatchKey(DispatchKey::CUDA) || !(has_cpu || composite))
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
