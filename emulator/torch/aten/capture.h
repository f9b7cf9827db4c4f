#pragma once

#include "common/names.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace gfxtorch {

// Adds `run` to the graph that the current stream is capturing.
void enqueue_call(std::function<void()> run);
// At each replay, `compute` gets the memory that `arguments` have now, and its results go to that of `results`.
void enqueue_operator(const c10::OperatorHandle &op, const c10::Stack &arguments, const c10::Stack &results,
                      void (*compute)(const c10::OperatorHandle &, c10::Stack *));

} // namespace gfxtorch
