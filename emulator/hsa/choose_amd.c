// Named in LD_AUDIT, this makes a process load the HIP and HSA runtimes that lie beside it, whichever it asks for.
// LD_LIBRARY_PATH loses to the DT_RPATH of conda's programs, and LD_PRELOAD would put LLVM into every child.
// Built with HSA_ALONE, it leaves the process its own HIP runtime. It then finds the library that goes under the
// process's RCCL too, as LD_PRELOAD cannot hold a path with a space.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    const char *soname;
    char path[PATH_MAX];
} libraries[] = {
    {"libhsa-runtime64.so.1"},
#ifdef HSA_ALONE
    {"libgfx-for-rccl.so"},
#else
    {"libamdhip64.so.7"},
#endif
};

enum { library_count = sizeof libraries / sizeof *libraries };

unsigned la_version(unsigned version) {
    Dl_info self;
    char folder[PATH_MAX];
    if (!dladdr(libraries, &self) || !realpath(self.dli_fname, folder))
        return 0;
    *strrchr(folder, '/') = 0;
    for (int index = 0; index < library_count; ++index)
        if (snprintf(libraries[index].path, PATH_MAX, "%s/%s", folder, libraries[index].soname) >= PATH_MAX)
            return 0;
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage) {
    const char *file = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    for (int index = 0; stage == LA_SER_ORIG && index < library_count; ++index) {
        const char *soname = libraries[index].soname;
        size_t unversioned = strrchr(soname, '.') - soname;
        if (strcmp(file, soname) == 0 || (strlen(file) == unversioned && strncmp(file, soname, unversioned) == 0))
            return libraries[index].path;
    }
    return (char *)name;
}
