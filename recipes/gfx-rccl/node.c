// The emulated node, as RCCL asks about it. This takes the place of ROCm SMI, which reads the driver's files, and of
// getenv(), so that the settings reach RCCL alone.
#define _GNU_SOURCE
#include "rccl_settings.h"

#include <stdint.h>

// From rocm_smi.h.
enum { success = 0, invalid_arguments = 1, not_supported = 2, xgmi = 2 };
struct version {
    uint32_t major, minor, patch;
    const char *build;
};

int rsmi_init(uint64_t flags) { return success; }
int rsmi_version_get(struct version *version) { return *version = (struct version){7, 0, 0, "emulated"}, success; }
int rsmi_status_string(int status, const char **text) { return *text = "not on the emulated node", success; }
int rsmi_num_monitor_devices(uint32_t *count) { return *count = card_count(), success; }
int rsmi_dev_firmware_version_get(uint32_t card, int block, uint64_t *version) { return *version = 0, success; }

// A card's bus is its number.
int rsmi_dev_pci_id_get(uint32_t card, uint64_t *id) {
    return *id = card << 8, card < card_count() ? success : invalid_arguments;
}

int rsmi_topo_get_link_type(uint32_t from, uint32_t to, uint64_t *hops, int *type) {
    return *hops = 1, *type = xgmi, success;
}

int rsmi_topo_get_link_weight(uint32_t from, uint32_t to, uint64_t *weight) { return *weight = 15, success; }

// Its name is as long as getenv.
const char *gfxenv(const char *name) {
    const char *value;
    return strcmp(name, "RCCL_USE_ROCM_SMI_LIB") == 0 ? "1" : replace_setting(name, &value) ? value : getenv(name);
}
