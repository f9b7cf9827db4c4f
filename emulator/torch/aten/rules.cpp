#include "rules.h"

#include "call.h"
#include "common/lacking.h"
#include "schemas.h"

#include <torch/library.h>

#include <bit>

namespace gfxtorch {
namespace {

// Each set of types has a bit for each ScalarType.
struct Rule {
    uint64_t only_cpu = 0, only_gpu = 0, neither = 0;
    bool may_be_nondeterministic = false;
};

// Written once, as the device starts.
std::unordered_map<std::string, Rule> &rules() {
    static auto *table = new std::unordered_map<std::string, Rule>;
    return *table;
}

Rule rule_named(const std::string &name, const Rule &otherwise = {}) {
    auto found = rules().find(name);
    return found == rules().end() ? otherwise : found->second;
}

// An in-place operator has the rule of its plain form. One that is told how to reduce may have types for each way.
Rule rule_of(const c10::OperatorHandle &op, std::span<const c10::IValue> values) {
    std::string name = op.schema().name();
    if (name.ends_with('_') && !name.ends_with("__"))
        name.pop_back();
    Rule rule = rule_named(name);
    for (size_t i = 0; i < values.size(); ++i)
        if (values[i].isString() && op.schema().arguments()[i].name() == "reduce") {
            Rule way = rule_named(name + '.' + values[i].toStringRef(), rule);
            rule = {way.only_cpu, way.only_gpu, way.neither, rule.may_be_nondeterministic};
        }
    return rule;
}

bool has_type(uint64_t types, std::optional<at::ScalarType> type) { return type && types >> int(*type) & 1; }

// The type of the first tensor, unless another argument would promote it or names a type.
std::optional<at::ScalarType> working_type(const c10::OperatorHandle &op, std::span<const c10::IValue> values) {
    std::optional<at::ScalarType> first;
    bool mixed = false;
    for (size_t i = 0; i < values.size(); ++i) {
        const c10::Argument &argument = op.schema().arguments()[i];
        mixed |= argument.name() == "dtype" && !values[i].isNone();
        if (!argument.is_out() && !is_one_of(argument.name(), {"index", "indices", "mask", "target", "targets",
                                                               "offsets", "input_lengths", "target_lengths"}))
            map_tensors(values[i], [&](const at::Tensor &tensor) {
                first = first.value_or(tensor.scalar_type());
                mixed |= tensor.scalar_type() != *first;
                return tensor;
            });
        // A number is an operand under these names, and otherwise a setting such as `alpha`.
        if (first && values[i].isScalar() && is_one_of(argument.name(), {"other", "exponent", "min", "max"}))
            mixed |= !c10::canCast(values[i].toScalar().type(), *first);
    }
    return mixed ? std::nullopt : first;
}

[[noreturn]] void refuse_type(const c10::OperatorHandle &op, at::ScalarType type) {
    C10_THROW_ERROR(NotImplementedError, c10::str('"', op.schema().name().substr(std::strlen("aten::")),
                                                  "_cuda\" not implemented for '", type, "'"));
}

// PyTorch asks this of hipFFT as of cuFFT, and in these words.
void check_half_transform(const c10::OperatorHandle &op, std::span<const c10::IValue> values) {
    const std::string &name = op.schema().name();
    if (!is_one_of(name, {"aten::_fft_r2c", "aten::_fft_c2c", "aten::_fft_c2r"}) ||
        c10::toRealValueType(values[0].toTensor().scalar_type()) != at::kHalf)
        return;
    std::vector<int64_t> sizes = values[1].toIntVector();
    for (int64_t &size : sizes)
        size = values[0].toTensor().size(size);
    if (name == "aten::_fft_c2r" && !sizes.empty())
        sizes.back() = values[3].toInt();
    TORCH_CHECK(std::ranges::all_of(sizes, [](uint64_t size) { return std::has_single_bit(size); }),
                "cuFFT only supports dimensions whose sizes are powers of two when computing in half precision, but "
                "got a signal size of",
                at::IntArrayRef(sizes));
}

// The type that holds every value of `type`, and is likelier to have a CPU kernel.
at::ScalarType wider_than(at::ScalarType type, bool integers_too) {
    if (type == at::kHalf || type == at::kBFloat16)
        return at::kFloat;
    if (integers_too && c10::isIntegralType(type, true))
        return type == at::kBool ? at::kByte : at::kDouble;
    return type == at::kComplexHalf ? at::kComplexFloat : type;
}

std::optional<at::ScalarType> narrow_type_in(std::span<const c10::IValue> values) {
    std::optional<at::ScalarType> narrow;
    for (const c10::IValue &value : values)
        map_tensors(value, [&](const at::Tensor &tensor) {
            if (!narrow && wider_than(tensor.scalar_type(), false) != tensor.scalar_type())
                narrow = c10::toRealValueType(tensor.scalar_type());
            return tensor;
        });
    return narrow;
}

c10::Stack run_widened(const c10::OperatorHandle &op, c10::Stack values, at::ScalarType narrow) {
    bool integral = c10::isIntegralType(narrow, true);
    std::vector<std::pair<at::Tensor, at::Tensor>> written; // the caller's, and its stand-in
    for (size_t i = 0; i < values.size(); ++i) {
        const c10::Argument &argument = op.schema().arguments()[i];
        if (argument.name() == "dtype" && !values[i].isNone())
            values[i] = wider_than(values[i].toScalarType(), false);
        values[i] = map_tensors(values[i], [&](const at::Tensor &tensor) {
            at::Tensor wide = tensor.to(wider_than(tensor.scalar_type(), integral));
            if (is_written(argument))
                written.emplace_back(tensor, wide);
            return wide;
        });
    }
    run_as_it_is(op, &values);
    for (auto &[given, wide] : written)
        if (!given.is_same(wide))
            (given.sizes() == wide.sizes() ? given : given.resize_(wide.sizes())).copy_(wide);
    for (c10::IValue &result : values)
        result = map_tensors(result, [&](const at::Tensor &tensor) {
            for (auto &[given, wide] : written)
                if (wide.is_same(tensor))
                    return given;
            at::ScalarType type = tensor.scalar_type();
            if (type == at::kComplexFloat)
                return tensor.to(c10::toComplexType(narrow));
            return type == wider_than(narrow, true) ? tensor.to(narrow) : tensor;
        });
    return values;
}

void set_rules(const c10::OperatorHandle &, c10::Stack *stack) {
    c10::IValue nondeterministic = torch::jit::pop(stack), types = torch::jit::pop(stack);
    for (const auto &row : types.toGenericDict()) {
        std::vector<int64_t> sets = row.value().toIntVector();
        rules()[row.key().toStringRef()] = {uint64_t(sets.at(0)), uint64_t(sets.at(1)), uint64_t(sets.at(2))};
    }
    for (const c10::IValue &name : nondeterministic.toListRef())
        rules()[name.toStringRef()].may_be_nondeterministic = true;
}

TORCH_LIBRARY_FRAGMENT(_gfxforge_emulator, library) {
    library.def("set_rules(Dict(str, int[]) types, str[] nondeterministic) -> ()",
                torch::CppFunction::makeFromBoxedFunction<&set_rules>());
    // Written in Python. It gives the name that PyTorch's alert has for the call, or nothing.
    library.def("nondeterministic_name(str operator, Dict(str, Any) arguments) -> str");
}

} // namespace

void apply_gpu_rules(const c10::OperatorHandle &op, std::span<const c10::IValue> arguments) {
    Rule rule = rule_of(op, arguments);
    if (auto type = rule.only_cpu ? working_type(op, arguments) : std::nullopt; has_type(rule.only_cpu, type))
        refuse_type(op, *type);
    check_half_transform(op, arguments);
    if (!rule.may_be_nondeterministic || !at::globalContext().deterministicAlgorithms())
        return;
    c10::impl::GenericDict named(c10::StringType::get(), c10::AnyType::get());
    for (size_t i = 0; i < arguments.size(); ++i)
        named.insert(op.schema().arguments()[i].name(), arguments[i]);
    c10::Stack call{op.schema().name(), named};
    c10::Dispatcher::singleton()
        .findSchemaOrThrow("_gfxforge_emulator::nondeterministic_name", "")
        .redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &call);
    if (const std::string &name = call[0].toStringRef(); !name.empty())
        at::globalContext().alertNotDeterministic(name);
}

