// Where a GPU's kernel and the CPU's differ in what they take. The Python side supplies the table.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <span>

namespace gfxtorch {

// Raises what a GPU would, for a call that the CPU might take.
void apply_gpu_rules(const c10::OperatorHandle &op, std::span<const c10::IValue> arguments);
// Runs the CPU's kernel on CPU tensors: in a wider type, if only the GPU's takes theirs.
void run_with_gpu_types(const c10::OperatorHandle &op, c10::Stack *stack);

} // namespace gfxtorch
