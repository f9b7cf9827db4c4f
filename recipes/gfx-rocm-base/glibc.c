// What Debian's libraries take from a glibc newer than 2.28. A glibc that has
// its own comes first in the search. This library also needs libpthread, libdl
// and librt, which were parts of their own until 2.34.
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Never true, which is always safe.
char __libc_single_threaded;

// glibc's check `size` against the buffer first.
const char *inet_ntop(int family, const void *address, char *text, unsigned size);
int inet_pton(int family, const char *text, void *address);
const char *__inet_ntop_chk(int family, const void *address, char *text, unsigned size) {
    return inet_ntop(family, address, text, size);
}
int __inet_pton_chk(int family, const char *text, void *address) { return inet_pton(family, text, address); }

// On x86-64 the kernel's struct stat is glibc's.
int stat(const char *path, void *status) {
  return syscall(SYS_stat, path, status);
}
int lstat(const char *path, void *status) {
  return syscall(SYS_lstat, path, status);
}
int fstat(int file, void *status) { return syscall(SYS_fstat, file, status); }
pid_t gettid(void) { return syscall(SYS_gettid); }

// The older function takes its deadline by the wall clock.
int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                               const struct timespec *deadline) {
  struct timespec now, wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  long nanoseconds =
      wall.tv_nsec + deadline->tv_nsec - now.tv_nsec + 1000000000;
  wall.tv_sec += deadline->tv_sec - now.tv_sec - 1 + nanoseconds / 1000000000;
  wall.tv_nsec = nanoseconds % 1000000000;
  return pthread_rwlock_timedwrlock(lock, &wall);
}
