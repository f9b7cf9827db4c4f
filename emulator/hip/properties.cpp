// What the device says of itself.
#include "device.h"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>

namespace gfxhip {

namespace {

hipDeviceProp_t properties(int ordinal) {
    const gfxisa::Processor &card = *settings().card;
    hipDeviceProp_t device{};
    std::snprintf(device.name, sizeof device.name, "gfxforge emulated %s", card.name.data());
    std::snprintf(device.gcnArchName, sizeof device.gcnArchName, "%s", settings().target_id().c_str());
    std::memcpy(device.uuid.bytes, uuid_of(settings().visible[ordinal]).data(), sizeof device.uuid.bytes);
    device.pciBusID = settings().visible[ordinal];
    device.major = card.major;
    device.minor = card.minor;
    device.multiProcessorCount = card.multiprocessors();
    device.warpSize = card.wavefront_size;
    device.maxThreadsPerBlock = max_workgroup_size;
    std::fill_n(device.maxThreadsDim, 3, max_workgroup_size);
    device.maxGridSize[0] = INT_MAX;
    device.maxGridSize[1] = device.maxGridSize[2] = 65536;
    device.maxBlocksPerMultiProcessor = card.simds_per_multiprocessor * card.waves_per_simd;
    device.maxThreadsPerMultiProcessor = device.maxBlocksPerMultiProcessor * card.wavefront_size;
    device.regsPerBlock = device.regsPerMultiprocessor =
        card.simds_per_multiprocessor * card.vgprs_per_simd_lane * card.wavefront_size;
    device.sharedMemPerBlock = device.sharedMemPerBlockOptin = card.lds_bytes;
    device.sharedMemPerMultiprocessor = device.maxSharedMemoryPerMultiProcessor = card.lds_bytes;
    device.totalGlobalMem = total_memory();
    device.totalConstMem = device.memPitch = INT_MAX;
    device.textureAlignment = device.texturePitchAlignment = device.surfaceAlignment = 256;
    device.globalL1CacheSupported = device.localL1CacheSupported = 1;
    // Nominal: programs divide by them.
    device.clockRate = device.memoryClockRate = device.clockInstructionRate = 1'000'000;
    device.memoryBusWidth = 4096;
    device.l2CacheSize = 4 << 20;
    device.ECCEnabled = settings().sramecc;
    device.kernelExecTimeoutEnabled = settings().machine.timeout_seconds > 0;
    device.canMapHostMemory = device.hostRegisterSupported = device.canUseHostPointerForRegisteredMem = 1;
    device.unifiedAddressing = device.managedMemory = device.concurrentManagedAccess = 1;
    device.streamPrioritiesSupported = device.memoryPoolsSupported = 1;
    hipDeviceArch_t &has = device.arch;
    has.hasGlobalInt32Atomics = has.hasGlobalInt64Atomics = has.hasGlobalFloatAtomicExch = 1;
    has.hasSharedInt32Atomics = has.hasSharedInt64Atomics = has.hasSharedFloatAtomicExch = 1;
    has.hasFloatAtomicAdd = has.hasDoubles = has.hasThreadFenceSystem = has.has3dGrid = 1;
    has.hasWarpVote = has.hasWarpBallot = has.hasWarpShuffle = 1;
    return device;
}

int addressable_vgprs(const gfxisa::Processor &card) {
    return card.has(gfxisa::Capability::RegisterBanks)        ? 1024
           : card.has(gfxisa::Capability::SharedAccumulators) ? 512
                                                              : 256;
}

int attribute_of(hipDeviceAttribute_t attribute, int ordinal) {
    hipDeviceProp_t device = properties(ordinal);
#define IS(name, value)                                                                                                \
    if (attribute == hipDeviceAttribute##name)                                                                         \
    return static_cast<int>(std::min<size_t>(value, INT_MAX))
    IS(AccessPolicyMaxWindowSize, device.accessPolicyMaxWindowSize);
    IS(AsicRevision, device.asicRevision);
    IS(AsyncEngineCount, device.asyncEngineCount);
    IS(CanMapHostMemory, device.canMapHostMemory);
    IS(CanUseHostPointerForRegisteredMem, device.canUseHostPointerForRegisteredMem);
    IS(CanUseStreamWaitValue, false);
    IS(ClockRate, device.clockRate);
    IS(ComputeCapabilityMajor, device.major);
    IS(ComputeCapabilityMinor, device.minor);
    IS(ComputeMode, device.computeMode);
    IS(ComputePreemptionSupported, device.computePreemptionSupported);
    IS(ConcurrentKernels, device.concurrentKernels);
    IS(ConcurrentManagedAccess, device.concurrentManagedAccess);
    IS(CooperativeLaunch, device.cooperativeLaunch);
    IS(CooperativeMultiDeviceLaunch, device.cooperativeMultiDeviceLaunch);
    IS(CooperativeMultiDeviceUnmatchedBlockDim, false);
    IS(CooperativeMultiDeviceUnmatchedFunc, false);
    IS(CooperativeMultiDeviceUnmatchedGridDim, false);
    IS(CooperativeMultiDeviceUnmatchedSharedMem, false);
    IS(DeviceOverlap, device.deviceOverlap);
    IS(DirectManagedMemAccessFromHost, device.directManagedMemAccessFromHost);
    IS(EccEnabled, device.ECCEnabled);
    IS(FineGrainSupport, true);
    IS(GlobalL1CacheSupported, device.globalL1CacheSupported);
    IS(HostNativeAtomicSupported, device.hostNativeAtomicSupported);
    IS(HostNumaId, 0);
    IS(HostRegisterSupported, device.hostRegisterSupported);
    IS(ImageSupport, false);
    IS(Integrated, device.integrated);
    IS(IsLargeBar, device.isLargeBar);
    IS(IsMultiGpuBoard, device.isMultiGpuBoard);
    IS(KernelExecTimeout, device.kernelExecTimeoutEnabled);
    IS(L2CacheSize, device.l2CacheSize);
    IS(LocalL1CacheSupported, device.localL1CacheSupported);
    IS(LuidDeviceNodeMask, device.luidDeviceNodeMask);
    IS(ManagedMemory, device.managedMemory);
    IS(MaxAvailableVgprsPerThread, addressable_vgprs(*settings().card));
    IS(MaxBlockDimX, device.maxThreadsDim[0]);
    IS(MaxBlockDimY, device.maxThreadsDim[1]);
    IS(MaxBlockDimZ, device.maxThreadsDim[2]);
    IS(MaxBlocksPerMultiProcessor, device.maxBlocksPerMultiProcessor);
    IS(MaxGridDimX, device.maxGridSize[0]);
    IS(MaxGridDimY, device.maxGridSize[1]);
    IS(MaxGridDimZ, device.maxGridSize[2]);
    IS(MaxPitch, device.memPitch);
    IS(MaxRegistersPerBlock, device.regsPerBlock);
    IS(MaxRegistersPerMultiprocessor, device.regsPerMultiprocessor);
    IS(MaxSharedMemoryPerBlock, device.sharedMemPerBlock);
    IS(MaxSharedMemoryPerMultiprocessor, device.maxSharedMemoryPerMultiProcessor);
    IS(MaxSurface1D, device.maxSurface1D);
    IS(MaxTexture1DLinear, device.maxTexture1DLinear);
    IS(MaxTexture1DMipmap, device.maxTexture1DMipmap);
    IS(MaxTexture1DWidth, device.maxTexture1D);
    IS(MaxTexture2DHeight, device.maxTexture2D[1]);
    IS(MaxTexture2DWidth, device.maxTexture2D[0]);
    IS(MaxTexture3DDepth, device.maxTexture3D[2]);
    IS(MaxTexture3DHeight, device.maxTexture3D[1]);
    IS(MaxTexture3DWidth, device.maxTexture3D[0]);
    IS(MaxTextureCubemap, device.maxTextureCubemap);
    IS(MaxThreadsPerBlock, device.maxThreadsPerBlock);
    IS(MaxThreadsPerMultiProcessor, device.maxThreadsPerMultiProcessor);
    IS(MemoryBusWidth, device.memoryBusWidth);
    IS(MemoryClockRate, device.memoryClockRate);
    IS(MemoryPoolSupportedHandleTypes, device.memoryPoolSupportedHandleTypes);
    IS(MemoryPoolsSupported, device.memoryPoolsSupported);
    IS(MultiGpuBoardGroupID, device.multiGpuBoardGroupID);
    IS(MultiprocessorCount, device.multiProcessorCount);
    IS(NumberOfXccs, settings().card->dies);
    IS(PageableMemoryAccess, device.pageableMemoryAccess);
    IS(PageableMemoryAccessUsesHostPageTables, device.pageableMemoryAccessUsesHostPageTables);
    IS(PciBusId, device.pciBusID);
    IS(PciChipId, 0);
    IS(PciDeviceId, device.pciDeviceID);
    IS(PciDomainId, device.pciDomainID);
    IS(PersistingL2CacheMaxSize, device.persistingL2CacheMaxSize);
    IS(PhysicalMultiProcessorCount, device.multiProcessorCount);
    IS(ReservedSharedMemPerBlock, device.reservedSharedMemPerBlock);
    IS(SharedMemPerBlockOptin, device.sharedMemPerBlockOptin);
    IS(SharedMemPerMultiprocessor, device.sharedMemPerMultiprocessor);
    IS(StreamPrioritiesSupported, device.streamPrioritiesSupported);
    IS(SurfaceAlignment, device.surfaceAlignment);
    IS(TextureAlignment, device.textureAlignment);
    IS(TexturePitchAlignment, device.texturePitchAlignment);
    IS(TotalConstantMemory, device.totalConstMem);
    IS(TotalGlobalMem, device.totalGlobalMem);
    IS(UnifiedAddressing, device.unifiedAddressing);
    IS(VirtualMemoryManagementSupported, false);
    IS(WallClockRate, 100'000);
    IS(WarpSize, device.warpSize);
#undef IS
    throw hipErrorInvalidValue;
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

hipError_t hipGetDeviceProperties(hipDeviceProp_t *result, int device) {
    return on_ordinal(device, [&] { out(result) = properties(device); });
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    return on_ordinal(device, [&] { out(value) = attribute_of(attribute, device); });
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device) {
    return on_ordinal(device, [&] {
        require(name && length > 0);
        std::snprintf(name, length, "%s", properties(device).name);
    });
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device) {
    return on_ordinal(device, [&] { out(uuid) = properties(device).uuid; });
}

hipError_t hipDeviceGetPCIBusId(char *id, int length, int device) {
    return on_ordinal(device, [&] {
        require(id && length > 0);
        std::snprintf(id, length, "0000:%02x:00.0", properties(device).pciBusID);
    });
}

hipError_t hipDeviceGetByPCIBusId(int *device, const char *id) {
    return on_device([&] {
        unsigned domain, bus, slot;
        require(id && std::sscanf(id, "%x:%x:%x", &domain, &bus, &slot) == 3 && (domain | slot) == 0);
        auto found = std::ranges::find(settings().visible, bus);
        require(found != settings().visible.end());
        out(device) = found - settings().visible.begin();
    });
}

hipError_t hipDeviceComputeCapability(int *major, int *minor, hipDevice_t device) {
    return on_ordinal(device, [&] {
        out(major) = settings().card->major;
        out(minor) = settings().card->minor;
    });
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    return on_ordinal(device, [&] { out(bytes) = total_memory(); });
}
