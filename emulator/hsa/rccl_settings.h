// The settings under which RCCL runs on the emulated node, in C. Both gfx-rccl's copy and a vendor's are given them.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// The emulator itself refuses a value that is wrong.
static unsigned card_count(void) {
    const char *given = getenv("GFXFORGE_EMULATOR_DEVICES");
    int count = given ? atoi(given) : 1;
    return count >= 1 && count <= 8 ? count : 1;
}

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
    {"HSA_NO_SCRATCH_RECLAIM", "1"}, // or it asks for a card's firmware
    // The ranks meet on loopback, and move data through shared memory: no other process can open a card's.
    {"NCCL_SOCKET_IFNAME", "=lo"},
    {"NCCL_SOCKET_FAMILY", "AF_INET"},
    {"NCCL_NET", "Socket"},
    {"NCCL_NET_PLUGIN", "none"},
    {"NCCL_IB_DISABLE", "1"},
    {"NCCL_P2P_DISABLE", "1"},
    {"NCCL_CUMEM_ENABLE", "0"},
    {"NCCL_CUMEM_HOST_ENABLE", "0"},
    {"NCCL_RAS_ENABLE", "0"}, // it listens on one port for the whole machine
    {"RCCL_MSCCL_ENABLE", "0"},
    {"RCCL_MSCCLPP_ENABLE", "0"},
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

// False for a variable that is left as the job has it.
static bool replace_setting(const char *name, const char **value) {
    static pthread_once_t described = PTHREAD_ONCE_INIT;
    if (strcmp(name, "NCCL_TOPO_FILE") == 0)
        return pthread_once(&described, describe_topology), *value = topology_path, true;
    for (size_t index = 0; index < sizeof settings / sizeof *settings; ++index)
        if (strcmp(name, settings[index].name) == 0)
            return *value = settings[index].value, true;
    return false;
}
