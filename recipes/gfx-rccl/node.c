// The emulated node, as RCCL asks about it. This takes the place of ROCm SMI, which reads the driver's files, and of
// getenv(), so that the settings reach RCCL alone.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// From rocm_smi.h.
enum { success = 0, invalid_arguments = 1, not_supported = 2, xgmi = 2 };
struct version {
    uint32_t major, minor, patch;
    const char *build;
};

// The emulator itself refuses a value that is wrong.
static unsigned card_count(void) {
    const char *given = getenv("GFXFORGE_EMULATOR_DEVICES");
    int count = given ? atoi(given) : 1;
    return count >= 1 && count <= 8 ? count : 1;
}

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

static char topology_path[32];

// Without it, RCCL would take whatever this machine has at those addresses for the cards.
static void describe_topology(void) {
    int file = memfd_create("topology", MFD_CLOEXEC);
    dprintf(file, "<system version=\"2\">\n<cpu numaid=\"0\">\n");
    for (unsigned card = 0; card < card_count(); ++card)
        dprintf(file,
                "<pci busid=\"0000:%02x:00.0\" class=\"0x120000\" vendor=\"0x1002\" device=\"0x0000\" "
                "subsystem_vendor=\"0x1002\" subsystem_device=\"0x0000\" link_speed=\"32.0 GT/s PCIe\" "
                "link_width=\"16\"/>\n",
                card);
    dprintf(file, "</cpu>\n</system>\n");
    snprintf(topology_path, sizeof topology_path, "/proc/self/fd/%d", file);
}

// They replace the job's own, which are for its real node.
static const struct {
    const char *name, *value;
} settings[] = {
    {"RCCL_USE_ROCM_SMI_LIB", "1"},
    {"HSA_NO_SCRATCH_RECLAIM", "1"}, // or it asks for a card's firmware
    // The ranks meet on loopback, and move data through shared memory: a card's memory cannot be opened by another process.
    {"NCCL_SOCKET_IFNAME", "=lo"},
    {"NCCL_SOCKET_FAMILY", "AF_INET"},
    {"NCCL_NET", "Socket"},
    {"NCCL_NET_PLUGIN", "none"},
    {"NCCL_IB_DISABLE", "1"},
    {"NCCL_P2P_DISABLE", "1"},
    {"NCCL_RAS_ENABLE", "0"}, // it listens on one port for the whole machine
    {"RCCL_MSCCL_ENABLE", "0"},
    {"NCCL_IGNORE_CPU_AFFINITY", "1"},
    // Each channel is a workgroup to emulate, and has buffers in /dev/shm, of which a container has 64 MB.
    {"NCCL_BUFFSIZE", "1048576"},
    {"NCCL_MAX_NCHANNELS", "2"},
    {"NCCL_MAX_P2P_NCHANNELS", "2"},
    {"NCCL_MIN_NCHANNELS", NULL},
    {"NCCL_MIN_P2P_NCHANNELS", NULL},
    // RCCL doubles it on gfx942, and drops part of each send if that is more than all its channels.
    {"NCCL_NCHANNELS_PER_PEER", "1"},
};

// Its name is as long as getenv.
const char *gfxenv(const char *name) {
    static pthread_once_t described = PTHREAD_ONCE_INIT;
    if (strcmp(name, "NCCL_TOPO_FILE") == 0)
        return pthread_once(&described, describe_topology), topology_path;
    for (size_t index = 0; index < sizeof settings / sizeof *settings; ++index)
        if (strcmp(name, settings[index].name) == 0)
            return settings[index].value;
    return getenv(name);
}
