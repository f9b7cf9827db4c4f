"""Each piece of advice meets the compiler's real error, and the change that it names compiles."""

import pytest

from gfxforge import matrix
from gfxforge.extensions.compile_errors import CompileErrors
from gfxforge.extensions.compiles import Compiles
from support.commands import run

pytestmark = pytest.mark.full

# What PyTorch gives hipcc for an extension.
FLAGS = ["-D__HIP_NO_HALF_OPERATORS__=1", "-D__HIP_NO_HALF_CONVERSIONS__=1", "-DHIP_ENABLE_WARP_SYNC_BUILTINS=1", "-O1"]
SOURCE = """#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
{}
"""
WMMA = (
    "__global__ void k(float *x) {{ using H = _Float16 __attribute__((ext_vector_type({}))); "
    "using F = float __attribute__((ext_vector_type(8))); H h = (_Float16)x[1]; "
    "*x = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32{}(h, h, F{{}})[0]; }}"
)


def kernel(body):
    return f"__global__ void k(float *x, __half *h) {{ {body} }}"


# By words of the advice: the line that fails, and the line as the advice would have it.
CASES = {
    "32-bit mask": (kernel("*x = __shfl_sync(~0u, *x, 0);"), kernel("*x = __shfl_sync(~0ull, __shfl(*x, 0, 32), 0);")),
    "NO_HALF_OPERATORS": (kernel("h[0] = h[1] + h[2];"), kernel("h[0] = __hadd(h[1], h[2]);")),
    "NO_HALF_CONVERSIONS": (kernel("*x = static_cast<float>(*h);"), kernel("*x = __half2float(*h);")),
    "__float2half": (kernel("*h = *x;"), kernel("*h = __float2half(*x);")),
    "Inline PTX": (kernel('asm("ex2.approx.f32 %0, %0;" : "+f"(*x));'), kernel("*x = exp2f(*x);")),
    "PTX is for": (kernel('asm volatile("membar.gl;");'), kernel("__threadfence();")),
    "vector types": (
        "__host__ __device__ float2 operator/(float2 a, float2 b) { return a; }"
        + kernel("*x = (float2{} / float2{}).x;"),
        kernel("*x = (float2{} / float2{}).x;"),
    ),
    "alias of HIP's": (
        "nv_bfloat16 *p;",
        "#include <hip/hip_bf16.h>\nusing nv_bfloat16 = __hip_bfloat16; nv_bfloat16 *p;",
    ),
    "reinterpret_cast": tuple(
        f"{kernel('')} auto e = hipFuncSetAttribute({name}, hipFuncAttributeMaxDynamicSharedMemorySize, 1);"
        for name in ("k", "reinterpret_cast<const void *>(k)")
    ),
    "no such header": ("#include <device_launch_parameters.h>", kernel("*x = threadIdx.x;")),
    "cooperative groups": ("#include <cooperative_groups/reduce.h>", ""),
    "rocWMMA": ("#include <mma.h>", ""),
    "libcu++": ("#include <cuda/atomic>", ""),
    "CUDAExtension": ("#include <cuda_runtime_api.h>", "#include <hip/hip_runtime_api.h>"),
    "static_cast": (kernel("int n[] = {*x};"), kernel("int n[] = {static_cast<int>(*x)};")),
    "Add the keyword": tuple(
        f"template <class T> int f(T t) {{ return t.{word}get<int>(); }}" for word in ("", "template ")
    ),
    "HIP lacks it": (kernel("*x = __cvta_generic_to_shared(x);"), ""),
    "warpSize is no constant": ("__device__ constexpr int lanes = warpSize;", kernel("*x = warpSize;")),
    "64 KiB": tuple(
        kernel(f"__shared__ float s[{size}]; s[threadIdx.x] = *x; __syncthreads(); *x = s[int(x[1])];")
        for size in (20000, 16384)
    ),
    "lacks this instruction": (kernel("*x = __builtin_amdgcn_permlane64(*x);"), ""),
    "_gfx12": (WMMA.format(16, ""), WMMA.format(8, "_gfx12")),
}


@pytest.mark.parametrize("words", CASES)
def test_it_is_given_and_works(words, compiler_prefix, tmp_path):
    card = matrix.load().architectures["gfx1201" if words == "_gfx12" else "gfx942"]
    command = [compiler_prefix / "bin/hipcc", f"--offload-arch={card.name}", *FLAGS, "--genco", "k.hip", "-o", "k.co"]
    broken, mended = CASES[words]
    (tmp_path / "k.hip").write_text(SOURCE.format(broken))
    failed = run(*command, cwd=tmp_path, status=None)
    compiles = Compiles(errors=[failed.stderr], live={"k.hip": [(1, 9)]})
    findings, is_ours = CompileErrors(tmp_path, compiles, card, stock=True).explained()
    assert not is_ours and words in findings[0].fix, failed.stderr
    assert findings[0].message.startswith("k.hip:3: "), failed.stderr
    if mended:
        (tmp_path / "k.hip").write_text(SOURCE.format(mended))
        run(*command, cwd=tmp_path)
