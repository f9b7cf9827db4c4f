#include "call.h"

#include "accesses.h"
#include "capture.h"
#include "common/lacking.h"
#include "common/names.h"
#include "common/notes.h"
#include "generator.h"
#include "host_views.h"
#include "rules.h"
#include "schemas.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>

#include <span>

namespace gfxtorch {
namespace {

using c10::IValue;
using Operator = const c10::OperatorHandle &;

std::span<IValue> arguments_on(c10::Stack &stack, Operator op) {
    return std::span(stack).last(op.schema().arguments().size());
}

bool crosses_devices(Operator op) { return is_one_of(op.schema().name(), {"aten::copy_", "aten::fill_"}); }

// On a GPU too, these may be CPU tensors.
bool may_stay_on_host(const c10::Argument &argument, const IValue &value, const at::Tensor &tensor) {
    bool is_index = value.isList() && argument.name() == "indices";
    return (tensor.dim() == 0 && !is_written(argument)) || is_index ||
           is_one_of(argument.name(), {"input_lengths", "target_lengths"});
}

// The card that does the work. A copy between two is the work of its source.
c10::Device card_for(Operator op, std::span<const IValue> values) {
    std::optional<c10::Device> card;
    for (const IValue &value : values)
        map_tensors(value, [&](const at::Tensor &tensor) {
            if (tensor.is_cuda() && (!card || op.schema().name() == "aten::copy_"))
                card = tensor.device();
            return tensor;
        });
    for (const IValue &value : values)
        if (!card && value.isDevice() && value.toDevice().is_cuda() && value.toDevice().has_index())
            card = value.toDevice();
    return card.value_or(c10::Device(c10::kCUDA, gpu::current_device()));
}

// The first argument that is on the wrong device, if any, and that device.
std::optional<std::pair<std::string, c10::Device>> stray_argument(Operator op, const IValue *values, c10::Device card) {
    std::optional<std::pair<std::string, c10::Device>> stray;
    for (const c10::Argument &argument : op.schema().arguments()) {
        const IValue &value = *values++;
        map_tensors(value, [&](const at::Tensor &tensor) {
            if (!stray && tensor.device() != card && !crosses_devices(op) &&
                (tensor.is_cuda() || !may_stay_on_host(argument, value, tensor)))
                stray.emplace(argument.name(), tensor.device());
            return tensor;
        });
    }
    return stray;
}

// The GPU's softmax reads half and writes float in one step, which the CPU's refuses. Its gradient may stay float:
// autograd casts it.
void widen_softmax(Operator op, std::span<IValue> values) {
    const std::string &name = op.schema().name();
    if (is_one_of(name, {"aten::_softmax", "aten::_log_softmax"}) && values[2].toBool()) {
        values[0] = values[0].toTensor().to(at::kFloat);
        values[2] = false;
    } else if (is_one_of(name, {"aten::_softmax_backward_data", "aten::_log_softmax_backward_data"})) {
        values[3] = values[0].toTensor().scalar_type();
    }
}

// With `filler`, it is a rehearsal: the operator sees that number in place of each element, and changes no memory.
void compute(Operator op, c10::Stack *stack, std::optional<int> filler = {}) {
    const auto &arguments = op.schema().arguments();
    std::span<IValue> values = arguments_on(*stack, op);
    // copy_() and fill_() may write to a CPU tensor, and return it.
    bool result_stays = crosses_devices(op) && values[0].toTensor().is_cpu();
    HostViews views(filler);
    std::optional<Accesses> accesses;
    if (!filler && Accesses::wanted())
        accesses.emplace(op, blocks_the_host(op, values));
    for (size_t i = 0; i < arguments.size(); ++i) {
        IValue &value = values[i];
        if (accesses)
            accesses->argument(arguments[i], value);
        if (is_of_kind(arguments[i], c10::TypeKind::GeneratorType))
            value = filler ? at::detail::createCPUGenerator() : host_generator(value.toOptional<at::Generator>());
        else if (value.isDevice())
            value = c10::Device(at::kCPU);
        else
            value = map_tensors(value, [&](auto &tensor) { return tensor.is_cuda() ? views.view(tensor) : tensor; });
    }
    widen_softmax(op, values);
    {
        c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
        run_with_gpu_types(op, stack);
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

// A captured operator must give results of the right shapes, though its inputs hold nothing yet. Zeros are valid
// indices; ones are valid divisors and probabilities.
c10::Stack rehearse(Operator op, const c10::Stack &given) {
    if (crosses_devices(op))
        return {given[0]};
    c10::Stack results = given;
    try {
        compute(op, &results, 0);
    } catch (const c10::Error &) {
        compute(op, &(results = given), 1);
    }
    return results;
}

void capture(Operator op, c10::Stack *stack) {
    c10::Stack given = torch::jit::pop(*stack, op.schema().arguments().size());
    if (op.schema().name() == "aten::copy_")
        for (const at::Tensor &side : {given[0].toTensor(), given[1].toTensor()})
            TORCH_CHECK(side.is_cuda() || side.is_pinned(),
                        "Cannot copy between CPU and CUDA tensors during CUDA graph capture unless the CPU tensor is "
                        "pinned. Please use tensor.pin_memory() or allocate the tensor with pin_memory=True.");
    if (blocks_the_host(op, given))
        GPU_CHECK(hipStreamSynchronize(current_stream())); // which a capture forbids
    c10::Stack results = rehearse(op, given);
    enqueue_operator(op, given, results, [](Operator replayed, c10::Stack *values) { compute(replayed, values); });
    stack->insert(stack->end(), results.begin(), results.end());
}

// The emulator's own runtime does all but RCCL's work as it is queued. AMD's may hold any back.
void finish_work_on(c10::Device card) {
    c10::DeviceGuard on_card(card);
    if (gfxforge_note_operator)
        gfxforge_note_operator();
    else
        GPU_CHECK(hipDeviceSynchronize());
    // As the launch check after each of PyTorch's kernels would, this raises what an extension left unchecked.
    GPU_CHECK(hipPeekAtLastError());
}

void hold_up(c10::Device waiting, c10::Device working) {
    c10::impl::VirtualGuardImpl devices(c10::kCUDA);
    c10::Event event(c10::kCUDA);
    event.record(devices.getStream(working));
    event.block(devices.getStream(waiting));
}

} // namespace

bool is_of_kind(const c10::Argument &argument, c10::TypeKind kind) {
    auto optional = argument.type()->cast<c10::OptionalType>();
    return (optional ? optional->getElementType() : argument.type())->kind() == kind;
}

void run_as_it_is(Operator op, c10::Stack *stack) {
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

void run_on_host(Operator op, c10::Stack *stack) {
    std::span<IValue> values = arguments_on(*stack, op);
    c10::Device card = card_for(op, values);
    finish_work_on(card);
    if (auto stray = stray_argument(op, values.data(), card)) {
        TORCH_CHECK(!op.hasKernelForDispatchKey(c10::DispatchKey::CPU),
                    "Expected all tensors to be on the same device, but found at least two devices, ", card, " and ",
                    stray->second, "! (when checking argument ", stray->first, " of ", op.schema().name(), ")");
        return run_as_it_is(op, stack); // a composite: the operators that it calls decide
    }
    c10::DeviceGuard on_card(card);
    apply_gpu_rules(op, values);
    // As in PyTorch, a copy between cards comes after the current stream of each, and holds each up.
    c10::Device target = op.schema().name() == "aten::copy_" ? values[0].toTensor().device() : card;
    bool between_cards = target.is_cuda() && target != card;
    if (between_cards) {
        finish_work_on(target);
        hold_up(card, target);
    }
    is_capturing(current_stream()) ? capture(op, stack) : compute(op, stack);
    if (between_cards)
        hold_up(target, card);
}

} // namespace gfxtorch
