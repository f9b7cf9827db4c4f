#include "agents.h"

#include "memory.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>
#include <unistd.h>

namespace gfxhsa {
namespace {

constexpr hsa_isa_t exact_isa{1}, generic_isa{2};
constexpr uint32_t largest_workgroup = 1024;
constexpr uint64_t card_hertz = 100'000'000; // of s_memrealtime

std::atomic<int> initialisations;
std::atomic<pid_t> first_process;

// A card's registers for flushing the host's writes. Here there is nothing to flush.
uint32_t flush_registers[2];

using Extensions = std::array<uint8_t, 128>;

Extensions extensions() {
    Extensions bits{};
    hsa_flag_set64(bits.data(), HSA_EXTENSION_AMD_LOADER);
    // With limits of 0, as on an MI300X. Without it HIP has no alignment for hipMallocPitch.
    hsa_flag_set64(bits.data(), HSA_EXTENSION_IMAGES);
    return bits;
}

std::string isa_name(hsa_isa_t isa) {
    require(settings().card && (isa.handle == exact_isa.handle || isa.handle == generic_isa.handle),
            HSA_STATUS_ERROR_INVALID_ISA);
    std::string target = settings().target_id();
    if (isa.handle == generic_isa.handle)
        target.replace(0, target.find(':'), settings().card->generic);
    return "amdgcn-amd-amdhsa--" + target;
}

void describe_system(int attribute, void *value) {
    switch (attribute) {
    case HSA_SYSTEM_INFO_VERSION_MAJOR:
    case HSA_SYSTEM_INFO_VERSION_MINOR:
        return answer<uint16_t>(value, 1);
    case HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR:
        return answer<uint16_t>(value, HSA_AMD_INTERFACE_VERSION_MAJOR);
    case HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR:
        return answer<uint16_t>(value, HSA_AMD_INTERFACE_VERSION_MINOR);
    case HSA_SYSTEM_INFO_TIMESTAMP:
        return answer<uint64_t>(value, now());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
        return answer<uint64_t>(value, std::nano::den);
    case HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT:
        return answer<uint64_t>(value, UINT64_MAX);
    case HSA_SYSTEM_INFO_ENDIANNESS:
        return answer<hsa_endianness_t>(value, HSA_ENDIANNESS_LITTLE);
    case HSA_SYSTEM_INFO_MACHINE_MODEL:
        return answer<hsa_machine_model_t>(value, HSA_MACHINE_MODEL_LARGE);
    case HSA_SYSTEM_INFO_EXTENSIONS:
        return answer<Extensions>(value, extensions());
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED:
    case HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED:
        return answer<bool>(value, true);
    case HSA_AMD_SYSTEM_INFO_XNACK_ENABLED:
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
        return answer<bool>(value, settings().machine.xnack);
    case HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED:
    case HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED:
        return answer<bool>(value, false);
    }
    lack_attribute("hsa_system_get_info", attribute);
}

void describe_cpu(int attribute, void *value) {
    switch (attribute) {
    case HSA_AGENT_INFO_NAME:
    case HSA_AGENT_INFO_VENDOR_NAME:
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
        return answer_text(value, "CPU", 64);
    case HSA_AGENT_INFO_DEVICE:
        return answer<hsa_device_type_t>(value, HSA_DEVICE_TYPE_CPU);
    case HSA_AGENT_INFO_PROFILE:
        return answer<hsa_profile_t>(value, HSA_PROFILE_FULL);
    case HSA_AGENT_INFO_FEATURE:
    case HSA_AGENT_INFO_NODE:
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
        return answer<uint32_t>(value, 0);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
        return answer<uint32_t>(value, std::thread::hardware_concurrency());
    case HSA_AMD_AGENT_INFO_UUID:
        return answer_text(value, "CPU-XX", 7);
    case HSA_AMD_AGENT_INFO_NEAREST_CPU:
        return answer<hsa_agent_t>(value, {});
    case HSA_AMD_AGENT_INFO_CLOCK_COUNTERS:
        return answer<hsa_amd_clock_counters_t>(value, {});
    }
    lack_attribute("hsa_agent_get_info", attribute);
}

// The attributes that are one 32-bit number or enumeration.
std::map<int, uint32_t> numbers_of_card(unsigned number) {
    const auto &card = *settings().card;
    int simds_per_compute_unit = card.simds_per_multiprocessor / card.units_per_multiprocessor();
    return {
        {HSA_AGENT_INFO_DEVICE, HSA_DEVICE_TYPE_GPU},
        {HSA_AGENT_INFO_FEATURE, HSA_AGENT_FEATURE_KERNEL_DISPATCH},
        {HSA_AGENT_INFO_MACHINE_MODEL, HSA_MACHINE_MODEL_LARGE},
        {HSA_AGENT_INFO_PROFILE, HSA_PROFILE_BASE},
        {HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR},
        {HSA_AGENT_INFO_WAVEFRONT_SIZE, card.wavefront_size},
        {HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, largest_workgroup},
        {HSA_AGENT_INFO_GRID_MAX_SIZE, UINT32_MAX},
        {HSA_AGENT_INFO_QUEUES_MAX, 128},
        {HSA_AGENT_INFO_QUEUE_MIN_SIZE, smallest_queue},
        {HSA_AGENT_INFO_QUEUE_MAX_SIZE, largest_queue},
        {HSA_AGENT_INFO_QUEUE_TYPE, HSA_QUEUE_TYPE_MULTI},
        {HSA_AGENT_INFO_NODE, 1 + number},
        {HSA_AMD_AGENT_INFO_DRIVER_NODE_ID, 1 + number},
        {HSA_AMD_AGENT_INFO_BDFID, number << 8}, // each has a bus to itself
        {HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, card.compute_units},
        {HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT, card.compute_units},
        {HSA_AMD_AGENT_INFO_NUM_XCC, card.dies},
        {HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU, simds_per_compute_unit},
        {HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU, simds_per_compute_unit * card.waves_per_simd},
        {HSA_AMD_AGENT_INFO_CACHELINE_SIZE, 128},
        {HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY, 2100},
        {HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY, 1300},
        {HSA_AMD_AGENT_INFO_MEMORY_WIDTH, 8192},
        {HSA_AMD_AGENT_INFO_NUM_SDMA_ENG, 2},
        // It has no images.
        {HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS, 0},
        {HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES, 0},
        {HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES, 0},
        {HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS, 0},
        {HSA_EXT_AGENT_INFO_IMAGE_1DA_MAX_ELEMENTS, 0},
        {HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS, 0},
        {HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS, 0},
        // It is no real chip, and has no firmware.
        {HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG, 0},
        {HSA_AMD_AGENT_INFO_CHIP_ID, 0},
        {HSA_AMD_AGENT_INFO_DOMAIN, 0},
        {HSA_AMD_AGENT_INFO_DRIVER_UID, 0},
        {HSA_AMD_AGENT_INFO_ASIC_REVISION, 0},
        {HSA_AMD_AGENT_INFO_UCODE_VERSION, 0},
        {HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION, 0},
    };
}

void describe_gpu(int card, int attribute, void *value) {
    unsigned number = settings().agents[card];
    std::string processor(settings().card->name);
    switch (attribute) {
    case HSA_AGENT_INFO_NAME:
        return answer_text(value, processor, 64);
    case HSA_AGENT_INFO_VENDOR_NAME:
        return answer_text(value, "AMD", 64);
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
        return answer_text(value, "gfxforge emulated " + processor, 64);
    case HSA_AMD_AGENT_INFO_UUID:
        return answer_text(value, "GPU-" + gfxhip::uuid_of(number), 21);
    case HSA_AGENT_INFO_ISA:
        return answer<hsa_isa_t>(value, exact_isa);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
        return answer<uint16_t>(value, 1);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
        return answer<std::array<uint16_t, 3>>(value, {largest_workgroup, largest_workgroup, largest_workgroup});
    case HSA_AGENT_INFO_GRID_MAX_DIM:
        return answer<hsa_dim3_t>(value, {INT32_MAX, UINT16_MAX, UINT16_MAX});
    case HSA_AGENT_INFO_CACHE_SIZE:
        return answer<std::array<uint32_t, 4>>(value, {32 << 10, 4 << 20, 0, 0});
    case HSA_AGENT_INFO_EXTENSIONS:
        return answer<Extensions>(value, extensions());
    case HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS:
    case HSA_EXT_AGENT_INFO_IMAGE_2DA_MAX_ELEMENTS:
        return answer<std::array<uint32_t, 2>>(value, {});
    case HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS:
        return answer<std::array<uint32_t, 3>>(value, {});
    case HSA_AGENT_INFO_FAST_F16_OPERATION:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
        return answer<bool>(value, true);
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
        return answer<bool>(value, false);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
        return answer<hsa_amd_hdp_flush_t>(value, {flush_registers, flush_registers + 1});
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL:
        return answer<uint64_t>(value, free_device_bytes(card));
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY:
        return answer<uint64_t>(value, card_hertz);
    case HSA_AMD_AGENT_INFO_CLOCK_COUNTERS: {
        uint64_t time = now();
        return answer<hsa_amd_clock_counters_t>(value,
                                                {time / (std::nano::den / card_hertz), time, time, std::nano::den});
    }
    case HSA_AMD_AGENT_INFO_NEAREST_CPU:
        return answer<hsa_agent_t>(value, cpu);
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES:
    case HSA_AMD_AGENT_INFO_AQL_EXTENSIONS:
    case HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT: // no queue keeps scratch between launches
        return answer<uint64_t>(value, 0);
    case HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX:
        return answer<uint64_t>(value, device_bytes());
    }
    std::map<int, uint32_t> numbers = numbers_of_card(number);
    if (!numbers.contains(attribute))
        lack_attribute("hsa_agent_get_info", attribute);
    answer<uint32_t>(value, numbers[attribute]);
}

} // namespace

const gfxhip::Settings &settings() {
    static const auto *read = new gfxhip::Settings(gfxhip::read_settings(gfxhip::Layer::hsa));
    return *read;
}

int card_count() { return settings().card ? settings().agents.size() : 0; }

int card_of(hsa_agent_t agent) {
    require(agent.handle - cpu.handle <= uint64_t(card_count()), HSA_STATUS_ERROR_INVALID_AGENT);
    return int(agent.handle - cpu.handle) + host;
}

int ordinal_of(int card) {
    const std::vector<unsigned> &visible = settings().visible;
    auto found = std::ranges::find(visible, settings().agents[card]);
    return found == visible.end() ? card : found - visible.begin();
}

uint64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

bool in_forked_child() { return first_process != getpid(); }

} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_init() {
    return api([] {
        settings();
        pid_t none = 0;
        first_process.compare_exchange_strong(none, getpid());
        ++initialisations;
    });
}

