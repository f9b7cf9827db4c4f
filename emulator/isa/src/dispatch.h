// One launch as a kernel sees it: its arguments, its dispatch packet and the registers that its waves start with.
// LLVM's AMDGPUUsage describes all three.
#pragma once

#include "program.h"

#include <llvm/Support/AMDHSAKernelDescriptor.h>

namespace gfxisa {

namespace sanitizer {
class LaunchWatch;
}

class Dispatch {
public:
    Dispatch(const Kernel &kernel, const Launch &launch, const Options &options);

    const Kernel &kernel;
    const Launch &launch;
    const Options &options;
    Program &program;
    u64 workgroup_count;
    u32 workgroup_size, lds_bytes, scratch_bytes; // of a whole workgroup
    u32 lanes;
    u32 vgprs, agprs = 0;
    sanitizer::LaunchWatch *watch = nullptr;

    // The read-only memory that a wave is pointed to: the packet and the queue, then the arguments.
    std::vector<std::byte> segment(const void *hostcall_buffer) const;
    std::array<u32, 3> workgroup_id(u64 number) const;
    // The lanes of that workgroup along each axis.
    std::array<u32, 3> shape(const std::array<u32, 3> &id) const;
    u32 size(const std::array<u32, 3> &id) const;
    u32 waves_for(u32 threads) const { return (threads + lanes - 1) / lanes; }
    // Sets the PC and the registers that are the same in each wave of the workgroup.
    void start(Wave &wave, const std::array<u32, 3> &id, const std::byte *segment) const;
    // Sets the others, in a wave that has its number. `threads` is the workgroup's size.
    void start_lanes(Wave &wave, const std::array<u32, 3> &id, u32 threads) const;
    // Whether the only scalar registers that start_lanes() sets are EXEC and ttmp8.
    bool starts_waves_alike() const { return !info_register; }

private:
    u64 hidden_argument(std::string_view kind, const void *hostcall_buffer) const;
    u32 dimensions() const;
    u32 lane_id(u32 x, u32 y, u32 z) const;
    void count_registers();
    void give_scalars(Wave &wave, const std::array<u32, 3> &id, const std::byte *segment) const;

    llvm::amdhsa::kernel_descriptor_t descriptor;
    std::optional<u32> info_register; // the SGPR that describes the workgroup, if the kernel asks for it
    void (*start_vectors)(Wave &, u32 vgprs, u32 agprs, const u32 *ids);
    u64 serial;                // it differs for each launch of the process
    std::vector<u32> lane_ids; // x, y and z in ten bits each
};

// What a kernel wanted, when it used an address in the missing-service aperture.
const char *missing_service(u64 address);

} // namespace gfxisa
