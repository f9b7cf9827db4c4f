// footprint WORK MIB: does the work on that much memory, and prints the process's peak resident bytes.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <hip/hip_runtime.h>
#include <string_view>

// The first half of the array is read, and the second written.
__global__ void copy(int *values, int half) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[half + i] = values[i] + 1;
}

// Each dword is read by two waves and then written, which fills all that the sanitizer keeps for it.
__global__ void share(int *values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = values[i] + values[i ^ 64];
    __syncthreads();
    values[i] = sum;
}

int main(int, char **arguments) {
    std::string_view work = arguments[1];
    size_t bytes = size_t(atoi(arguments[2])) << 20, count = bytes / sizeof(int);
    int *values, last = 0;
    if (hipMalloc(&values, bytes) || (work != "allocate" && hipMemset(values, 0, bytes)))
        return 1;
    if (work == "copy")
        copy<<<count / 512, 256>>>(values, count / 2);
    if (work == "share")
        share<<<count / 256, 256>>>(values);
    if (hipMemcpy(&last, values + count - 1, sizeof last, hipMemcpyDeviceToHost) ||
        last != (work == "allocate" ? 0x7ff77ff7 : work == "copy"))
        return 1;
    // getrusage() would count the parent's peak too.
    std::ifstream status("/proc/self/status");
    long kib = 0;
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    status >> kib;
    printf("%ld\n", kib * 1024);
}
