"""The compatibility layer's nvcc, as its package installs it."""

import re
from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.extensions.supplies import Bench
from support.commands import run

PROGRAMS = Path(__file__).with_name("programs")
SUM = """#include "inner.cuh"
__global__ void total(float *x) {
  x[threadIdx.x] = twice(x[threadIdx.x + 1]);
}
"""
PASSES = """#include <cstdio>
#ifdef __CUDA_ARCH__
#define BOTH __host__ __device__
#else
#define BOTH
#endif
BOTH void count(int *n) {
#ifdef __CUDA_ARCH__
  atomicAdd(n, 1);
#else
  ++*n;
#endif
}
__global__ void all(int *n) { count(n); }
int main() {
  int *n;
  if (cudaMallocManaged(&n, 4)) return 1;
  *n = 0;
  count(n);
  all<<<1, 128>>>(n);
  return cudaDeviceSynchronize() || printf("%d\\n", *n) < 0;
}
"""
# A complex product, and a scaling that HIP's template would win for an int.
VECTORS = """#include <cstdio>
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__device__ float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
__device__ void operator*=(float2 &a, float b) { a.y *= b; }
__global__ void product(float2 *z) { *z = *z * make_float2(3, 4); *z *= 2; }
int main() {
  float2 *z;
  if (cudaMallocManaged(&z, 8)) return 1;
  *z = {1, 2};
  product<<<1, 1>>>(z);
  return cudaDeviceSynchronize() || printf("%g %g\\n", z->x, z->y) < 0;
}
"""


@pytest.fixture(scope="module")
def prefix():
    data = matrix.load()
    return Bench.of(data.select(["gfx942"], data.stack())[0], data.stack()).prefix


@pytest.fixture
def nvcc(prefix, tmp_path):
    def compile_it(*words, status=0):
        return run(prefix / "cuda/bin/nvcc", *words, cwd=tmp_path, env={"PYTORCH_ROCM_ARCH": "gfx942"}, status=status)

    return compile_it


def test_cudas_spelling_gives_cudas_results_on_64_lanes(nvcc, tmp_path):
    compiled = nvcc("-std=c++20", "-arch", "sm_80", "--fmad", "false", PROGRAMS / "spelling.cu", "-o", "spelling")
    assert "C++17" not in compiled.stderr
    assert run(tmp_path / "spelling").stdout == "2488 checks\n"


def test_names_that_pytorchs_table_lacks_are_translated(nvcc, tmp_path):
    lines = [
        *("#include <cuda.h>", "#include <cublas_v2.h>"),
        "cublasMath_t mode = CUBLAS_PEDANTIC_MATH;",
        "static_assert(cudaSharedmemCarveoutMaxShared == 100);",
        "static_assert(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH == cudaDevAttrCooperativeLaunch);",
        "CUresult describe(CUlibrary, CUkernel, const char **text) { return cuGetErrorString(CUDA_SUCCESS, text); }",
    ]
    (tmp_path / "k.cu").write_text("\n".join(lines))
    nvcc("-c", "k.cu")
    assert (tmp_path / "k.o").exists()


def test_code_for_the_devices_pass_runs_on_the_device(nvcc, tmp_path):
    (tmp_path / "k.cu").write_text(PASSES)
    nvcc("k.cu", "-o", "passes")
    assert run(tmp_path / "passes").stdout == "129\n"


def test_a_projects_own_arithmetic_on_vectors_is_the_only_one(nvcc, tmp_path):
    (tmp_path / "k.cu").write_text(VECTORS)
    nvcc("k.cu", "-o", "vectors")
    assert run(tmp_path / "vectors").stdout == "-5 20\n"


def test_a_response_file_is_translated_like_the_command_line(nvcc, prefix, tmp_path):
    (tmp_path / "k.cu").write_text(SUM.replace('#include "inner.cuh"', "#define twice(x) 2 * x"))
    nvcc("-c", "-Xcompiler", "-fPIC", "k.cu")
    (library,) = prefix.glob("lib/libpython3.??.so")
    (tmp_path / "link.rsp").write_text(f'k.o -lcudart {library} -Wl,-rpath,"\\$ORIGIN/beside"')
    run(prefix / "cuda/compilers/g++", "-shared", "@link.rsp", "-o", "k.so", cwd=tmp_path)
    linked = (tmp_path / "k.so").read_bytes()
    assert b"libamdhip64.so" in linked and b"libpython" not in linked
    assert re.search(rb"[\0:]\$ORIGIN/beside", linked)


@pytest.mark.full
def test_line_tables_name_the_users_files_and_leave_the_code_alone(nvcc, prefix, tmp_path):
    (tmp_path / "inner.cuh").write_text(
        "#include <cuda_runtime.h>\n__device__ float twice(float x) { return 2 * x; }\n"
    )
    (tmp_path / "sum.cu").write_text(SUM)
    code = []
    for flags in ([], ["-lineinfo"]):
        nvcc("-cubin", "--no-gpu-bundle-output", *flags, "sum.cu", "-o", "sum.co")
        run(prefix / "bin/llvm-objcopy", "-O", "binary", "--only-section=.text", "sum.co", "text", cwd=tmp_path)
        code.append((tmp_path / "text").read_bytes())
    assert code[0] == code[1] != b""
    listing = run(prefix / "bin/llvm-objdump", "-dl", tmp_path / "sum.co").stdout
    assert {"sum.cu:3", "inner.cuh:2"} <= set(re.findall(r"(?m)^; (?:\./)?(\S+:\d+)", listing))


@pytest.mark.full
def test_a_vote_that_could_mix_two_warps_is_refused_at_its_own_line(nvcc, tmp_path):
    lines = [
        "__global__ void k(int *x) {",
        "  int lane = threadIdx.x % warpSize;",
        "  *x = __any_sync(~0u, lane < 16); }",
    ]
    (tmp_path / "k.cu").write_text("\ufeff" + "\r\n".join(lines))
    said = nvcc("-c", "k.cu", status=1).stderr
    assert "also takes a warp to have 32 lanes" in said
    assert "\nk.cu:3:" in said
