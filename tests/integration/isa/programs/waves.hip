// Cross-lane operations, barriers, and waves that wait for each other.
#include "harness.h"

constexpr int count = 128;

// Runs `on_device(value, lane)` in several waves, and compares with `on_host(values of the wave, lane)`.
template <class Device, class Host> void check(const char *name, Device on_device, Host on_host) {
    Shared<u32> values(count), results(count);
    for (int index = 0; index < count; ++index)
        values[index] = random_bits();
    run<<<1, count>>>(
        [in = values.data, out = results.data, on_device] __device__(int i) { out[i] = on_device(in[i], i % LANES); });
    expect(name, count, [&](int i) { return results[i] == u32(on_host(&values[i / LANES * LANES], i % LANES)); });
}
#define CHECK(on_device, on_host)                                                                                      \
    check(                                                                                                             \
        #on_device, [] __device__(u32 x, int lane) -> u32 { return on_device; },                                       \
        [](const u32 *v, int lane) { return on_host; })

// A lane that DPP does not write keeps the 7.
#define DPP(control, rows, banks, zero_fill) __builtin_amdgcn_update_dpp(7u, x, control, rows, banks, zero_fill)

template <class Include> u32 sum(const u32 *values, Include include) {
    u32 total = 0;
    for (int lane = 0; lane < LANES; ++lane)
        total += include(lane) ? values[lane] : 0;
    return total;
}

u64 odd_lanes(const u32 *values) {
    u64 mask = 0;
    for (int lane = 0; lane < LANES; ++lane)
        mask |= u64(values[lane] & 1) << lane;
    return mask;
}

__device__ u32 dpp_scan(u32 x) {
    x += __builtin_amdgcn_update_dpp(0u, x, 0x111, 15, 15, true);
    x += __builtin_amdgcn_update_dpp(0u, x, 0x112, 15, 15, true);
    x += __builtin_amdgcn_update_dpp(0u, x, 0x114, 15, 15, true);
    x += __builtin_amdgcn_update_dpp(0u, x, 0x118, 15, 15, true);
#if GENERATION == 9
    x += __builtin_amdgcn_update_dpp(0u, x, 0x142, 10, 15, false);
    return x + __builtin_amdgcn_update_dpp(0u, x, 0x143, 12, 15, false);
#else
    u32 other_row = __builtin_amdgcn_permlanex16(0u, x, ~0u, ~0u, false, false);
    x += __lane_id() & 16 ? other_row : 0;
    u32 first_half = __builtin_amdgcn_readlane(x, 31);
    return x + (__lane_id() & 32 ? first_half : 0);
#endif
}

__device__ u32 third_of_row(u32 x) {
#ifdef __gfx908__
    return __shfl(x, 2, 16);
#else
    return DPP(0x152, 15, 15, false);
#endif
}

// How far a shuffle reaches. On gfx11 that is half of a wide wave.
constexpr int reach = GENERATION == 11 ? 32 : LANES;

void cross_lane() {
    CHECK(__lane_id(), lane);
    CHECK(__shfl(x, lane * 5), v[lane / reach * reach + lane * 5 % reach]);
    CHECK(__shfl_xor(x, reach / 2 + 1), v[lane ^ (reach / 2 + 1)]);
    CHECK(__shfl_up(x, 3, 16), v[lane % 16 < 3 ? lane : lane - 3]);
    CHECK(__shfl_down(x, 20, 32), v[lane % 32 < 12 ? lane + 20 : lane]);
    if (!getenv("GFXFORGE_EMULATOR_SANITIZE")) // which rightly reports the use of an inactive lane
        CHECK(lane % 3 ? __shfl_xor(x, 1) : 5, lane % 3 == 0 ? 5 : (lane ^ 1) % 3 ? v[lane ^ 1] : 0);
    CHECK(__ballot(x & 1) >> lane / 2, odd_lanes(v) >> lane / 2);
    CHECK(__popcll(__ballot(x & 1) & __lanemask_lt()), __builtin_popcountll(odd_lanes(v) & ((u64(1) << lane) - 1)));
    CHECK(__all(lane < LANES) + 2 * __any(lane == LANES - 1) + 4 * __all(lane > 0), 3);
    CHECK(lane > LANES - 24 ? __builtin_amdgcn_readfirstlane(x) : 0, lane > LANES - 24 ? v[LANES - 23] : 0);
    CHECK(__builtin_amdgcn_readlane(x, 37), v[37 % LANES]);
    CHECK(__builtin_amdgcn_ds_permute((lane + 9) * 4, x), v[lane / reach * reach + (lane + 55) % reach]);
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0x801b), v[lane ^ 3]);
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0x401f), v[lane ^ 16]);
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0x00b8), v[lane / 8 * 8 + 5]);
    CHECK(DPP(0x4e, 15, 15, false), v[lane ^ 2]);
    CHECK(DPP(0x103, 15, 15, false), lane % 16 < 13 ? v[lane + 3] : 7);
    CHECK(DPP(0x115, 15, 15, true), lane % 16 >= 5 ? v[lane - 5] : 0);
    CHECK(DPP(0x121, 5, 6, false), lane / 16 % 2 == 0 && lane % 16 >= 4 && lane % 16 < 12 ? v[lane - 1] : 7);
#if GENERATION == 9
    CHECK(DPP(0x130, 15, 15, false), lane < 63 ? v[lane + 1] : 7);
    CHECK(DPP(0x13c, 15, 15, false), v[(lane + 63) % 64]);
