// Preloaded into a test process, this records the kernels that HIP is told of
// and asked to launch. Lines appended to $GFXFORGE_LAUNCHES:  "kernel HANDLE
// NAME LIBRARY"  and  "launch HANDLE STATUS". LIBRARY is the file that the
// kernel belongs to: the one that holds it, or that took it from a module. A
// kernel in a graph is launched each time that the graph is, and not when it is
// captured.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
  unsigned x, y, z;
} dim3;

static int record = -1;
// It is part of each handle, as several programs may share the record. A fork
// keeps it, as it keeps the kernels.
static int program;

__attribute__((constructor)) static void open_record(void) {
  const char *path = getenv("GFXFORGE_LAUNCHES");
  program = getpid();
  if (path)
    record = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

// One system call for each line, so that threads do not interleave.
static void write_line(const char *event, const void *handle, const char *word,
                       const char *rest) {
  char head[64];
  size_t length =
      snprintf(head, sizeof head, "%s %d:%p ", event, program, handle);
  struct iovec parts[] = {{head, length},
                          {(void *)word, strlen(word)},
                          {" ", *rest != 0},
                          {(void *)rest, strlen(rest)},
                          {"\n", 1}};
  if (record >= 0 && writev(record, parts, 5) < 0) {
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

// Python loads libraries with RTLD_LOCAL, which puts the runtime beyond the
// reach of RTLD_NEXT.
static void *in_runtime(const char *symbol) {
  const char *path = NULL;
  void *runtime = dl_iterate_phdr(find_runtime, &path)
                      ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD)
                      : NULL;
  void *function = dlsym(runtime ? runtime : RTLD_NEXT, symbol);
  if (!function) {
    fprintf(stderr, "gfxforge: no HIP runtime in this process defines %s\n",
            symbol);
    abort();
  }
  return function;
}

// The runtime's own definition of the function that this is used in.
#define REAL(function)                                                         \
  ({                                                                           \
    static __typeof__(function) *real;                                         \
    real ? real : (real = in_runtime(#function));                              \
  })

typedef struct {
  const void *address;
  const char *path;
} Owner;

// dladdr would also search the library's symbols, for each of a vendor's tens
// of thousands of kernels.
static int find_owner(struct dl_phdr_info *library, size_t size, void *wanted) {
  Owner *owner = wanted;
  for (const ElfW(Phdr) *part = library->dlpi_phdr;
       part < library->dlpi_phdr + library->dlpi_phnum; ++part)
    if (part->p_type == PT_LOAD &&
        (size_t)owner->address - library->dlpi_addr - part->p_vaddr <
            part->p_memsz) {
      owner->path = library->dlpi_name;
      return 1;
    }
  return 0;
}

static void note_kernel(const void *handle, const void *address,
                        const char *name) {
  Owner owner = {address, ""};
  dl_iterate_phdr(find_owner, &owner);
  char *real = realpath(owner.path, NULL);
  write_line("kernel", handle, name, real ? real : owner.path);
  free(real);
}

int hipStreamIsCapturing(void *stream, int *capturing);

static int note_launch(const void *handle, void *stream, int status) {
  int capturing = 0;
  if (!status && stream && !REAL(hipStreamIsCapturing)(stream, &capturing) &&
      capturing)
    return status;
  char number[16];
  snprintf(number, sizeof number, "%d", status);
  write_line("launch", handle, number, "");
  return status;
}

void __hipRegisterFunction(void *modules, const void *handle, char *function,
                           const char *name, unsigned threads, void *thread,
                           void *block, void *block_size, void *grid_size,
                           int *wavefront) {
  note_kernel(handle, name, name);
  REAL(__hipRegisterFunction)(modules, handle, function, name, threads, thread,
                              block, block_size, grid_size, wavefront);
}

int hipModuleGetFunction(void **handle, void *module, const char *name) {
  int status = REAL(hipModuleGetFunction)(handle, module, name);
  if (!status)
    note_kernel(*handle, __builtin_return_address(0), name);
  return status;
}

int hipLaunchKernel(const void *handle, dim3 grid, dim3 block, void **arguments,
                    size_t shared, void *stream) {
  return note_launch(
      handle, stream,
      REAL(hipLaunchKernel)(handle, grid, block, arguments, shared, stream));
}

int hipModuleLaunchKernel(void *handle, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned x, unsigned y, unsigned z,
                          unsigned shared, void *stream, void **arguments,
                          void **extra) {
  return note_launch(handle, stream,
                     REAL(hipModuleLaunchKernel)(handle, grid_x, grid_y, grid_z,
                                                 x, y, z, shared, stream,
                                                 arguments, extra));
}

int hipExtModuleLaunchKernel(void *handle, unsigned lanes_x, unsigned lanes_y,
                             unsigned lanes_z, unsigned x, unsigned y,
                             unsigned z, size_t shared, void *stream,
                             void **arguments, void **extra, void *start,
                             void *stop, unsigned flags) {
  return note_launch(handle, stream,
                     REAL(hipExtModuleLaunchKernel)(
                         handle, lanes_x, lanes_y, lanes_z, x, y, z, shared,
                         stream, arguments, extra, start, stop, flags));
}

// MIGraphX calls it by its C++ name.
__typeof__(hipExtModuleLaunchKernel)
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
    __attribute__((alias("hipExtModuleLaunchKernel")));

typedef struct {
  unsigned grid[3], block[3], shared;
  void *stream;
} Configuration;

int hipDrvLaunchKernelEx(const Configuration *configuration, void *handle,
                         void **arguments, void **extra) {
  int status =
      REAL(hipDrvLaunchKernelEx)(configuration, handle, arguments, extra);
  return note_launch(handle, status ? NULL : configuration->stream, status);
}

enum { kernel_node = 0, graph_node = 4 };

typedef struct {
  dim3 block;
  void **extra, *handle;
  dim3 grid;
  void **arguments;
  unsigned shared;
} KernelNode;

int hipGraphGetNodes(void *graph, void **nodes, size_t *count);
int hipGraphNodeGetType(void *node, int *type);
int hipGraphKernelNodeGetParams(void *node, KernelNode *parameters);
int hipGraphChildGraphNodeGetGraph(void *node, void **graph);

// The kernels of the executable graphs. A graph may be destroyed once it is
// instantiated, so they are read then.
static struct Member {
  void *executable, *handle;
  struct Member *next;
} *members;
static pthread_mutex_t members_lock = PTHREAD_MUTEX_INITIALIZER;

static void add_members(void *executable, void *graph) {
  size_t count = 0;
  void **nodes = REAL(hipGraphGetNodes)(graph, NULL, &count) || !count
                     ? NULL
                     : calloc(count, sizeof *nodes);
  if (!nodes || REAL(hipGraphGetNodes)(graph, nodes, &count))
    count = 0;
  for (size_t i = 0; i < count; ++i) {
    int type = -1;
    void *child;
    KernelNode kernel;
    struct Member *member;
    REAL(hipGraphNodeGetType)(nodes[i], &type);
    if (type == graph_node &&
        !REAL(hipGraphChildGraphNodeGetGraph)(nodes[i], &child))
      add_members(executable, child);
    if (type == kernel_node &&
        !REAL(hipGraphKernelNodeGetParams)(nodes[i], &kernel) &&
        (member = malloc(sizeof *member))) {
      *member = (struct Member){executable, kernel.handle, members};
      members = member;
    }
  }
  free(nodes);
}

// If the call succeeded, `*executable` now runs the kernels of `graph`, or
// none.
static int set_members(void *const *executable, void *graph, int status) {
  if (status)
    return status;
  pthread_mutex_lock(&members_lock);
  for (struct Member **link = &members, *member; (member = *link);)
    if (member->executable == *executable) {
      *link = member->next;
      free(member);
    } else {
      link = &member->next;
    }
  if (graph)
    add_members(*executable, graph);
  pthread_mutex_unlock(&members_lock);
  return status;
}

int hipGraphInstantiate(void **executable, void *graph, void *culprit,
                        char *log, size_t size) {
  return set_members(
      executable, graph,
      REAL(hipGraphInstantiate)(executable, graph, culprit, log, size));
}

int hipGraphInstantiateWithFlags(void **executable, void *graph,
                                 unsigned long long flags) {
  return set_members(
      executable, graph,
      REAL(hipGraphInstantiateWithFlags)(executable, graph, flags));
}

int hipGraphExecUpdate(void *executable, void *graph, void *culprit,
                       void *result) {
  return set_members(
      &executable, graph,
      REAL(hipGraphExecUpdate)(executable, graph, culprit, result));
}

int hipGraphExecDestroy(void *executable) {
  return set_members(&executable, NULL, REAL(hipGraphExecDestroy)(executable));
}

int hipGraphLaunch(void *executable, void *stream) {
  int status = REAL(hipGraphLaunch)(executable, stream);
  pthread_mutex_lock(&members_lock);
  for (struct Member *member = members; member; member = member->next)
    if (member->executable == executable)
      note_launch(member->handle, NULL, status);
  pthread_mutex_unlock(&members_lock);
  return status;
}
