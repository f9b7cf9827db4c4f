#include "shared_memory.h"

#include "agents.h"
#include "memory.h"

namespace gfxhsa {
namespace {

// The attribute under which a card's access is kept. Access for one lets the kernels of all in.
uint64_t access_of(hsa_agent_t agent) { return agent.handle << 32 | HSA_AMD_SVM_ATTRIB_ACCESS_QUERY; }

// What was set, oldest first.
struct Setting {
    Range range;
    uint64_t attribute, value;

    bool gives_access() const {
        return uint32_t(attribute) == HSA_AMD_SVM_ATTRIB_ACCESS_QUERY && value != HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS;
    }
};

struct SharedMemory {
    std::mutex mutex;
    std::vector<Setting> settings;

    template <class Predicate> void drop(Predicate unwanted) {
        for (const Setting &setting : settings)
            if (unwanted(setting) && setting.gives_access())
                host_ranges().remove(setting.range);
        std::erase_if(settings, unwanted);
    }

    void set(Setting added) {
        std::lock_guard lock(mutex);
        if (added.gives_access())
            host_ranges().add(added.range);
        drop([&](const Setting &old) { return old.attribute == added.attribute && added.range.holds(old.range); });
        settings.push_back(added);
    }

    // `otherwise` also stands for a range whose parts were set differently.
    uint64_t get(Range range, uint64_t attribute, uint64_t otherwise) {
        std::lock_guard lock(mutex);
        for (auto setting = settings.rbegin(); setting != settings.rend(); ++setting)
            if (setting->attribute == attribute && setting->range.begin < range.end && range.begin < setting->range.end)
                return setting->range.holds(range) ? setting->value : otherwise;
        return otherwise;
    }
};

} // namespace

void forget_shared(Range range) {
    std::lock_guard lock(lasting<SharedMemory>().mutex);
    lasting<SharedMemory>().drop([&](const Setting &setting) { return range.holds(setting.range); });
}

} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_amd_svm_attributes_set(void *base, size_t size, hsa_amd_svm_attribute_pair_t *pairs, size_t count) {
    return api([&] {
        Range range = Range::of(base, size);
        for (auto [attribute, value] : std::span(&out(pairs), count)) {
            if (attribute < HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE)
                lasting<SharedMemory>().set({range, attribute, value});
            else if (is_gpu({value}))
                lasting<SharedMemory>().set({range, access_of({value}), attribute});
        }
    });
}

hsa_status_t hsa_amd_svm_attributes_get(void *base, size_t size, hsa_amd_svm_attribute_pair_t *pairs, size_t count) {
    return api([&] {
        Range range = Range::of(base, size);
        for (auto &[attribute, value] : std::span(&out(pairs), count)) {
            if (attribute != HSA_AMD_SVM_ATTRIB_ACCESS_QUERY)
                value = lasting<SharedMemory>().get(range, attribute, 0);
            else if (is_gpu({value}))
                attribute = lasting<SharedMemory>().get(range, access_of({value}), HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS);
            else
                attribute = HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE;
        }
    });
}

// Nothing moves, so only the place is recorded.
hsa_status_t hsa_amd_svm_prefetch_async(void *base, size_t size, hsa_agent_t agent, uint32_t count,
                                        const hsa_signal_t *dependencies, hsa_signal_t completion) {
    hsa_status_t status = api([&] {
        lasting<SharedMemory>().set({Range::of(base, size), HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION, agent.handle});
    });
    if (status != HSA_STATUS_SUCCESS)
        return status;
    return hsa_amd_memory_async_copy(base, agent, base, agent, 0, count, dependencies, completion);
}
