// Times each kernel on the device, and the same function in a scalar loop on the host.
// Prints a line for each: its name, the host's seconds and the device's. An argument picks one.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <hip/hip_runtime.h>
#include <vector>

#define SHARED __host__ __device__ inline

constexpr int side = 512, count = side * side;

SHARED float polynomial(int i, const float *data) {
    float x = data[i], y = data[count - 1 - i], sum = 0;
    for (int step = 0; step < 200; ++step) {
        float t = x * y + 0.25f;
        sum += (t * t - x) * (y - t * 0.5f);
        x = x * 0.99f + 0.001f;
        y = y * 0.98f + 0.002f;
    }
    return sum;
}

SHARED float gravity(int i, const float *data) {
    float x = data[i], y = data[count - 1 - i], force = 0;
    for (int other = 0; other < 128; ++other) {
        float dx = data[2 * other] - x, dy = data[2 * other + 1] - y, squared = dx * dx + dy * dy + 0.01f;
        force += dx / (squared * sqrtf(squared));
    }
    return force;
}

SHARED float bilateral(int i, const float *data) {
    float total = 0, weights = 0;
    for (int dy = -3; dy <= 3; ++dy)
        for (int dx = -3; dx <= 3; ++dx) {
            int x = std::clamp(i % side + dx, 0, side - 1), y = std::clamp(i / side + dy, 0, side - 1);
            float value = data[y * side + x], difference = value - data[i];
            float weight = expf(-0.1f * (dx * dx + dy * dy) - 4 * difference * difference);
            total += weight * value;
            weights += weight;
        }
    return total / weights;
}

SHARED float mandelbrot_f64(int i, const float *) {
    double real = i % side * 2.5 / side - 2, imaginary = i / side * 2.5 / side - 1.25, x = 0, y = 0;
    int steps = 0;
    for (; steps < 256 && x * x + y * y < 4; ++steps) {
        double next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    return steps;
}

SHARED float matrix_product(int i, const float *data) {
    float sum = 0;
    for (int k = 0; k < 128; ++k)
        sum += data[i / side * side + k] * data[k * side + i % side];
    return sum;
}

SHARED float saxpy(int i, const float *data) { return 2 * data[i] + data[i ^ side]; }

template <auto function> __global__ void on_device(const float *data, float *results) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    results[i] = function(i, data);
}

template <auto function> __attribute__((noinline)) void on_host(const float *data, float *results) {
    for (int i = 0; i < count; ++i)
        results[i] = function(i, data);
}

// On one thread it is CPU time, which other work on the machine does not add to.
double now() {
    const char *threads = getenv("GFXFORGE_EMULATOR_THREADS");
    timespec time;
    clock_gettime(threads && !strcmp(threads, "1") ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

template <class Work> double best_seconds(Work work) {
    double best = INFINITY;
    for (int repeat = 0; repeat < 5; ++repeat) {
        double start = now();
        work();
        best = std::min(best, now() - start);
    }
    return best;
}

void require(bool condition, const char *name) {
    if (!condition) {
        fprintf(stderr, "%s did not give the host's results\n", name);
        exit(1);
    }
}

const char *only;

template <auto function> void measure(const char *name) {
    if (only && strcmp(name, only))
        return;
    float *data, *results;
    require(!hipHostMalloc(&data, count * sizeof(float)) && !hipHostMalloc(&results, count * sizeof(float)), name);
    std::generate_n(data, count, drand48);
    std::vector<float> expected(count);
    double host = best_seconds([&] { on_host<function>(data, expected.data()); });
    double device = best_seconds([&] {
        on_device<function><<<count / 256, 256>>>(data, results);
        require(hipDeviceSynchronize() == hipSuccess, name);
    });
    double error = 0, size = 0;
    for (int i = 0; i < count; ++i) {
        error += std::abs(results[i] - expected[i]);
        size += std::abs(expected[i]);
    }
    require(error < 1e-4 * size, name);
    printf("%s %g %g\n", name, host, device);
}

int main(int argument_count, char **arguments) {
    only = argument_count > 1 ? arguments[1] : nullptr;
    measure<polynomial>("polynomial");
    measure<gravity>("gravity");
    measure<bilateral>("bilateral");
    measure<mandelbrot_f64>("mandelbrot-f64");
    measure<matrix_product>("matrix-product");
    measure<saxpy>("saxpy");
}
