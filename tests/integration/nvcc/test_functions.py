"""CUDA's functions and types, where a recording on an NVIDIA GPU is not the whole test."""

import os
from pathlib import Path

import pytest

from support.commands import run

from .reference import rows

ON_GFX942 = {"PYTORCH_ROCM_ARCH": "gfx942", "GFXFORGE_EMULATOR_GFX": "gfx942"}
PYTORCHS_SWITCHES = [f"-D__CUDA_NO_{name}__" for name in ("HALF_OPERATORS", "HALF2_OPERATORS", "HALF_CONVERSIONS")]
LOCK = """#include <cstdio>
#include <cstdlib>
#include <cuda/semaphore>
__device__ cuda::binary_semaphore<cuda::thread_scope_device> lock{1};
__global__ void count(int *total, int every) {
  if (threadIdx.x % every == 0) { lock.acquire(); ++*total; lock.release(); }
}
int main(int, char **argv) {
  int *total;
  if (cudaMallocManaged(&total, 4)) return 1;
  *total = 0;
  count<<<1, atoi(argv[1])>>>(total, atoi(argv[2]));
  return cudaDeviceSynchronize() || printf("%d\\n", *total) < 0;
}
"""
# What a project defines where the switches have taken CUDA's away.
OWN_OPERATORS = """#include <cuda_fp8.h>
#include <cuda/atomic>
#include <cuda/std/tuple>
#include <cuComplex.h>
#include <cuda_runtime.h>
__half operator+(const __half &x, const __half &y) { return __hadd(x, y); }
__half2 operator*(const __half2 &x, const __half2 &y) { return __hmul2(x, y); }
static_assert(!std::is_convertible<float, __half>::value && std::is_convertible<float, __nv_bfloat16>::value);
cudaTextureObject_t none = 0ull;
int next(cuda::atomic<int> &counter) { return counter++ + cuda::std::get<0>(cuda::std::make_tuple(1)); }
"""
# rocPRIM adds uint2s here, and so does a segmented sort.
THREE_WAYS = """#include <cstdio>
#include <cub/cub.cuh>
struct Below { int limit; __device__ bool operator()(int x) const { return x < limit; } };
int main() {
  int *all;
  size_t bytes = 1 << 20;
  if (cudaMallocManaged(&all, 2 * bytes)) return 1;
  int *low = all + 9000, *middle = all + 18000, *high = all + 27000, *counts = all + 36000;
  for (int index = 0; index < 9000; ++index) all[index] = index % 9;
  if (cub::DevicePartition::If(all + bytes / 4, bytes, all, low, middle, high, counts, 9000, Below{2}, Below{5}))
    return 2;
  return cudaDeviceSynchronize() || printf("%d %d %d %d\\n", counts[0], counts[1], middle[2999], low[1999]) < 0;
}
"""
# LLVM 22 rotates these words if they are copied by bytes, as HIP's memcpy does when its callers' sizes differ.
SIGNED_SHIFTS = """#include <cstdio>
template <int count> __global__ void shift(const int *words, int *to) {
  int word = words[threadIdx.x], shifted[4] = {word >> 24, word >> 16, word >> 8, word};
  memcpy(to + count * threadIdx.x, shifted, 4 * count);
}
int main() {
  int *all;
  if (cudaMallocManaged(&all, 28)) return 1;
  all[6] = 0x81234567;
  shift<2><<<1, 1>>>(all + 6, all);
  shift<4><<<1, 1>>>(all + 6, all + 2);
  return cudaDeviceSynchronize() || printf("%x %x %x\\n", all[0], all[1], all[4]) < 0;
}
"""
LIBRARIES = """#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/CUDAContextLight.h>
#include <ATen/native/cuda/KernelUtils.cuh>
#include <cub/cub.cuh>
#include <cuda_bf16.h>
#include <curand_kernel.h>
__global__ void add(c10::Half *h, c10::BFloat16 *b, float4 *f) {
  at::native::fastAtomicAdd(h, 1, 5, h[7], true);
  atomicAdd(b, b[1]);
  h[9] = __hadd(h[2], __float2half(1));
  b[9] = __float2bfloat16(1);
  curandStatePhilox4_32_10_t state;
  curand_init(1, 2, 3, &state);
  *f = curand_normal4(&state);
}
void sort(__half *keys, size_t &bytes) { cub::DeviceRadixSort::SortKeys(nullptr, bytes, keys, keys, 5); }
"""


