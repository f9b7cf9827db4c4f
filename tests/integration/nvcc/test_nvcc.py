"""The compatibility layer's nvcc, as its package installs it."""

import json
import os
import re
from pathlib import Path

import pytest

from support.commands import run
from support.sites import write_files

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
#if __CUDA_ARCH__ >= 200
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
# On the host, no line of the outer #else is live.
DEVICES_ALONE = """#ifdef OTHER
#else
#ifdef __CUDA_ARCH__
__device__ void add(int *n) { atomicAdd(n, 1); }
#endif
#endif
template <class T> __global__ void all(T *n) { add(n); }
void launch(int *n) { all<<<1, 1>>>(n); }
"""
WAITING = """__global__ void wait() { for (long long start = clock64(); clock64() - start < 1 << 21;) {} }
int main() { wait<<<1, 1>>>(); return cudaDeviceSynchronize(); }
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


CARD = {"PYTORCH_ROCM_ARCH": "gfx942", "GFXFORGE_EMULATOR_GFX": "gfx942"}
# What only the preprocessor can tell: a header that a macro names, a name that `##` makes, and PTX in a macro.
MADE_BY_MACROS = {
    "k.cu": """#include <cstdio>
#define QUOTED(name) #name
#include QUOTED(sub/made.cuh)
#include "sub/../sub/made.cuh"
#include "mma.h"
__global__ void __launch_bounds__(64, 64) k(int *n) {
  int v = threadIdx.x;
  ADD(7);
  v = SHUFFLE(down)(~0u, v, 1);
  if (threadIdx.x == 31) *n = v + warpSize + OURS;
}
int main() {
  int *n, lanes;
  cudaDeviceProp card;
  if (cudaMallocManaged(&n, 4) || cudaGetDeviceProperties(&card, 0)) return 1;
  if (cudaDeviceGetAttribute(&lanes, cudaDevAttrWarpSize, 0)) return 1;
  k<<<1, 64>>>(n);
  if (cudaDeviceSynchronize()) return 1;
  printf("%d cudaMalloc %d %d %d.%d %s:%d\\n", *n, lanes, card.warpSize, card.major, card.minor, __FILE__, __LINE__);
}
""",
    "sub/made.cuh": """\ufeff#pragma once\r