void run_with_gpu_types(const c10::OperatorHandle &op, c10::Stack *stack) {
    size_t count = op.schema().arguments().size(), below = stack->size() - count;
    c10::Stack given(stack->begin() + below, stack->end());
    try {
        return run_as_it_is(op, stack);
    } catch (const c10::Error &error) {
        Rule rule = rule_of(op, given);
        std::optional<at::ScalarType> type = working_type(op, given), narrow = narrow_type_in(given);
        bool lacking = dynamic_cast<const c10::NotImplementedError *>(&error) ||
                       error.msg().find("\" not implemented for '") != std::string::npos;
        // PyTorch checks the database against a GPU for every type but this one.
        if (lacking && type == at::kComplexHalf && has_type(rule.neither, type))
            not_emulated(c10::str(op.operator_name(), " of complex32, which PyTorch does not list for ROCm,"));
        if (lacking && has_type(rule.neither, type))
            refuse_type(op, *type);
        if (!lacking && !has_type(rule.only_gpu, type))
            throw;
        if (has_type(rule.only_gpu, type) && c10::isIntegralType(*type, true))
            narrow = type;
        if (!narrow)
            not_emulated(c10::str(op.operator_name(), ", whose CPU kernel says: ", error.msg(), ","));
        stack->resize(below);
        try {
            std::ranges::move(run_widened(op, given, *narrow), std::back_inserter(*stack));
        } catch (const c10::NotImplementedError &again) {
            not_emulated(c10::str(op.operator_name(), ", whose CPU kernel says: ", again.msg(), ","));
        }
    }
}

} // namespace gfxtorch
