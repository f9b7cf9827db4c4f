// Named in LD_PRELOAD, this shows a vendor's RCCL the emulated node: its settings, and the driver's topology in sysfs.
// No other library sees them, as one that found a topology would go on to open /dev/kfd.
#define _GNU_SOURCE
#include "rccl_settings.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

// The definition that this library hides.
#define NEXT(function)                                                                                                 \
    ({                                                                                                                 \
        static __typeof__(function) *next;                                                                             \
        next ? next : (next = dlsym(RTLD_NEXT, #function));                                                            \
    })

// It opens files through libstdc++, so it need not be the nearest caller.
static bool called_by_rccl(void) {
    void *frames[16];
    Dl_info caller;
    for (int index = 0, count = backtrace(frames, sizeof frames / sizeof *frames); index < count; ++index)
        if (dladdr(frames[index], &caller) && strncmp(basename(caller.dli_fname), "librccl", 7) == 0)
            return true;
    return false;
}

static bool replace_variable(const char *name, const char **value) {
    // Either library would look for the driver. Without them, RCCL reads the topology itself.
    if (strcmp(name, "RCCL_USE_ROCM_SMI_LIB") == 0 || strcmp(name, "RCCL_USE_AMD_SMI_LIB") == 0)
        return *value = "0", true;
    return replace_setting(name, value);
}

// An allocator may call this as it starts, and dlsym() allocates.
char *getenv(const char *name) {
    const char *value;
    if (replace_variable(name, &value) && called_by_rccl())
        return (char *)value;
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; ++entry)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static const char *redirect(const char *path, char buffer[PATH_MAX]) {
    static const char nodes[] = "/sys/class/kfd/kfd/topology/nodes";
    Dl_info self;
    if (!path || strncmp(path, nodes, strlen(nodes)) != 0 || !called_by_rccl() || !dladdr(nodes, &self))
        return path;
    int folder = basename(self.dli_fname) - self.dli_fname;
    snprintf(buffer, PATH_MAX, "%.*stopology/%u%s", folder, self.dli_fname, card_count(), path + strlen(nodes));
    return buffer;
}

#define REDIRECTED(path) redirect(path, (char[PATH_MAX]){})

void *opendir(const char *path) { return NEXT(opendir)(REDIRECTED(path)); }
FILE *fopen(const char *path, const char *mode) { return NEXT(fopen)(REDIRECTED(path), mode); }
FILE *fopen64(const char *path, const char *mode) { return NEXT(fopen64)(REDIRECTED(path), mode); }

// glibc gives dlsym() the second before 2.33, and the first since. On x86-64 the kernel's struct stat is glibc's.
int stat(const char *path, void *status) {
    return NEXT(stat) ? NEXT(stat)(REDIRECTED(path), status) : syscall(SYS_stat, REDIRECTED(path), status);
}

int __xstat(int version, const char *path, void *status) {
    return NEXT(__xstat) ? NEXT(__xstat)(version, REDIRECTED(path), status) : stat(path, status);
}
