#include "dispatch.h"

#include "fault.h"

namespace gfxisa {
namespace {

using namespace llvm::amdhsa;

// hsa_kernel_dispatch_packet_t, then the fields of amd_queue_t that compilers read.
struct Preamble {
    u16 header, dimensions, workgroup[3], reserved;
    u32 grid[3], scratch_bytes, lds_bytes;
    u64 kernel_object, arguments, unused[2];

    u8 queue[64];
    u32 lds_base, scratch_base;
    u8 rest_of_queue[120];
};
static_assert(sizeof(Preamble) == 256 && offsetof(Preamble, queue) == 64);

constexpr u32 largest_workgroup = 1024, largest_scratch = 1 << 18, largest_arguments = 1 << 20;

constexpr struct {
    std::string_view argument;
    const char *purpose;
} missing_services[] = {
    {"hidden_heap_v1", "malloc() and new on the device"},
    {"hidden_multigrid_sync_arg", "cooperative launches"},
    {"hidden_printf_buffer", "buffered printf()"},
    {"hidden_default_queue", "launches from the device"},
    {"hidden_completion_action", "launches from the device"},
};
constexpr int service_shift = 28;

u64 scratch_needed(const Kernel &kernel, const Options &options) {
    return u64(kernel.scratch_bytes) + (kernel.dynamic_stack ? options.stack_bytes : 0);
}

template <int lanes> void fill_vectors(Wave &wave, u32 vgprs, u32 agprs, const u32 *ids) {
    EACH_LANE(lane, lanes) wave.v[lane] = ids[lane];
    for (u32 index = 1; index < vgprs; ++index)
        splat<lanes>(wave.vector(index), poison);
    for (u32 index = 0; index < agprs; ++index)
        splat<lanes>(wave.vector(vgpr::accumulators + index), poison);
}

u64 extent(const Launch &launch, int axis) {
    u64 whole = u64(launch.grid[axis]) * launch.workgroup[axis];
    return whole && launch.remainder[axis] ? whole - launch.workgroup[axis] + launch.remainder[axis] : whole;
}

} // namespace

void Launch::set_grid_in_lanes(std::array<u32, 3> extents) {
    for (int axis = 0; axis < 3; ++axis) {
        u32 width = std::max(workgroup[axis], 1u); // check_launch() refuses an empty workgroup
        remainder[axis] = extents[axis] % width;
        grid[axis] = extents[axis] / width + (remainder[axis] != 0);
    }
}

void check_launch(const Kernel &kernel, const Launch &launch) {
    auto refuse = [&](const std::string &why) {
        fail(FaultKind::BadLaunch, "cannot launch kernel %s: %s", demangled(kernel.name).c_str(), why.c_str());
    };
    auto [x, y, z] = launch.workgroup;
    for (int axis = 0; axis < 3; ++axis) {
        if (u64 along = extent(launch, axis); along == 0 || along > UINT32_MAX)
            refuse(text("the grid has %lu lanes along %c, and must have from 1 to 2^32 - 1", along, "xyz"[axis]));
        if (launch.remainder[axis] >= launch.workgroup[axis])
            refuse(text("its partial workgroup is no smaller than a whole one along %c", "xyz"[axis]));
    }
    u32 limit = std::min(kernel.max_workgroup_size, largest_workgroup);
    if (f64(x) * y * z > limit)
        refuse(text("its workgroup of %u x %u x %u lanes is over the kernel's limit of %u", x, y, z, limit));
    if (f64(launch.grid[0]) * launch.grid[1] * launch.grid[2] >= 0x1p63)
        refuse("the grid has 2^63 workgroups or more");
    const Processor &processor = *kernel.code_object->program().processor;
    if (processor.has(Capability::IdsInTrapRegisters) && std::max(launch.grid[1], launch.grid[2]) > 1 << 16)
        refuse("the grid has more workgroups along y or z than this card's limit of 65536");
    if (u64(kernel.lds_bytes) + launch.dynamic_lds_bytes > processor.lds_bytes)
        refuse(text("%u bytes of static and %u of dynamic LDS (shared memory) are over the limit of %u",
                    kernel.lds_bytes, launch.dynamic_lds_bytes, processor.lds_bytes));
    if (kernel.scratch_bytes > largest_scratch || kernel.argument_bytes > largest_arguments)
        refuse(text("it needs over %u bytes of scratch per lane, or over %u of arguments", largest_scratch,
                    largest_arguments));
    for (const Argument &argument : kernel.arguments)
        if (argument.offset + argument.size > launch.arguments.size())
            refuse(text("it takes more than the %zu bytes of arguments given", launch.arguments.size()));
}

const char *missing_service(u64 address) {
    u32 service = u32(address) >> service_shift;
    bool known = address >> 32 == missing_service_aperture && service < std::size(missing_services);
    return known ? missing_services[service].purpose : nullptr;
}

Dispatch::Dispatch(const Kernel &kernel, const Launch &launch, const Options &options)
    : kernel(kernel), launch(launch), options(options), program(kernel.code_object->program()),
      workgroup_count(u64(launch.grid[0]) * launch.grid[1] * launch.grid[2]),
      workgroup_size(launch.workgroup[0] * launch.workgroup[1] * launch.workgroup[2]),
      lds_bytes(kernel.lds_bytes + launch.dynamic_lds_bytes),
      scratch_bytes(std::min<u64>((scratch_needed(kernel, options) + 3) & ~u64(3), largest_scratch)),
      lanes(kernel.wavefront_size) {
    std::memcpy(&descriptor, reinterpret_cast<const void *>(kernel.descriptor), sizeof descriptor);
    static std::atomic<u64> launches;
    serial = launches++;
    count_registers();
    start_vectors = (lanes == 32 ? cloned<fill_vectors<32>> : cloned<fill_vectors<64>>).best();
    if (u32 inputs = descriptor.compute_pgm_rsrc2; inputs & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_INFO &&
                                                   !program.processor->has(Capability::IdsInTrapRegisters))
        info_register = AMDHSA_BITS_GET(inputs, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT) +
                        std::popcount(inputs & (COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X |
                                                COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Y |
                                                COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z));
    lane_ids.reserve(workgroup_size + lanes);
    for (u32 z = 0; z < launch.workgroup[2]; ++z)
        for (u32 y = 0; y < launch.workgroup[1]; ++y)
            for (u32 x = 0; x < launch.workgroup[0]; ++x)
                lane_ids.push_back(lane_id(x, y, z));
    lane_ids.resize(workgroup_size + lanes, poison);
}

void Dispatch::count_registers() {
    const Processor &processor = *program.processor;
    u32 granule = processor.has(Capability::RegisterBanks)                                 ? 16
                  : processor.has(Capability::SharedAccumulators) || lanes == fewest_lanes ? 8
                                                                                           : 4;
    vgprs =
        (AMDHSA_BITS_GET(descriptor.compute_pgm_rsrc1, COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT) + 1) * granule;
    if (processor.has(Capability::SeparateAccumulators)) {
        agprs = vgprs;
    } else if (processor.has(Capability::SharedAccumulators)) {
        u32 split = (AMDHSA_BITS_GET(descriptor.compute_pgm_rsrc3, COMPUTE_PGM_RSRC3_GFX90A_ACCUM_OFFSET) + 1) * 4;
        agprs = std::min<u32>(vgprs - std::min(vgprs, split), vgpr::bank);
        vgprs = split;
    }
}

// A kernel is given only the dimensions that it asks for.
u32 Dispatch::lane_id(u32 x, u32 y, u32 z) const {
    u32 wanted = AMDHSA_BITS_GET(descriptor.compute_pgm_rsrc2, COMPUTE_PGM_RSRC2_ENABLE_VGPR_WORKITEM_ID);
    return x | (wanted > 0 ? y << 10 : 0) | (wanted > 1 ? z << 20 : 0);
}

u32 Dispatch::dimensions() const {
    auto spans = [&](int axis) { return launch.grid[axis] > 1 || launch.workgroup[axis] > 1; };
    return spans(2) ? 3 : spans(1) ? 2 : 1;
}

u64 Dispatch::hidden_argument(std::string_view kind, const void *hostcall_buffer) const {
    int axis = std::clamp(kind.back() - 'x', 0, 2);
    if (kind.starts_with("hidden_block_count_"))
        return launch.grid[axis] - (launch.remainder[axis] != 0);
    if (kind.starts_with("hidden_group_size_"))
        return launch.workgroup[axis];
    if (kind.starts_with("hidden_remainder_"))
        return launch.remainder[axis];
    if (kind.starts_with("hidden_global_offset_") || kind == "hidden_none")
        return 0;
    if (kind == "hidden_grid_dims")
        return dimensions();
    if (kind == "hidden_dynamic_lds_size")
        return launch.dynamic_lds_bytes;
    if (kind == "hidden_hostcall_buffer")
        return reinterpret_cast<u64>(hostcall_buffer);
    if (kind == "hidden_shared_base" || kind == "hidden_private_base")
        return kind == "hidden_shared_base" ? lds_aperture : scratch_aperture;
    for (u64 service = 0; service < std::size(missing_services); ++service)
        if (kind == missing_services[service].argument)
            return u64(missing_service_aperture) << 32 | service << service_shift;
    fail(FaultKind::Unsupported, "kernel %s needs the argument %s, which the emulator lacks",
         demangled(kernel.name).c_str(), std::string(kind).c_str());
}

std::vector<std::byte> Dispatch::segment(const void *hostcall_buffer) const {
    // Scalar loads of the last arguments may be wider than they are.
    std::vector<std::byte> bytes(sizeof(Preamble) + kernel.argument_bytes + 64);
    std::byte *arguments = bytes.data() + sizeof(Preamble);
    Preamble preamble{};
    preamble.dimensions = dimensions();
    for (int axis = 0; axis < 3; ++axis) {
        preamble.workgroup[axis] = launch.workgroup[axis];
        preamble.grid[axis] = extent(launch, axis);
    }
    preamble.scratch_bytes = scratch_bytes;
    preamble.lds_bytes = lds_bytes;
    preamble.kernel_object = kernel.descriptor;
    preamble.arguments = reinterpret_cast<u64>(arguments);
    preamble.lds_base = lds_aperture;
    preamble.scratch_base = scratch_aperture;
    std::memcpy(bytes.data(), &preamble, sizeof preamble);
    std::copy_n(launch.arguments.begin(), std::min<size_t>(launch.arguments.size(), kernel.argument_bytes), arguments);
    for (const Argument &argument : kernel.hidden_arguments) {
        u64 value = argument.kind == "hidden_queue_ptr"
                        ? reinterpret_cast<u64>(bytes.data()) + offsetof(Preamble, queue)
                        : hidden_argument(argument.kind, hostcall_buffer);
        std::memcpy(arguments + argument.offset, &value, std::min<size_t>(argument.size, sizeof value));
    }
    return bytes;
}

std::array<u32, 3> Dispatch::workgroup_id(u64 number) const {
    if (number < launch.grid[0])
        return {u32(number), 0, 0};
    u64 row = number / launch.grid[0];
    return {u32(number % launch.grid[0]), u32(row % launch.grid[1]), u32(row / launch.grid[1])};
}

std::array<u32, 3> Dispatch::shape(const std::array<u32, 3> &id) const {
    std::array<u32, 3> widths = launch.workgroup;
    for (int axis = 0; axis < 3; ++axis)
        if (launch.remainder[axis] && id[axis] + 1 == launch.grid[axis])
            widths[axis] = launch.remainder[axis];
    return widths;
}

u32 Dispatch::size(const std::array<u32, 3> &id) const {
    auto [x, y, z] = shape(id);
    return x * y * z;
}

void Dispatch::start(Wave &wave, const std::array<u32, 3> &id, const std::byte *segment) const {
    u32 resources = descriptor.compute_pgm_rsrc1;
    wave.processor = program.processor;
    wave.context = {u8(lanes)};
    wave.barrier = Wave::Barrier::Away;
    wave.sramecc = options.sramecc && program.processor->has(Capability::TargetFeatures);
    wave.mode = resources >> COMPUTE_PGM_RSRC1_FLOAT_ROUND_MODE_32_SHIFT & 0xff;
    if (!program.processor->has(Capability::IeeeModeBits))
        wave.mode |= mode::dx10_clamp;
    else
        wave.mode |= (resources & COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_DX10_CLAMP ? mode::dx10_clamp : 0) |
                     (resources & COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_IEEE_MODE ? mode::ieee : 0);
    wave.pc = kernel.descriptor + descriptor.kernel_code_entry_byte_offset;
    give_scalars(wave, id, segment);
}

void Dispatch::start_lanes(Wave &wave, const std::array<u32, 3> &id, u32 threads) const {
    const Processor &processor = *program.processor;
    u32 active = std::min<u32>(lanes, threads - wave.number * lanes), *ids = wave.vector(0);
    wave.set_pair(sgpr::exec, all_of(active));
    if (processor.has(Capability::IdsInTrapRegisters))
        wave.s[sgpr::ttmp + 8] = wave.number << 25;
    if (info_register)
        wave.s[*info_register] = u32(wave.number == 0) << 31 |
                                 (processor.has(Capability::EitherWidth) ? wave.number << 20 : 0) | waves_for(threads);
    start_vectors(wave, vgprs, agprs, &lane_ids[wave.number * lanes]);
    if (threads != workgroup_size) { // a partial workgroup fills its waves without gaps
        auto [width, height, depth] = shape(id);
        splat(ids, poison);
        for (u32 lane = 0, thread = wave.number * lanes; lane < active; ++lane, ++thread)
            ids[lane] = lane_id(thread % width, thread / width % height, thread / width / height);
    }
    if (processor.has(Capability::PackedThreadIds))
        return;
    for (int axis = AMDHSA_BITS_GET(descriptor.compute_pgm_rsrc2, COMPUTE_PGM_RSRC2_ENABLE_VGPR_WORKITEM_ID); axis >= 0;
         --axis)
        for (u32 lane = 0; lane < active; ++lane)
            wave.vector(axis)[lane] = ids[lane] >> 10 * axis & 0x3ff;
}

void Dispatch::give_scalars(Wave &wave, const std::array<u32, 3> &id, const std::byte *segment) const {
    const Processor &processor = *program.processor;
    u32 inputs = descriptor.compute_pgm_rsrc2;
    std::fill_n(wave.s, sgpr::scc, poison);
    wave.s[sgpr::scc] = 0;
    u32 *next = wave.s;
    auto give = [&](u32 wanted, u64 value, int dwords = 2) {
        for (int dword = 0; wanted && dword < dwords; ++dword)
            *next++ = value >> 32 * dword;
    };
    u32 properties = descriptor.kernel_code_properties;
    u64 packet = reinterpret_cast<u64>(segment);
    // The scratch resource has base 0, is swizzled and adds the lane's number.
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, u64(1) << 63);
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, u64(1) << 55 | UINT32_MAX);
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR, packet);
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, packet + offsetof(Preamble, queue));
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR, packet + sizeof(Preamble));
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID, serial);
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT, 0);
    give(properties & KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE, scratch_bytes, 1);
    // Preloaded arguments come next. Where some firmware does not load them, the kernel's entry does it itself.
    if (processor.has(Capability::IdsInTrapRegisters)) {
        u32 count = AMDHSA_BITS_GET(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_LENGTH);
        u32 first = AMDHSA_BITS_GET(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_OFFSET);
        for (u32 dword = first; dword < first + count && dword * 4 < kernel.argument_bytes && next < wave.s + 32;
             ++dword)
            std::memcpy(next++, segment + sizeof(Preamble) + dword * 4, 4);
        // ttmp6 places a workgroup in its cluster, and no launch has clusters.
        std::ranges::copy(std::array{0u, id[1] | id[2] << 16, 0u, id[0]}, wave.s + sgpr::ttmp + 6);
        return;
    }
    next = wave.s + AMDHSA_BITS_GET(inputs, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT);
    give(inputs & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X, id[0], 1);
    give(inputs & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Y, id[1], 1);
    give(inputs & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z, id[2], 1);
    next += info_register.has_value();
    // Each wave has scratch of its own here.
    give(inputs & COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT && processor.has(Capability::ScratchOffset), 0, 1);
}

} // namespace gfxisa
