// Kernels with a fault each. The argument names the one to run.
#include "harness.h"

#include <cassert>
#include <cstring>
#include <xmmintrin.h>

#define KERNEL extern "C" __global__ void

// Lane 5 of a later wave of workgroup 2.
__device__ bool is_culprit() { return blockIdx.x == 2 && threadIdx.x == 69; }

__device__ u32 sink;
__constant__ const u32 fixed[4] = {1, 2, 3, 4};

KERNEL write_at(u32 *data, int index) { data[is_culprit() ? index : 0] = 1; }
KERNEL read_at(u32 *data, int index) { sink = data[is_culprit() ? index : 0]; }
KERNEL scalar_read_at(u32 *__restrict__ data, int index) { sink = data[blockIdx.x == 2 ? index : 0]; }
KERNEL use_pointer(u32 *data, int) {
    if (is_culprit())
        *data = 1;
}
KERNEL atomic_at_byte(u32 *data, int offset) { atomicAdd((u32 *)((char *)data + (is_culprit() ? offset : 0)), 1); }
KERNEL write_constant(u32 *data, int index) { *(is_culprit() ? const_cast<volatile u32 *>(fixed + index) : data) = 1; }
KERNEL write_lds_at(u32 *, int index) {
    __shared__ volatile u32 tile[100];
    tile[is_culprit() ? index : 0] = 1;
}
KERNEL read_lds_at(u32 *data, int index) {
    __shared__ volatile u32 tile[100];
    tile[0] = 0;
    if (is_culprit())
        *data = tile[index];
}
KERNEL write_scratch_at(u32 *, int index) {
    volatile u32 local[100];
    local[is_culprit() ? index : 0] = 1;
}
KERNEL read_scratch_at(u32 *data, int index) {
    volatile u32 local[100];
    u32 value = local[index];
    local[index] = 1;
    if (is_culprit())
        *data = value;
}
KERNEL read_fresh_vgpr(u32 *data, int) { asm volatile("v_mov_b32 %0, v20\n v_mov_b32 v20, 0" : "=v"(*data)::"v20"); }
KERNEL read_fresh_agpr(u32 *data, int) {
#if GENERATION == 9
    asm volatile("v_accvgpr_read_b32 %0, a9" : "=v"(*data)::"a9");
#endif
}
KERNEL read_fresh_sgpr(u32 *data, int) { asm volatile("v_mov_b32 %0, s40\n s_mov_b32 s40, 0" : "=v"(*data)::"s40"); }
KERNEL copy_from(u32 *data, int index) { *data = data[index]; }

__device__ __attribute__((noinline)) u32 descend(u32 depth) { return depth ? descend(depth - 1) * 3 ^ depth : sink; }
KERNEL recurse(u32 *data, int depth) { *data = descend(is_culprit() ? depth : 1); }
KERNEL call_pointer(u32 *data, int) { reinterpret_cast<void (*)()>(data)(); }
KERNEL fail_assertion(u32 *, int) { assert(!is_culprit()); }
KERNEL call_abort(u32 *, int) {
    if (is_culprit())
        abort();
}
KERNEL loop_forever(u32 *, int) {
    while (is_culprit())
        asm volatile("");
    __syncthreads();
}
KERNEL spin_forever(u32 *data, int) {
    while (atomicOr(data, 0) != 1) {
    }
}
KERNEL lacking_instruction(u32 *data, int wanted) {
#if GENERATION == 9
    using Tile = f32 __attribute__((ext_vector_type(4)));
    // It has one block, so a broadcast between two is undefined.
    *data = wanted ? __builtin_amdgcn_mfma_f32_16x16x4f32(1, 2, Tile{}, 1, 0, 0)[0] : 0;
#else
    *data = 0;
    if (wanted)
        asm volatile("s_rfe_b64 s[0:1]");
#endif
}
KERNEL illegal_bytes(u32 *, int) { asm volatile(".long 0xffffffff"); }
KERNEL allocate(u32 *data, int size) { *data = reinterpret_cast<u64>(malloc(size)); }
KERNEL __launch_bounds__(64) small_workgroup(u32 *, int) {}
KERNEL print(u32 *, int number) {
    if (is_culprit())
        printf("%d %5.2f %s %llx %c %*d 100%%\n", -number, number / 4.0f,
               "a string that is longer than one packet of a hostcall can hold", u64(number) << 40, 'x', 4, number);
}
KERNEL halve_denormal(u32 *data, int bits) { *data = __float_as_uint(__int_as_float(bits) * 0.5f); }
// Rounds toward zero, or flushes f32 denormals, for one multiplication.
KERNEL multiply_in_mode(u32 *data, int mode) {
    asm volatile("s_setreg_b32 hwreg(HW_REG_MODE, 0, 8), %1\n v_mul_f32 %0, 0.5, %2" : "=v"(*data) : "s"(mode), "v"(7));
}

// The second wave reads what the first writes. In wave order that works without the barrier.
KERNEL hand_over(u32 *data, int synchronize) {
    __shared__ u32 tile[64];
    if (threadIdx.x == 0)
        *data = 0;
    __syncthreads();
    for (int round = 0; round < 8; ++round) {
        if (threadIdx.x < 64)
            tile[threadIdx.x] = round;
        if (synchronize)
            __syncthreads();
        if (threadIdx.x >= 64 && tile[threadIdx.x - 64] != round)
            atomicOr(data, 1 << round);
        __syncthreads();
    }
}

#define NAMED(kernel) {#kernel, kernel}
const struct {
    const char *name;
    void (*kernel)(u32 *, int);
} kernels[] = {
    NAMED(write_at),        NAMED(read_at),         NAMED(scalar_read_at),
    NAMED(use_pointer),     NAMED(atomic_at_byte),  NAMED(write_constant),
    NAMED(write_lds_at),    NAMED(read_lds_at),     NAMED(write_scratch_at),
    NAMED(read_scratch_at), NAMED(read_fresh_vgpr), NAMED(read_fresh_agpr),
    NAMED(read_fresh_sgpr), NAMED(copy_from),       NAMED(recurse),
    NAMED(call_pointer),    NAMED(fail_assertion),  NAMED(call_abort),
    NAMED(loop_forever),    NAMED(spin_forever),    NAMED(lacking_instruction),
    NAMED(illegal_bytes),   NAMED(allocate),        NAMED(small_workgroup),
    NAMED(print),           NAMED(halve_denormal),  NAMED(multiply_in_mode),
    NAMED(hand_over),
};

// KERNEL NUMBER [host|freed|null|one-workgroup]. Prints the first dword of a 1000-dword allocation.
int main(int count, char **arguments) {
    static u32 on_host[1000];
    const char *variant = count > 3 ? arguments[3] : "";
    u32 *allocation = nullptr;
    (void)hipMalloc(&allocation, sizeof on_host);
    if (!strcmp(variant, "freed"))
        (void)hipFree(allocation);
    u32 *data = !strcmp(variant, "host") ? on_host : !strcmp(variant, "null") ? nullptr : allocation;
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); // the host's mode must not reach kernels
    for (auto [name, kernel] : kernels)
        if (!strcmp(name, arguments[1]))
            kernel<<<strcmp(variant, "one-workgroup") ? 3 : 1, 128>>>(data, atoi(arguments[2]));
    if (hipGetLastError() != hipSuccess ||
        hipMemcpy(on_host, allocation, sizeof(u32), hipMemcpyDeviceToHost) != hipSuccess)
        return 1;
    printf("%x\n", on_host[0]);
}