@pytest.fixture(scope="module")
def prefix(prefix_with):
    nvcc = os.environ.get("GFXFORGE_TEST_NVCC")
    return Path(nvcc).parents[2] if nvcc else prefix_with("gfx-cuda-compat", "gfx-emulator")


@pytest.fixture
def build(prefix, tmp_path):
    def compile_it(name, source, *options, compiler="bin/nvcc", status=0, env=None):
        (tmp_path / name).write_text(source)
        command = [prefix / "cuda" / compiler, *options, "-c", name, "-o", "program.o"]
        return run(*command, cwd=tmp_path, env=ON_GFX942 | (env or {}), status=status)

    return compile_it


@pytest.fixture
def linked(prefix, tmp_path):
    def link():
        run(prefix / "cuda/bin/nvcc", "program.o", "-o", "program", cwd=tmp_path, env=ON_GFX942)
        return tmp_path / "program"

    return link


def test_memcpy_keeps_the_sign_of_a_shifted_word(build, linked):
    build("shift.cu", SIGNED_SHIFTS)
    assert run(linked(), env=ON_GFX942).stdout == "ffffff81 ffff8123 ff812345\n"


@pytest.mark.full
def test_a_wait_for_a_lane_of_the_same_wavefront_stops_the_kernel(build, linked):
    build("lock.cu", LOCK)
    program = linked()
    assert run(program, 256, 64, env=ON_GFX942).stdout == "4\n"
    stopped = run(program, 2, 1, env=ON_GFX942, status=None)
    assert stopped.returncode
    assert "unsupported: a thread waits for another of its own wavefront" in stopped.stderr


@pytest.mark.parametrize(
    ("source", "what"),
    [
        ("__global__ void k(float *x) { *x = texCubemap<float>(0, 1.f, 2.f, 3.f); }", "texCubemap: cubemaps"),
        ("int f(cudaMipmappedArray_t *m) { return cudaMallocMipmappedArray(m, 0, 0, 2); }", "cudaMallocMipmappedArray"),
    ],
)
def test_a_kind_of_texture_that_the_layer_lacks_is_named(build, source, what):
    assert f"unsupported: {what}" in build("k.cu", source, status=1).stderr


@pytest.mark.parametrize("host", ["gcc", "clang"])
def test_a_plain_file_has_the_types_and_obeys_their_switches(build, tmp_path, host):
    options = ["-std=c++17", *PYTORCHS_SWITCHES]
    build("own.cpp", OWN_OPERATORS, *options, compiler="compilers/g++", env={"GFXFORGE_HOST_COMPILER": host})
    assert b"_ZplRK6__halfS1_" in (tmp_path / "program.o").read_bytes()


@pytest.mark.full
@pytest.mark.parametrize("host", ["gcc", "clang"])
def test_a_plain_file_gets_nvidias_results(build, linked, host):
    program = rows.Program(rows.PROGRAMS / "narrow_on_host.py")
    options = ["-std=c++20", "-O1", f"-I{rows.PROGRAMS}"]
    build("rows.cpp", program.source, *options, compiler="compilers/g++", env={"GFXFORGE_HOST_COMPILER": host})
    assert rows.compare(run(linked()).stdout, rows.read(program.results)[1]) == []


@pytest.mark.full
def test_a_partition_in_three_has_the_arithmetic_that_it_needs(build, linked):
    build("partition.cu", THREE_WAYS)
    assert run(linked(), env=ON_GFX942).stdout == "2000 3000 4 1\n"


@pytest.mark.full
def test_pytorchs_and_amds_headers_compile_with_cudas_types(prefix_with, tmp_path):
    prefix = prefix_with("gfx-cuda-compat", "gfx-emulator-torch", "gfx-torch-headers")
    (tmp_path / "k.cu").write_text(LIBRARIES)
    options = ["-std=c++20", *PYTORCHS_SWITCHES, "-c", "k.cu", "-o", "program.o"]
    run(prefix / "cuda/bin/nvcc", *options, cwd=tmp_path, env=ON_GFX942)
    assert b"_Z4sortP6__half" in (tmp_path / "program.o").read_bytes()
