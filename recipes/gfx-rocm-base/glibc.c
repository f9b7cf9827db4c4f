// What Debian's libraries take from a glibc newer than 2.28. A glibc that has its own comes first in the search.
// This library also needs libpthread, libdl and librt, which were parts of their own until 2.34.
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

// Never true, which is always safe.
char __libc_single_threaded;

// On x86-64 the kernel's struct stat is glibc's.
int stat(const char *path, void *status) { return syscall(SYS_stat, path, status); }
int lstat(const char *path, void *status) { return syscall(SYS_lstat, path, status); }
int fstat(int file, void *status) { return syscall(SYS_fstat, file, status); }
pid_t gettid(void) { return syscall(SYS_gettid); }
