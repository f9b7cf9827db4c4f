// Usage: branches KERNEL apart|healthy. Apart, lanes meet from different branches. Healthy, one side returns instead.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstring>

#define KERNEL(name, condition, call)                                                                                  \
    __global__ void name(int *out, bool apart, bool side) {                                                            \
        const int id = threadIdx.x;                                                                                    \
        if (bool(condition) == side)                                                                                   \
            out[id] = (call);                                                                                          \
        else if (apart)                                                                                                \
            out[id + 128] = 3 * (call);                                                                                \
    }
KERNEL(shuffle, id & 1, __shfl_xor_sync(~0u, id, apart ? 1 : 2))
KERNEL(vote, id > 40, __ballot_sync(~0u, id & 2))
KERNEL(syncwarp, id == 0, (__syncwarp(), 1))
KERNEL(tile, id & 2, cooperative_groups::tiled_partition<4>(cooperative_groups::this_thread_block()).any(id))
KERNEL(barrier_by_lanes, id & 1, (__syncthreads(), 1))
KERNEL(barrier_by_warps, id & 32, (__syncthreads(), 1))

// Each side names the whole warp and reads only itself, which gives the same in lockstep.
__global__ void own_halves(int *out) {
    const int id = threadIdx.x;
    if (id & 16)
        out[id] = __shfl_xor_sync(~0u, id, 1, 16);
    else
        out[id + 128] = 3 * __shfl_xor_sync(~0u, id, 1, 16);
}

__global__ void count_under_lock(int *lock, volatile int *count, bool spins) {
    if (spins) {
        while (atomicCAS(lock, 0, 1)) {
        }
        *count = *count + 1, __threadfence(), atomicExch(lock, 0);
        return;
    }
    for (bool done = false; !done; __syncwarp(__activemask()))
        if (atomicCAS(lock, 0, 1) == 0)
            *count = *count + 1, __threadfence(), atomicExch(lock, 0), done = true;
}

int main(int, char **arguments) {
    const struct {
        const char *name;
        void (*kernel)(int *, bool, bool);
    } kernels[] = {{"shuffle", shuffle},
                   {"vote", vote},
                   {"syncwarp", syncwarp},
                   {"tile", tile},
                   {"barrier_by_lanes", barrier_by_lanes},
                   {"barrier_by_warps", barrier_by_warps}};
    int *out;
    if (cudaMalloc(&out, 1024))
        return 2;
    if (!strcmp(arguments[1], "lock")) {
        int count;
        cudaMemset(out, 0, 8);
        count_under_lock<<<2, 80>>>(out, out + 1, !strcmp(arguments[2], "apart"));
        return cudaMemcpy(&count, out + 1, 4, cudaMemcpyDeviceToHost) || printf("%d\n", count) < 0;
    }
    own_halves<<<1, 80>>>(out);
    // The side that returns changes, so one launch must not be taken for the other.
    for (auto [name, kernel] : kernels)
        for (bool side : {false, true})
            if (!strcmp(name, arguments[1]))
                kernel<<<1, 80>>>(out, !strcmp(arguments[2], "apart"), side);
    return cudaDeviceSynchronize() != cudaSuccess;
}
