// What the Python side needs of C++. As operators, they need neither exported symbols nor Python's headers.
#include "common/names.h"

#include <ATen/hip/HIPContextLight.h>
#include <ATen/hip/HIPGeneratorImpl.h>
#include <ATen/native/hip/Resize.h>
#include <torch/library.h>

namespace gfxtorch {
namespace {

using Operator = const c10::OperatorHandle &;

void default_generator(Operator, c10::Stack *stack) {
    stack->emplace_back(at::cuda::detail::getDefaultCUDAGenerator(torch::jit::pop(stack).toInt()));
}

// Under the names that torch.cuda.get_device_properties() gives them.
void device_properties(Operator, c10::Stack *stack) {
    const hipDeviceProp_t &device = *at::cuda::getDeviceProperties(torch::jit::pop(stack).toInt());
    c10::impl::GenericDict fields(c10::StringType::get(), c10::AnyType::get());
    fields.insert("name", std::string(device.name));
    fields.insert("gcnArchName", std::string(device.gcnArchName));
    fields.insert("uuid", std::string(device.uuid.bytes, sizeof device.uuid.bytes));
    const std::pair<const char *, int64_t> numbers[] = {
        {"major", device.major},
        {"minor", device.minor},
        {"total_memory", device.totalGlobalMem},
        {"multi_processor_count", device.multiProcessorCount},
        {"warp_size", device.warpSize},
        {"max_threads_per_block", device.maxThreadsPerBlock},
        {"max_threads_per_multi_processor", device.maxThreadsPerMultiProcessor},
        {"regs_per_multiprocessor", device.regsPerMultiprocessor},
        {"shared_memory_per_block", device.sharedMemPerBlock},
        {"shared_memory_per_multiprocessor", device.sharedMemPerMultiprocessor},
        {"L2_cache_size", device.l2CacheSize},
        {"clock_rate", device.clockRate},
        {"memory_clock_rate", device.memoryClockRate},
        {"memory_bus_width", device.memoryBusWidth},
        {"is_integrated", device.integrated},
        {"is_multi_gpu_board", device.isMultiGpuBoard},
        {"pci_bus_id", device.pciBusID},
        {"pci_device_id", device.pciDeviceID},
        {"pci_domain_id", device.pciDomainID},
    };
    for (auto [name, value] : numbers)
        fields.insert(name, value);
    stack->emplace_back(fields);
}

void memory_fraction(Operator, c10::Stack *stack) {
    int64_t device = torch::jit::pop(stack).toInt();
    if (!stack->back().isNone())
        gpu_memory::setMemoryFraction(stack->back().toDouble(), device);
    stack->back() = gpu_memory::getMemoryFraction(device);
}

void blas_handle(Operator, c10::Stack *stack) {
    stack->emplace_back(reinterpret_cast<int64_t>(at::cuda::getCurrentCUDABlasHandle()));
}

void resize_storage(Operator, c10::Stack *stack) {
    int64_t size = torch::jit::pop(stack).toInt();
    TORCH_CHECK(size >= 0, "A storage cannot have ", size, " bytes");
    at::native::resize_bytes_cuda(torch::jit::pop(stack).toStorage().unsafeGetStorageImpl(), size);
}

TORCH_LIBRARY_FRAGMENT(_gfxforge_emulator, library) {
    using Function = torch::CppFunction;
    library.def("blas_handle() -> int", Function::makeFromBoxedFunction<&blas_handle>());
    library.def("resize_storage(Storage storage, int size) -> ()", Function::makeFromBoxedFunction<&resize_storage>());
    library.def("default_generator(int device) -> Generator", Function::makeFromBoxedFunction<&default_generator>());
    library.def("device_properties(int device) -> Dict(str, Any)",
                Function::makeFromBoxedFunction<&device_properties>());
    library.def("memory_fraction(float? value, int device) -> float",
                Function::makeFromBoxedFunction<&memory_fraction>());
}

} // namespace
} // namespace gfxtorch
