// Questions about an operator's schema and arguments.
#pragma once

#include <ATen/core/function_schema.h>
#include <c10/util/FunctionRef.h>

#include <algorithm>

namespace gfxtorch {

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

inline bool is_written(const c10::Argument &argument) {
    return argument.alias_info() && argument.alias_info()->isWrite();
}

// Gives `value` with `change` applied to each of its tensors. The caller's lists are left alone.
inline c10::IValue map_tensors(const c10::IValue &value, c10::function_ref<at::Tensor(const at::Tensor &)> change) {
    if (value.isTensor())
        return value.toTensor().defined() ? c10::IValue(change(value.toTensor())) : value;
    // By its items, not its type: TorchScript's lists of indices need not have the type that the schema states.
    if (!value.isList() || std::ranges::none_of(value.toListRef(), &c10::IValue::isTensor))
        return value;
    c10::impl::GenericList list(value.toList().elementType());
    for (const c10::IValue &item : value.toListRef())
        list.push_back(map_tensors(item, change));
    return list;
}

} // namespace gfxtorch
