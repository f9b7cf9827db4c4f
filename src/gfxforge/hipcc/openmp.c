// The calls that clang makes for `omp parallel` and a statically scheduled `omp for`, answered by GCC's runtime.
// Each object that needs them gets a copy, which is weak and hidden: a module imports libgomp's functions alone.
#include <stdarg.h>
#include <stdint.h>

void GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags);
void GOMP_barrier(void);
int omp_get_thread_num(void);
int omp_get_num_threads(void);

#define OURS __attribute__((weak, visibility("hidden")))

// A region's function takes each variable that it shares as a word. Four go in registers, and the rest on the stack.
struct stacked {
    void *words[1020];
};
struct region {
    void (*function)(int32_t *, int32_t *, void *, void *, void *, void *, struct stacked);
    void *words[4];
    struct stacked rest;
};

static __thread unsigned asked_threads;

static void enter(void *data) {
    struct region *region = data;
    int32_t thread = omp_get_thread_num();
    void **words = region->words;
    region->function(&thread, &thread, words[0], words[1], words[2], words[3], region->rest);
}

OURS void __kmpc_fork_call(void *place, int32_t count, void *function, ...) {
    struct region region = {.function = function};
    if (count > 1024)
        __builtin_trap();
    va_list shared;
    va_start(shared, function);
    for (int index = 0; index < count; ++index)
        *(index < 4 ? &region.words[index] : &region.rest.words[index - 4]) = va_arg(shared, void *);
    va_end(shared);
    unsigned threads = asked_threads;
    asked_threads = 0;
    GOMP_parallel(enter, &region, threads, 0);
}

OURS void __kmpc_push_num_threads(void *place, int32_t thread, int32_t threads) { asked_threads = threads; }
OURS int32_t __kmpc_global_thread_num(void *place) { return 0; }
OURS void __kmpc_barrier(void *place, int32_t thread) { GOMP_barrier(); }
OURS void __kmpc_for_static_fini(void *place, int32_t thread) {}

// clang counts every loop from 0 by 1, and `*upper` is its last step. Each thread gets the steps that GCC would give it.
#define STATIC_SCHEDULE(name, Step, Signed)                                                                            \
    OURS void name(void *place, int32_t unused, int32_t schedule, int32_t *has_last, Step *lower, Step *upper,         \
                   Signed *stride, Signed increment, Signed chunk) {                                                   \
        const uint64_t last = *upper, thread = omp_get_thread_num(), threads = omp_get_num_threads();                  \
        const int is_one_share_each = (schedule & 0xff) == 34;                                                         \
        uint64_t first, size = chunk > 0 ? chunk : 1;                                                                  \
        if (is_one_share_each) {                                                                                       \
            const uint64_t share = (last + 1) / threads, longer = (last + 1) % threads;                                \
            first = thread * share + (thread < longer ? thread : longer), size = share + (thread < longer);            \
            *stride = last + 1, *has_last = size && first + size - 1 == last;                                          \
        } else {                                                                                                       \
            size = size > last ? last + 1 : size, first = thread * size;                                               \
            *stride = size * (threads < last / size + 1 ? threads : last / size + 1);                                  \
            *has_last = thread == last / size % threads;                                                               \
        }                                                                                                              \
        const int is_idle = !size || first > last;                                                                     \
        *lower = is_idle ? last + 1 : first, *upper = is_idle ? last : first + size - 1;                               \
    }
STATIC_SCHEDULE(__kmpc_for_static_init_4, int32_t, int32_t)
STATIC_SCHEDULE(__kmpc_for_static_init_4u, uint32_t, int32_t)
STATIC_SCHEDULE(__kmpc_for_static_init_8, int64_t, int64_t)
STATIC_SCHEDULE(__kmpc_for_static_init_8u, uint64_t, int64_t)