#else
    CHECK(DPP(0x165, 15, 15, false), v[lane ^ 5]);
    CHECK(__builtin_amdgcn_mov_dpp8(x, 001234567), v[lane ^ 7]);
    CHECK(__builtin_amdgcn_permlane16(7u, x, 0x89abcdef, 0x01234567, false, false), v[lane ^ 15]);
    CHECK(__builtin_amdgcn_permlanex16(7u, x, 0x76543210, 0xfedcba98, false, false), v[lane ^ 16]);
    // Lanes that read an inactive one keep the 7, get zero, or get its value.
    CHECK(lane % 32 < 20 ? __builtin_amdgcn_permlanex16(7u, x, 0x76543210, 0xfedcba98, false, false) : 5,
          lane % 32 >= 20 ? 5 : lane % 16 < 4 ? v[lane ^ 16] : 7);
    CHECK(lane % 32 < 20 ? __builtin_amdgcn_permlanex16(7u, x, 0x76543210, 0xfedcba98, false, true) : 5,
          lane % 32 >= 20 ? 5 : lane % 16 < 4 ? v[lane ^ 16] : 0);
    CHECK(LANES == 64 ? __builtin_amdgcn_permlane64(x) : x, v[lane ^ (LANES - 32)]);
#endif
    CHECK(DPP(0x140, 15, 15, false), v[lane / 16 * 16 + 15 - lane % 16]);
    CHECK(DPP(0x141, 15, 15, false), v[lane / 8 * 8 + 7 - lane % 8]);
    CHECK(third_of_row(x), v[lane / 16 * 16 + 2]);
    CHECK(dpp_scan(x), sum(v, [=](int other) { return other <= lane; }));
    CHECK(__builtin_amdgcn_wave_reduce_add_u32(x, 2), sum(v, [](int) { return true; }));
}

// At -O0 the device library's count keeps its DPP for gfx9, and does not compile for the other cards.
__device__ int count_true(bool value) {
#if GENERATION == 9 || defined(__OPTIMIZE__)
    return __syncthreads_count(value);
#else
    __shared__ int total;
    total = 0;
    __syncthreads();
    atomicAdd(&total, value);
    __syncthreads();
    return total;
#endif
}

__global__ void reduce(const u32 *values, u32 *totals) {
    extern __shared__ u32 partial[];
    partial[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int half = 512; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half && threadIdx.x + half < blockDim.x)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (int odd = count_true(threadIdx.x % 2); threadIdx.x == 0)
        totals[blockIdx.x] = partial[0] + odd;
}

__global__ void coordinates(u32 *seen) {
    u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    atomicAdd(&seen[block * blockDim.x * blockDim.y * blockDim.z + thread], 1);
}

// Each wave waits for the one after it, which a machine that ran them in order to the end would never start.
__global__ void wait_for_later_wave(int *order) {
    __shared__ volatile int turn;
    if (threadIdx.x == 0)
        turn = 0;
    __syncthreads();
    int mine = 3 - threadIdx.x / LANES;
    while (turn < mine) {
    }
    if (threadIdx.x % LANES == 0) {
        order[threadIdx.x / LANES] = turn;
        turn = mine + 1;
    }
}

#if GENERATION >= 12
// Between its signal and its wait, the first wave waits for what the second does after passing the barrier.
__global__ void split_barrier(int *seen) {
    __shared__ volatile int before, after;
    if (threadIdx.x == 0)
        after = 0;
    __syncthreads();
    if (threadIdx.x == 0)
        before = 5;
    __builtin_amdgcn_s_barrier_signal(-1);
    while (__builtin_amdgcn_readfirstlane(threadIdx.x) == 0 && !after) {
    }
    __builtin_amdgcn_s_barrier_wait(-1);
    if (threadIdx.x == LANES)
        after = before + 1;
    if (threadIdx.x == 0)
        *seen = after;
}
#endif

__global__ void grid_barrier(u32 *arrived, u32 *seen) {
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (__hip_atomic_load(arrived, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) < gridDim.x) {
        }
    }
    __syncthreads();
    seen[blockIdx.x] = *arrived;
}

__global__ void locked_increment(int *lock, volatile int *total) {
    if (threadIdx.x % 64 == 0) {
        while (atomicCAS(lock, 0, 1) != 0) {
        }
        __threadfence();
        *total = *total + 1;
        __threadfence();
        atomicExch(lock, 0);
    }
}

void cooperation() {
    Shared<u32> ones(5 * 1000, 1), totals(5);
    reduce<<<5, 1000, 1000 * sizeof(u32)>>>(ones.data, totals.data);
    expect("barriers", 5, [&](int i) { return totals[i] == 1500; });

    Shared<u32> seen(24 * 105, 0);
    coordinates<<<dim3(2, 3, 4), dim3(7, 5, 3)>>>(seen.data);
    expect("three dimensions", 24 * 105, [&](int i) { return seen[i] == 1; });

    Shared<int> order(4);
    wait_for_later_wave<<<1, 4 * LANES>>>(order.data);
    expect("a wave waits for a later one", 4, [&](int i) { return order[i] == 3 - i; });

#if GENERATION >= 12
    split_barrier<<<1, 2 * LANES>>>(order.data);
    expect("a wave goes on after it has signalled a barrier", 1, [&](int) { return order[0] == 6; });
#endif

    Shared<u32> arrived(1, 0);
    grid_barrier<<<40, 128>>>(arrived.data, seen.data);
    expect("a workgroup waits for later ones", 40, [&](int i) { return seen[i] == 40; });

    Shared<int> lock(1, 0), total(1, 0);
    locked_increment<<<500, 256>>>(lock.data, total.data);
    expect("a spin lock", 1, [&](int) { return total[0] == 2000; });
}

int main() {
    cross_lane();
    cooperation();
}