#if defined(USE_ROCM) || defined(__HIP_PLATFORM_AMD__) || defined(__HIPCC__) || !defined(__CUDACC__)
#error the branch for ROCm
#include <no_such_header.h>
#endif
struct Once { int warpSize; };
#define SHUFFLE(direction) __shfl_##direction##_sync
#define ADD(number) asm("add.s32 %0, %0, " #number ";" : "+r"(v))
""",
    "mma.h": "#define OURS 100\n",
}


@pytest.fixture(scope="module")
def prefix(prefix_with):
    given = os.environ.get("GFXFORGE_TEST_NVCC")
    return Path(given).parents[2] if given else prefix_with("gfx-cuda-compat", "gfx-emulator")


@pytest.fixture
def nvcc(prefix, tmp_path, monkeypatch):
    for name, value in (CARD | {"GFXFORGE_COMPILED_FILES": str(tmp_path / "record")}).items():
        monkeypatch.setenv(name, value)
    return lambda *words, status=0: run(prefix / "cuda/bin/nvcc", *words, cwd=tmp_path, status=status)


def recorded(folder):
    return [json.loads(line) for line in (folder / "record").read_text().splitlines()]


@pytest.mark.parametrize("options", [[], ["-rdc=true"]], ids=["in passes", "in one step"])
def test_the_preprocessor_decides_what_is_translated(nvcc, tmp_path, options):
    write_files(tmp_path, MADE_BY_MACROS)
    nvcc(*options, "k.cu", "-o", "made")
    assert run(tmp_path / "made").stdout == "170 cudaMalloc 32 32 8.0 k.cu:19\n"
    first = recorded(tmp_path)[0]
    assert first["live"][str(tmp_path / "sub/made.cuh")] == [[1, 2], [5, 9]]
    assert {("ptx", 8, "add.s32"), ("warp", 10, "warpSize")} <= {
        (item["kind"], item["line"], item["text"]) for item in first["help"] if item["file"] == str(tmp_path / "k.cu")
    }


def test_an_edit_of_a_header_is_never_a_hit_and_a_hit_is_recorded_too(nvcc, tmp_path):
    (tmp_path / "k.cu").write_text('#include "n.h"\nint main() { return N + (cudaFree(0) != cudaSuccess); }')
    for number in (3, 3, 4):
        (tmp_path / "n.h").write_text(f"#define N {number}")
        nvcc("k.cu", "-o", "n")
        run(tmp_path / "n", status=number)
    assert [sorted(entry["live"]) for entry in recorded(tmp_path)] == [[f"{tmp_path}/k.cu", f"{tmp_path}/n.h"]] * 6


@pytest.mark.parametrize(("region", "compiler"), [("", b"clang version"), ("critical", b"GCC: ")])
def test_a_host_file_is_translated_for_either_compiler(prefix, nvcc, tmp_path, region, compiler):
    files = {
        "a.cpp": '#include <cuda_bf16.h>\n#include "inner.h"\nint main() {\n#pragma omp parallel\n'
        + f"#pragma omp {region}\n" * bool(region)
        + "  count();\n  return __bfloat162float(__float2bfloat16(count())) != 1; }",
        "include/inner.h": "#include <cuda_runtime.h>\ninline int count() { int n; cudaGetDeviceCount(&n); return n; }",
    }
    write_files(tmp_path, files)
    run(prefix / "cuda/compilers/g++", "-fopenmp", "-Iinclude", "-c", "a.cpp", cwd=tmp_path)
    assert compiler in (tmp_path / "a.o").read_bytes()
    run(prefix / "cuda/compilers/g++", "-fopenmp", "a.o", "-o", "a", cwd=tmp_path)
    run(tmp_path / "a")


def test_hip_code_is_refused_and_not_given_warps_of_32(nvcc, tmp_path):
    (tmp_path / "k.cu").write_text("// HIP\n#include <hip/hip_runtime.h>\n")
    said = nvcc("-c", "k.cu", status=1).stderr
    assert said.startswith("k.cu:2:1: error: gfxforge compiler: unsupported: HIP code in a build as CUDA")
    assert recorded(tmp_path)[0]["errors"] in said and recorded(tmp_path)[0]["errors"]


def test_code_that_clashes_with_cxx20_is_compiled_as_cxx17(nvcc, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int *concept) { *concept = 1; }")
    nvcc("-std=c++20", "-c", "k.cu")
    assert (tmp_path / "k.o").exists()


def test_cudas_spelling_gives_cudas_results_on_64_lanes(nvcc, tmp_path):
    nvcc("-std=c++20", "-arch", "sm_80", "--fmad", "false", PROGRAMS / "spelling.cu", "-o", "spelling")
    assert run(tmp_path / "spelling").stdout == "2616 checks\n"


def test_a_kernel_may_use_what_only_the_device_has_and_names_that_hip_takes(nvcc, tmp_path):
    source = """#include <cstdio>
    template <class T> struct Scalar {
    #if __CUDA_ARCH__ >= 800
      static __device__ T one() { constexpr int MASK1 = 3, HW_ID = 2; return MASK1 - HW_ID; }
    #endif
    };
    template <class T> __global__ void set(T *x);
    template <class T> __device__ T two() { return Scalar<T>::one() * 2; }
    template <class T> __global__ void __launch_bounds__(64) set(T *x) {
    #pragma unroll
      for (int i = 0; i < 2; ++i) x[i] = Scalar<T>::one() + i;
    }
    __global__ void add(int *x) { *x += two<int>(); }
    int main() {
      int *x;
      if (cudaMallocManaged(&x, 8)) return 1;
      set<<<1, 1>>>(x), add<<<1, 1>>>(x);
      return cudaDeviceSynchronize() || printf("%d %d", x[0], x[1]) < 0;
    }"""
    (tmp_path / "k.cu").write_text(source)
    nvcc("k.cu", "-o", "k")
    assert run(tmp_path / "k").stdout == "3 2"


def test_what_nvcc_lets_pass_does_what_it_does_there(nvcc, tmp_path):
    source = """#include <cstdio>
    #define NUMBER "d"
    struct __builtin_align__(16) Cell { int value; };
    __device__ int store(Cell *x) { x->value = alignof(Cell); }
    __global__ void set(Cell *x) {
    #pragma unroll
      if (x) store(x);
    #pragma unroll
    #pragma unroll 2
      for (int i = 0; i < 4; ++i) ++x->value;
    }
    int main() {
      Cell *x;
      if (cudaMallocManaged(&x, sizeof *x)) return 1;
      set<<<1, 1>>>(x);
      return cudaDeviceSynchronize() || printf("%"NUMBER, x->value) < 0;
    }"""
    (tmp_path / "k.cu").write_text(source)
    nvcc("k.cu", "-o", "k")
    assert run(tmp_path / "k").stdout == "20"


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


def test_a_kernel_template_may_call_what_the_hosts_pass_lacks(nvcc, tmp_path):
    (tmp_path / "k.cu").write_text(DEVICES_ALONE)
    nvcc("-c", "k.cu")
    assert b"_Z3allIiEvPT_.kd" in (tmp_path / "k.o").read_bytes()


@pytest.mark.parametrize("name", ["k.cu", "k.cpp"])
def test_a_project_sees_gccs_version(nvcc, tmp_path, name):
    (tmp_path / name).write_text(
        "#include <cstdlib>\n#if __GNUC__ < 14 || !defined __GNUC_MINOR__\n#error old\n#endif\n"
    )
    nvcc("-c", name, "-o", "k.o")
    assert (tmp_path / "k.o").stat().st_size


def test_the_clock_does_not_wrap_on_gfx11(nvcc, prefix, tmp_path):
    (tmp_path / "k.cu").write_text(WAITING)
    env = {"PYTORCH_ROCM_ARCH": "gfx1100", "GFXFORGE_EMULATOR_GFX": "gfx1100", "GFXFORGE_EMULATOR_TIMEOUT": "10"}
    run(prefix / "cuda/bin/nvcc", "k.cu", "-o", "waiting", cwd=tmp_path, env=env)
    run(tmp_path / "waiting", env=env)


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


def test_the_runtimes_header_can_be_included_with_c_linkage(nvcc, tmp_path):
    (tmp_path / "count.cpp").write_text(
        'extern "C" {\n#include <cuda_runtime.h>\n}\nint main() { int n; return cudaGetDeviceCount(&n) || n != 1; }\n'
    )
    nvcc("count.cpp", "-o", "count")
    run(tmp_path / "count")
