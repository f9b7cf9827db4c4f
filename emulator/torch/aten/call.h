#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace gfxtorch {

// For kernels that only rearrange a tensor or call other operators, and so work on any device.
void run_as_it_is(const c10::OperatorHandle &op, c10::Stack *stack);
// One of PyTorch's own operators on `cuda` tensors: its CPU kernel runs on the card's memory.
void run_on_host(const c10::OperatorHandle &op, c10::Stack *stack);

bool is_of_kind(const c10::Argument &argument, c10::TypeKind kind);

} // namespace gfxtorch
