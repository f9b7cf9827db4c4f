// Preloaded into a test process, this records the kernels that HIP is told of and asked to launch.
// Lines appended to $GFXFORGE_LAUNCHES:  "kernel HANDLE ADDRESS NAME"  and  "launch HANDLE STATUS".
// ADDRESS is in the library that the kernel belongs to: the one that holds it, or that took it from a module.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

typedef struct {
    unsigned x, y, z;
} dim3;

static int record = -1;

__attribute__((constructor)) static void open_record(void) {
    const char *path = getenv("GFXFORGE_LAUNCHES");
    if (path)
        record = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

// One system call for each line, so that threads do not interleave.
static void write_line(const char *head, const char *tail) {
    struct iovec parts[] = {{(void *)head, strlen(head)}, {(void *)tail, strlen(tail)}, {"\n", 1}};
    if (record >= 0 && writev(record, parts, 3) < 0) {
        perror("gfxforge: cannot record a kernel launch");
        abort();
    }
}

static int find_runtime(struct dl_phdr_info *library, size_t size, void *path) {
    const char *name = strrchr(library->dlpi_name, '/');
    if (!name || !strstr(name, "/libamdhip64"))
        return 0;
    *(const char **)path = library->dlpi_name;
    return 1;
}

// Python loads libraries with RTLD_LOCAL, which puts the runtime beyond the reach of RTLD_NEXT.
static void *in_runtime(const char *symbol) {
    const char *path = NULL;
    void *runtime = dl_iterate_phdr(find_runtime, &path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = dlsym(runtime ? runtime : RTLD_NEXT, symbol);
    if (!function) {
        fprintf(stderr, "gfxforge: no HIP runtime in this process defines %s\n", symbol);
        abort();
    }
    return function;
}

// The runtime's own definition of the function that this is used in.
#define REAL(function)                                                                                                 \
    ({                                                                                                                 \
        static __typeof__(function) *real;                                                                             \
        real ? real : (real = in_runtime(#function));                                                                  \
    })

static void note_kernel(const void *handle, const void *address, const char *name) {
    char head[64];
    snprintf(head, sizeof head, "kernel %p %p ", handle, address);
    write_line(head, name);
}

static int note_launch(const void *handle, int status) {
    char head[64];
    snprintf(head, sizeof head, "launch %p %d", handle, status);
    write_line(head, "");
    return status;
}

void __hipRegisterFunction(void *modules, const void *handle, char *function, const char *name, unsigned threads,
                           void *thread, void *block, void *block_size, void *grid_size, int *wavefront) {
    note_kernel(handle, name, name);
    REAL(__hipRegisterFunction)(modules, handle, function, name, threads, thread, block, block_size, grid_size,
                                wavefront);
}

int hipModuleGetFunction(void **handle, void *module, const char *name) {
    int status = REAL(hipModuleGetFunction)(handle, module, name);
    if (!status)
        note_kernel(*handle, __builtin_return_address(0), name);
    return status;
}

int hipLaunchKernel(const void *handle, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream) {
    return note_launch(handle, REAL(hipLaunchKernel)(handle, grid, block, arguments, shared, stream));
}

int hipModuleLaunchKernel(void *handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                          unsigned z, unsigned shared, void *stream, void **arguments, void **extra) {
    return note_launch(
        handle, REAL(hipModuleLaunchKernel)(handle, grid_x, grid_y, grid_z, x, y, z, shared, stream, arguments, extra));
}

int hipExtModuleLaunchKernel(void *handle, unsigned lanes_x, unsigned lanes_y, unsigned lanes_z, unsigned x, unsigned y,
                             unsigned z, size_t shared, void *stream, void **arguments, void **extra, void *start,
                             void *stop, unsigned flags) {
    return note_launch(handle, REAL(hipExtModuleLaunchKernel)(handle, lanes_x, lanes_y, lanes_z, x, y, z, shared,
                                                              stream, arguments, extra, start, stop, flags));
}

int hipDrvLaunchKernelEx(const void *configuration, void *handle, void **arguments, void **extra) {
    return note_launch(handle, REAL(hipDrvLaunchKernelEx)(configuration, handle, arguments, extra));
}
