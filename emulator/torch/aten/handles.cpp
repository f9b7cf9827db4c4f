// The handles of ROCm's libraries that PyTorch lends to extensions. Each library is loaded by its first call.
#include "common/lacking.h"
#include "common/names.h"

#include <ATen/hip/Exceptions.h>
#include <ATen/hip/HIPContextLight.h>

#include <map>

namespace at::cuda {
namespace {

template <class Handle, class Status> Handle created(Status (*create)(Handle *), const char *name) {
    gfxtorch::latest_lack.clear();
    Handle handle = nullptr;
    Status status = create(&handle);
    TORCH_CHECK_NOT_IMPLEMENTED(gfxtorch::latest_lack.empty(), gfxtorch::latest_lack);
    TORCH_CHECK(status == Status{}, name, " failed with status ", static_cast<int>(status));
    return handle;
}

// As in PyTorch, a thread has its own handle for each card, and keeps it.
template <auto create> auto handle_of_card(const char *name) {
    thread_local std::array<decltype(created(create, name)), gfxtorch::most_cards> handles{};
    auto &handle = handles[gfxtorch::card_index(-1)];
    return handle ? handle : handle = created(create, name);
}

template <class Handle, class Status> Handle on_current_stream(Handle handle, Status (*set)(Handle, hipStream_t)) {
    TORCH_CHECK(set(handle, gfxtorch::current_stream()) == Status{}, "A library's handle refused the current stream");
    return handle;
}

} // namespace

#if HIPIFY_V1
hipblasHandle_t getCurrentCUDABlasHandle() {
#else
hipblasHandle_t getCurrentCUDABlasHandle(bool) {
#endif
    hipblasHandle_t handle = handle_of_card<hipblasCreate>("hipblasCreate");
    return on_current_stream(handle, hipblasSetStream);
}

hipblasLtHandle_t getCurrentCUDABlasLtHandle() {
    hipblasLtHandle_t handle = handle_of_card<hipblasLtCreate>("hipblasLtCreate");
    return handle;
}

hipsparseHandle_t getCurrentCUDASparseHandle() {
    hipsparseHandle_t handle = handle_of_card<hipsparseCreate>("hipsparseCreate");
    return on_current_stream(handle, hipsparseSetStream);
}

hipsolverDnHandle_t getCurrentCUDASolverDnHandle() {
    hipsolverDnHandle_t handle = handle_of_card<hipsolverDnCreate>("hipsolverDnCreate");
    return on_current_stream(handle, hipsolverDnSetStream);
}

size_t getChosenWorkspaceSize() { return 32 << 20; }
size_t getCUDABlasLtWorkspaceSize() { return getChosenWorkspaceSize(); }

void *getCUDABlasLtWorkspace() {
    thread_local auto &workspaces = *new std::map<std::pair<DeviceIndex, hipStream_t>, DataPtr>;
    DataPtr &workspace = workspaces[{gfxtorch::card_index(-1), gfxtorch::current_stream()}];
    if (!workspace)
        workspace = getCUDADeviceAllocator()->allocate(getCUDABlasLtWorkspaceSize());
    return workspace.get();
}

// hipBLAS keeps its own workspace here.
void clearCublasWorkspaces() {}

const char *blas::_cublasGetErrorEnum(hipblasStatus_t status) { return hipblasStatusToString(status); }

const char *solver::hipsolverGetErrorMessage(hipsolverStatus_t status) {
    thread_local std::string message;
    return (message = c10::str("hipSOLVER's status ", static_cast<int>(status))).c_str();
}

} // namespace at::cuda