hsa_status_t hsa_shut_down() {
    return api([] {
        require(initialisations > 0, HSA_STATUS_ERROR_NOT_INITIALIZED);
        --initialisations;
    });
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
    return api([&] { describe_system(attribute, value); });
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data) {
    return api([&] {
        require(initialisations > 0, HSA_STATUS_ERROR_NOT_INITIALIZED);
        require(visit);
        for (int card = host; card < card_count(); ++card)
            go_on(visit(agent_of(card), data));
    });
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value) {
    return api(
        [&] { is_gpu(agent) ? describe_gpu(card_of(agent), attribute, value) : describe_cpu(attribute, value); });
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*visit)(hsa_isa_t, void *), void *data) {
    return api([&] {
        require(visit);
        if (!is_gpu(agent))
            return;
        go_on(visit(exact_isa, data));
        if (!settings().card->generic.empty())
            go_on(visit(generic_isa, data));
    });
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void *value) {
    return api([&] {
        std::string name = isa_name(isa);
        if (attribute == HSA_ISA_INFO_NAME_LENGTH)
            answer<uint32_t>(value, name.size() + 1);
        else if (attribute == HSA_ISA_INFO_NAME)
            answer_text(value, name, name.size() + 1);
        else
            lack_attribute("hsa_isa_get_info_alt", attribute);
    });
}
