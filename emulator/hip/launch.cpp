// Launches, and what a program asks about a kernel before one.
#include "capture.h"
#include "device.h"
#include "framework.h"
#include "modules.h"

#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <cstring>
#include <gfxisa/collectives.h>

namespace gfxhip {
namespace {

struct Configuration {
    dim3 grid, workgroup;
    size_t lds_bytes;
    hipStream_t stream;
    bool grid_in_lanes = false;
};

// A stack, because the arguments of one <<<...>>> may launch another kernel.
thread_local std::vector<Configuration> configurations;

[[noreturn]] void refuse_launch(const gfxisa::Kernel &kernel, hipError_t code, const std::string &why) {
    fault({bad_launch.name, code}, "cannot launch " + llvm::demangle(kernel.name) + ": " + why);
}

// From a pointer to each argument, or from the ready buffer that `extra` names.
std::vector<std::byte> pack_arguments(const gfxisa::Kernel &kernel, void **arguments, void **extra) {
    size_t size = kernel.arguments.empty() ? 0 : kernel.arguments.back().offset + kernel.arguments.back().size;
    std::vector<std::byte> packed(size);
    if (size == 0)
        return packed;
    if (arguments && !extra) {
        for (const gfxisa::Argument &argument : kernel.arguments)
            std::memcpy(packed.data() + argument.offset, *arguments++, argument.size);
        return packed;
    }
    const void *buffer = nullptr;
    size_t given = 0;
    for (; extra && (*extra == HIP_LAUNCH_PARAM_BUFFER_POINTER || *extra == HIP_LAUNCH_PARAM_BUFFER_SIZE); extra += 2) {
        if (*extra == HIP_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            given = out(static_cast<size_t *>(extra[1]));
    }
    if (arguments || !buffer || given < size)
        refuse_launch(kernel, hipErrorInvalidValue,
                      "it takes " + std::to_string(size) + " bytes of arguments, as either pointers or one buffer");
    std::memcpy(packed.data(), buffer, size);
    return packed;
}

gfxisa::Launch launch_of(const Configuration &given, std::span<const std::byte> packed) {
    gfxisa::Launch launch{{given.grid.x, given.grid.y, given.grid.z},
                          {given.workgroup.x, given.workgroup.y, given.workgroup.z},
                          static_cast<uint32_t>(std::min<size_t>(given.lds_bytes, UINT32_MAX)),
                          packed};
    if (given.grid_in_lanes)
        launch.set_grid_in_lanes(launch.grid);
    return launch;
}

void check_limits(const gfxisa::Kernel &kernel, const Configuration &given, std::span<const std::byte> packed) {
    // The machine goes by the code's processor, which for generic code is not the card's.
    if (size_t most = settings().card->lds_bytes; given.lds_bytes > most - std::min<size_t>(most, kernel.lds_bytes))
        refuse_launch(kernel, bad_launch.code,
                      std::to_string(kernel.lds_bytes) + " bytes of static and " + std::to_string(given.lds_bytes) +
                          " of dynamic LDS are over the limit of " + std::to_string(most));
    try {
        gfxisa::check_launch(kernel, launch_of(given, packed));
    } catch (const gfxisa::Fault &caught) {
        // AMD's runtime has another code for a workgroup that only the kernel's own bound rules out.
        double lanes = double(given.workgroup.x) * given.workgroup.y * given.workgroup.z;
        if (lanes > kernel.max_workgroup_size && lanes <= max_workgroup_size)
            fault({bad_launch.name, hipErrorLaunchFailure}, caught.what());
        fault(caught);
    }
}

void execute(const KernelCall &call, const Configuration &given) {
    std::shared_lock running(runtime().running_kernels);
    const gfxisa::Kernel &kernel = kernel_of(function_of(call.parameters.func));
    if (gfxisa::is_collective(kernel))
        running.unlock(); // another card's thread may free memory before it joins in
    gfxisa::Launch launch = launch_of(given, call.packed);
    launch.stream = timeline_of(given.stream);
    gfxisa::Options options = settings().machine;
    options.stack_bytes = this_card().stack_bytes;
    if (settings().visible.size() > 1)
        options.forbids = std::bind_front(why_out_of_reach, current_card);
    try {
        gfxisa::launch(kernel, launch, options);
    } catch (const gfxisa::Fault &caught) {
        fault(caught);
    } catch (const std::bad_alloc &) {
        refuse_launch(kernel, hipErrorOutOfMemory, "the host has no memory left for its waves");
    }
}

hipError_t run_kernel(hipFunction_t function, const Configuration &given, void **arguments, void **extra = nullptr) {
    return api([&] {
        const gfxisa::Kernel &kernel = kernel_of(function, true);
        if (on_stream(given.stream, [] {}) != hipSuccess)
            refuse_launch(kernel, hipErrorInvalidValue, "its stream was destroyed, or never created");
        if (int card = card_of(given.stream); card != current_card)
            refuse_launch(kernel, hipErrorInvalidHandle,
                          "its stream is on device " + std::to_string(card) + ", but device " +
                              std::to_string(current_card) + " is current. In PyTorch, use a device guard");
        auto call = std::make_shared<KernelCall>(hipKernelNodeParams{}, pack_arguments(kernel, arguments, extra));
        claim_queues();
        check_limits(kernel, given, call->packed);
        for (const gfxisa::Argument &argument : kernel.arguments)
            call->arguments.push_back(call->packed.data() + argument.offset);
        auto [x, y, z] = launch_of(given, {}).grid;
        call->parameters = {given.workgroup,
                            nullptr,
                            function,
                            {x, y, z},
                            call->arguments.data(),
                            static_cast<unsigned>(given.lds_bytes)};
        Work work{hipGraphNodeTypeKernel, {}, call};
        if ((work.is_collective = gfxisa::is_collective(kernel)))
            work.run = [call, given] { execute(*call, given); };
        else
            work.run = [call, given, name = kernel.name] { observed(name, [&] { execute(*call, given); }); };
        enqueue(given.stream, std::move(work));
    });
}

hipError_t between_events(hipEvent_t start, hipEvent_t stop, hipStream_t stream,
                          llvm::function_ref<hipError_t()> work) {
    hipError_t status = start ? hipEventRecord(start, stream) : hipSuccess;
    if (status == hipSuccess)
        status = work();
    return status == hipSuccess && stop ? hipEventRecord(stop, stream) : status;
}

// The other attributes are hints.
void refuse_cooperative(std::span<const hipLaunchAttribute> attributes) {
    for (const hipLaunchAttribute &attribute : attributes)
        if (attribute.id == hipLaunchAttributeCooperative && attribute.val.cooperative)
            fault(unsupported, std::string("cooperative launches are not emulated; ") + try_amds_runtime);
}

int workgroups_per_compute_unit(const gfxisa::Kernel &kernel, int lanes, size_t dynamic_lds_bytes) {
    require(lanes > 0);
    // As in AMD's runtime, the kernel's launch bound plays no part, so an answer may be one that cannot be launched.
    if (lanes > max_workgroup_size)
        return 0;
    const gfxisa::Processor &card = *settings().card;
    // A wave of twice the card's width takes two of its registers for each.
    int wavefront_size = kernel.wavefront_size, wanted = kernel.vgprs * wavefront_size / card.wavefront_size;
    int vgprs = (std::max(wanted, 1) + card.vgpr_granule - 1) / card.vgpr_granule * card.vgpr_granule;
    int waves = card.simds_per_multiprocessor * std::min(card.waves_per_simd, card.vgprs_per_simd_lane / vgprs);
    size_t by_waves = waves / ((lanes + wavefront_size - 1) / wavefront_size);
    return std::min<size_t>(by_waves, card.lds_bytes * card.units_per_multiprocessor() /
                                          std::max<size_t>(1, kernel.lds_bytes + dynamic_lds_bytes));
}

hipFuncAttributes attributes_of(hipFunction_t function) {
    const gfxisa::Kernel &kernel = kernel_of(function);
    hipFuncAttributes attributes{};
    attributes.binaryVersion = attributes.ptxVersion = settings().card->major * 10 + settings().card->minor;
    attributes.localSizeBytes = kernel.scratch_bytes;
    attributes.sharedSizeBytes = kernel.lds_bytes;
    attributes.maxDynamicSharedSizeBytes = settings().card->lds_bytes - kernel.lds_bytes;
    attributes.maxThreadsPerBlock = kernel.max_workgroup_size;
    attributes.numRegs = kernel.vgprs;
    return attributes;
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 workgroup, size_t lds_bytes, hipStream_t stream) {
    return api([&] { configurations.push_back({grid, workgroup, lds_bytes, stream}); });
}

hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *workgroup, size_t *lds_bytes, hipStream_t *stream) {
    return api([&] {
        require(!configurations.empty(), hipErrorMissingConfiguration);
        const Configuration &top = configurations.back();
        std::tie(*grid, *workgroup, *lds_bytes, *stream) = std::tie(top.grid, top.workgroup, top.lds_bytes, top.stream);
        configurations.pop_back();
    });
}

hipError_t hipLaunchKernel(const void *host, dim3 grid, dim3 workgroup, void **arguments, size_t lds_bytes,
                           hipStream_t stream) {
    return run_kernel(function_of(host), {grid, workgroup, lds_bytes, stream}, arguments);
}

hipError_t hipExtLaunchKernel(const void *host, dim3 grid, dim3 workgroup, void **arguments, size_t lds_bytes,
                              hipStream_t stream, hipEvent_t start, hipEvent_t stop, int) {
    return between_events(start, stop, stream,
                          [&] { return hipLaunchKernel(host, grid, workgroup, arguments, lds_bytes, stream); });
}

hipError_t hipLaunchKernelExC(const hipLaunchConfig_t *given, const void *host, void **arguments) {
    hipError_t status = api([&] { refuse_cooperative({out(given).attrs, out(given).numAttrs}); });
    if (status != hipSuccess)
        return status;
    return hipLaunchKernel(host, given->gridDim, given->blockDim, arguments, given->dynamicSmemBytes, given->stream);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                                 unsigned y, unsigned z, unsigned lds_bytes, hipStream_t stream, void **arguments,
                                 void **extra) {
    return run_kernel(function, {{grid_x, grid_y, grid_z}, {x, y, z}, lds_bytes, stream}, arguments, extra);
}

hipError_t hipDrvLaunchKernelEx(const HIP_LAUNCH_CONFIG *given, hipFunction_t function, void **arguments,
                                void **extra) {
    hipError_t status = api([&] { refuse_cooperative({out(given).attrs, out(given).numAttrs}); });
    if (status != hipSuccess)
        return status;
    return hipModuleLaunchKernel(function, given->gridDimX, given->gridDimY, given->gridDimZ, given->blockDimX,
                                 given->blockDimY, given->blockDimZ, given->sharedMemBytes, given->hStream, arguments,
                                 extra);
}

// Its grid is in lanes. hip_ext.h, which declares it, is written for clang alone.
extern "C" hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t lanes_x, uint32_t lanes_y,
                                               uint32_t lanes_z, uint32_t x, uint32_t y, uint32_t z, size_t lds_bytes,
                                               hipStream_t stream, void **arguments, void **extra, hipEvent_t start,
                                               hipEvent_t stop, uint32_t) {
    Configuration given{{lanes_x, lanes_y, lanes_z}, {x, y, z}, lds_bytes, stream, true};
    return between_events(start, stop, stream, [&] { return run_kernel(function, given, arguments, extra); });
}

extern "C" hipError_t hipHccModuleLaunchKernel(hipFunction_t function, uint32_t lanes_x, uint32_t lanes_y,
                                               uint32_t lanes_z, uint32_t x, uint32_t y, uint32_t z, size_t lds_bytes,
                                               hipStream_t stream, void **arguments, void **extra, hipEvent_t start,
                                               hipEvent_t stop) {
    return hipExtModuleLaunchKernel(function, lanes_x, lanes_y, lanes_z, x, y, z, lds_bytes, stream, arguments, extra,
                                    start, stop, 0);
}

// Older headers declared both with C++ linkage.
[[gnu::alias("hipExtModuleLaunchKernel")]] decltype(hipExtModuleLaunchKernel) mangled_ext_launch asm(
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j");
[[gnu::alias("hipHccModuleLaunchKernel")]] decltype(hipHccModuleLaunchKernel) mangled_hcc_launch asm(
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_");

hipError_t hipFuncGetAttributes(hipFuncAttributes *attributes, const void *host) {
    return on_device([&] { out(attributes) = attributes_of(function_of(host)); });
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t function) {
    return on_device([&] {
        hipFuncAttributes all = attributes_of(function);
        const std::map<hipFunction_attribute, size_t> values = {
            {HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, all.maxThreadsPerBlock},
            {HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, all.sharedSizeBytes},
            {HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, all.constSizeBytes},
            {HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, all.localSizeBytes},
            {HIP_FUNC_ATTRIBUTE_NUM_REGS, all.numRegs},
            {HIP_FUNC_ATTRIBUTE_PTX_VERSION, all.ptxVersion},
            {HIP_FUNC_ATTRIBUTE_BINARY_VERSION, all.binaryVersion},
            {HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA, all.cacheModeCA},
            {HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, all.maxDynamicSharedSizeBytes},
            {HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, all.preferredShmemCarveout},
        };
        require(values.contains(attribute));
        out(value) = values.at(attribute);
    });
}

hipError_t hipFuncSetAttribute(const void *host, hipFuncAttribute attribute, int value) {
    return on_device([&] {
        int most = attributes_of(function_of(host)).maxDynamicSharedSizeBytes;
        require(attribute != hipFuncAttributeMaxDynamicSharedMemorySize || (value >= 0 && value <= most));
    });
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *count, hipFunction_t function, int lanes,
                                                              size_t lds_bytes) {
    return on_device([&] { out(count) = workgroups_per_compute_unit(kernel_of(function), lanes, lds_bytes); });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int *count, const void *host, int lanes, size_t lds_bytes) {
    return hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(count, function_of(host), lanes, lds_bytes);
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *count, const void *host, int lanes,
                                                                 size_t lds_bytes, unsigned) {
    return hipOccupancyMaxActiveBlocksPerMultiprocessor(count, host, lanes, lds_bytes);
}

hipError_t hipModuleOccupancyMaxPotentialBlockSize(int *workgroups, int *lanes, hipFunction_t function,
                                                   size_t lds_bytes, int most_lanes) {
    return on_device([&] {
        const gfxisa::Kernel &kernel = kernel_of(function);
        int wave = kernel.wavefront_size;
        int most = most_lanes > 0 ? std::min(most_lanes, max_workgroup_size) : max_workgroup_size;
        out(lanes) = (most + wave - 1) / wave * wave;
        while (*lanes > wave && workgroups_per_compute_unit(kernel, *lanes, lds_bytes) == 0)
            *lanes -= wave;
        out(workgroups) = workgroups_per_compute_unit(kernel, *lanes, lds_bytes) * settings().card->multiprocessors();
    });
}

hipError_t hipOccupancyMaxPotentialBlockSize(int *workgroups, int *lanes, const void *host, size_t lds_bytes,
                                             int most_lanes) {
    return hipModuleOccupancyMaxPotentialBlockSize(workgroups, lanes, function_of(host), lds_bytes, most_lanes);
}
