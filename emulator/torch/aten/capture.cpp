// PyTorch's own operators in a graph, and what torch.cuda.CUDAGraph needs of C++.
#include "capture.h"

#include "common/lacking.h"
#include "common/notes.h"
#include "schemas.h"

#include <torch/library.h>

#include <map>
#include <thread>

namespace gfxtorch {
namespace {

// Zero for memory that is in no allocation. No two allocations have the same.
uint32_t serial_of(const void *address) {
    hipPointerAttribute_t found{};
    uint32_t serial = 0;
    if (address && hipPointerGetAttributes(&found, address) == hipSuccess && found.type != hipMemoryTypeUnregistered)
        GPU_CHECK(hipPointerGetAttribute(&serial, HIP_POINTER_ATTRIBUTE_BUFFER_ID, const_cast<void *>(address)));
    return serial;
}

// As on a card, a graph holds addresses. It keeps no tensor alive, and does not follow one that changes its shape.
class Addresses {
public:
    c10::Stack of(c10::Stack values) {
        for (c10::IValue &value : values)
            value = map_tensors(value, [&](const at::Tensor &tensor) { return of(tensor); });
        return values;
    }
    bool are_live() const {
        return std::ranges::all_of(held, [](auto &entry) { return serial_of(entry.first) == entry.second.second; });
    }

private:
    at::Tensor of(const at::Tensor &tensor) {
        if (!tensor.is_cuda() && (tensor.dim() == 0 ? !tensor.is_pinned() : !serial_of(tensor.storage().data())))
            return tensor.clone(); // a number, which a kernel takes by value
        void *base = tensor.storage().mutable_data();
        c10::Storage fresh({}, tensor.storage().nbytes(), c10::DataPtr(base, tensor.device()), nullptr, false);
        c10::Storage storage = base ? held.try_emplace(base, fresh, serial_of(base)).first->second.first : fresh;
        at::Tensor alias = at::detail::make_tensor<c10::TensorImpl>(
            std::move(storage), tensor.is_cuda() ? c10::DispatchKey::CUDA : c10::DispatchKey::CPU, tensor.dtype());
        alias.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(), tensor.storage_offset());
        alias._set_conj(tensor.is_conj());
        alias._set_neg(tensor.is_neg());
        return alias;
    }

    std::map<void *, std::pair<c10::Storage, uint32_t>> held;
};

std::vector<at::Tensor> tensors_in(const c10::Stack &values) {
    std::vector<at::Tensor> found;
    for (const c10::IValue &value : values)
        map_tensors(value, [&](const at::Tensor &tensor) { return found.emplace_back(tensor); });
    return found;
}

template <class Handle> Handle as_handle(int64_t number) { return reinterpret_cast<Handle>(number); }

void begin_capture(int64_t mode) {
    if (!gfxforge_enqueue)
        not_emulated("A graph of PyTorch's operators on AMD's runtime");
    TORCH_CHECK(current_stream(), "CUDA graphs must be captured on a non-default stream. "
                                  "(However, after capture, it's ok to replay them on the default stream.)");
    GPU_CHECK(hipStreamBeginCapture(current_stream(), static_cast<hipStreamCaptureMode>(mode)));
}

int64_t end_capture() {
    hipGraph_t graph = nullptr;
    GPU_CHECK(hipStreamEndCapture(current_stream(), &graph));
    return reinterpret_cast<int64_t>(graph);
}

int64_t instantiate(int64_t graph) {
    hipGraphExec_t executable = nullptr;
    GPU_CHECK(hipGraphInstantiateWithFlags(&executable, as_handle<hipGraph_t>(graph), 0));
    return reinterpret_cast<int64_t>(executable);
}

void replay(int64_t executable) { GPU_CHECK(hipGraphLaunch(as_handle<hipGraphExec_t>(executable), current_stream())); }

// The pool takes what this thread allocates, or else what any does for the capture of the current stream.
void begin_pool(int64_t device, int64_t first, int64_t second, bool of_thread) {
    auto capture_on = [](hipStream_t stream) {
        hipStreamCaptureStatus status{};
        unsigned long long id = 0;
        if (stream)
            GPU_CHECK(hipStreamGetCaptureInfo(stream, &status, &id));
        return id;
    };
    auto takes = [=, thread = std::this_thread::get_id(), id = capture_on(current_stream())](hipStream_t stream) {
        return of_thread ? std::this_thread::get_id() == thread : capture_on(stream) == id;
    };
    gpu_memory::beginAllocateToPool(device, {first, second}, takes);
}

void end_pool(int64_t device, int64_t first, int64_t second) { gpu_memory::endAllocateToPool(device, {first, second}); }
void release_pool(int64_t device, int64_t first, int64_t second) { gpu_memory::releasePool(device, {first, second}); }

// torch.compile marks the outputs that a later replay has overwritten, so that using one is an error.
void retire_tensor(int64_t tensor, std::string why) {
    as_handle<c10::TensorImpl *>(tensor)->release_storage_and_set_meta_custom_data_ptr_error_msg_(std::move(why));
}

void retire_storage(int64_t storage, std::string why) {
    as_handle<c10::StorageImpl *>(storage)->release_data_and_set_meta_custom_data_ptr_error_msg_(std::move(why));
}

TORCH_LIBRARY_FRAGMENT(_gfxforge_emulator, library) {
    library.def("begin_capture", begin_capture).def("end_capture", end_capture);
    library.def("instantiate", instantiate).def("replay", replay);
    library.def("begin_pool", begin_pool).def("end_pool", end_pool).def("release_pool", release_pool);
    library.def("retire_tensor", retire_tensor).def("retire_storage", retire_storage);
}

} // namespace

void enqueue_call(std::function<void()> run) {
    using Call = std::function<void()>;
    GPU_CHECK(gfxforge_enqueue(
        current_stream(), [](void *call) { (*static_cast<Call *>(call))(); },
        [](void *call) { delete static_cast<Call *>(call); }, new Call(std::move(run))));
}

void enqueue_operator(const c10::OperatorHandle &op, const c10::Stack &arguments, const c10::Stack &results,
                      void (*compute)(const c10::OperatorHandle &, c10::Stack *)) {
    Addresses addresses;
    c10::Stack inputs = addresses.of(arguments);
    std::vector<at::Tensor> outputs = tensors_in(addresses.of(results));
    enqueue_call([=, where = python_caller()] {
        TORCH_CHECK(addresses.are_live(), "The graph's ", op.schema().name(), ", captured at ", where,
                    ", uses a tensor that has been freed. Keep each tensor that a graph reads or writes alive.");
        c10::impl::ForceDispatchKeyGuard plain(c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
                                               c10::autograd_dispatch_keyset_with_ADInplaceOrView |
                                                   c10::autocast_dispatch_keyset);
        c10::Stack stack = inputs;
        compute(op, &stack);
        std::vector<at::Tensor> computed = tensors_in(stack);
        for (size_t i = 0; i < outputs.size(); ++i)
            if (computed.at(i).const_data_ptr() != outputs[i].const_data_ptr())
                outputs[i].copy_(computed[i]);
    });
}

} // namespace gfxtorch
