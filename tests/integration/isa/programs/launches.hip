// Launches at the edges of what AMD's runtime takes.
#include "harness.h"

#include <hip/hip_ext.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int width = 37, height = 11, depth = 3;

// Each lane adds its number within its wave at its place in the grid.
__global__ void shapes(u32 *out) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, z = blockIdx.z * 2 + threadIdx.z;
    __syncthreads();
    out[(z * height + y) * width + x] += __lane_id();
}

__global__ void count_workgroups(u32 *total) { atomicAdd(total, 1); }

int main() {
    Shared<u32> results(width * height * depth, 0), total(1, 0);
    hipFunction_t function;
    (void)hipGetFuncBySymbol(&function, reinterpret_cast<void *>(shapes));
    void *arguments[] = {&results.data};
    (void)hipExtModuleLaunchKernel(function, width, height, depth, 16, 8, 2, 0, nullptr, arguments, nullptr);
    expect("a grid in lanes that ends in partial workgroups", width * height * depth, [&](int i) {
        int x = i % width, y = i / width % height, z = i / width / height;
        int across = x < 32 ? 16 : 5, down = y < 8 ? 8 : 3;
        return results[i] == (x % 16 + across * (y % 8 + down * (z % 2))) % LANES;
    });

    count_workgroups<<<dim3(1, 70'000), 1>>>(total.data);
    expect("70,000 workgroups along y", 1, [&](int) { return total[0] == 70'000; });

    fflush(stdout);
    if (fork() == 0) {
        count_workgroups<<<1, 1>>>(total.data);
        _exit(hipGetLastError() == hipErrorNotInitialized ? 0 : 1);
    }
    int status = 1;
    wait(&status);
    expect("a forked child cannot launch", 1, [&](int) { return status == 0; });
}
