// Where it is not known exactly which bytes an operator touches, nothing is said: a range that covers them would give
// false alarms.
#include "accesses.h"

#include "common/names.h"
#include "common/notes.h"
#include "schemas.h"

#include <algorithm>

namespace gfxtorch {
namespace {

struct Rows {
    size_t bytes, count, pitch;
};

// The memory of a tensor that is dense, or made of dense rows at one pitch.
std::optional<Rows> rows_of(const at::Tensor &tensor) {
    std::vector<std::pair<int64_t, int64_t>> dimensions; // stride, size
    for (int64_t i = 0; i < tensor.dim(); ++i)
        if (tensor.size(i) > 1 && tensor.stride(i) != 0)
            dimensions.emplace_back(tensor.stride(i), tensor.size(i));
    std::ranges::sort(dimensions);
    int64_t width = 1, count = 1, pitch = 0;
    for (auto [stride, size] : dimensions) {
        if (count == 1 && stride == width) {
            width *= size;
        } else if (count == 1 && stride > width) {
            pitch = stride;
            count = size;
        } else if (count > 1 && stride == pitch * count) {
            count *= size;
        } else {
            return std::nullopt;
        }
    }
    size_t item = tensor.itemsize();
    return Rows{width * item, static_cast<size_t>(count), std::max(pitch, width) * item};
}

bool reads_only_sizes(const c10::OperatorHandle &op) {
    return is_one_of(op.schema().name(), {"aten::is_same_size", "aten::_has_same_storage_numel", "aten::dense_dim",
                                          "aten::sparse_dim", "aten::_new_zeros_with_same_feature_meta"});
}

// As gather and index_put_ touch only the elements of `self` that they are told to.
bool touched_in_part(const c10::OperatorHandle &op, const c10::Argument &argument) {
    auto selects = [](const c10::Argument &other) {
        return is_one_of(other.name(), {"index", "indices", "mask", "target"}) && !is_written(other);
    };
    return is_one_of(argument.name(), {"self", "weight", "input"}) &&
           std::ranges::any_of(op.schema().arguments(), selects);
}

} // namespace

bool Accesses::wanted() { return gfxforge_sanitizing && gfxforge_sanitizing(); }

void Accesses::argument(const c10::Argument &argument, const c10::IValue &value) {
    map_tensors(value, [&](const at::Tensor &tensor) {
        // The copy engine reaches pinned memory while the host goes on.
        bool on_the_stream = tensor.is_cuda() || (op.schema().name() == "aten::copy_" && tensor.is_pinned());
        if (on_the_stream && !tensor.is_cuda())
            copy.reset(gfxforge_note_copy_begins(), gfxforge_note_copy_ends);
        if (on_the_stream && !reads_only_sizes(op) && !touched_in_part(op, argument))
            accesses.emplace_back(tensor, is_written(argument));
        return arguments.emplace_back(tensor);
    });
}

void Accesses::result(const c10::IValue &value) {
    map_tensors(value, [&](const at::Tensor &tensor) {
        if (std::ranges::none_of(arguments, [&](auto &given) { return given.is_alias_of(tensor); }))
            accesses.emplace_back(tensor, true);
        return tensor;
    });
}

bool blocks_the_host(const c10::OperatorHandle &op, std::span<const c10::IValue> arguments) {
    if (op.schema().name() == "aten::copy_") {
        const at::Tensor &host = arguments[arguments[0].toTensor().is_cpu() ? 0 : 1].toTensor();
        return host.is_cpu() && !(arguments[2].toBool() && host.is_pinned());
    }
    if (op.schema().name() == "aten::index")
        return std::ranges::any_of(arguments[1].toListRef(), [](const c10::IValue &index) {
            return index.isTensor() && index.toTensor().defined() && index.toTensor().scalar_type() == at::kBool;
        });
    if (auto size = op.schema().argumentIndexWithName("output_size"); size && !arguments[*size].isNone())
        return false;
    return op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape);
}

void Accesses::report() const {
    std::string caller = python_caller();
    std::string what = op.schema().name() + (caller.empty() ? "" : " at " + caller);
    hipStream_t stream = current_stream();
    for (const auto &[tensor, writes] : accesses)
        if (auto rows = tensor.numel() > 0 ? rows_of(tensor) : std::nullopt)
            gfxforge_note_access(stream, tensor.const_data_ptr(), rows->bytes, rows->count, rows->pitch, writes,
                                 what.c_str());
    if (blocks)
        GPU_CHECK(hipStreamSynchronize(stream));
}

} // namespace gfxtorch
