"""`check` on a card of each width, with tests that look at no result and seed nothing."""
# ruff: noqa: E501

import json
import re
from xml.etree import ElementTree

import pytest
from inline_snapshot import snapshot

from gfxforge.extensions import widths
from support.commands import gfxforge
from support.sites import write_files

pytestmark = pytest.mark.full

SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="k", version="1", ext_modules=[CUDAExtension("k", ["k.cu"])], cmdclass={"build_ext": BuildExtension})
"""
KERNELS = """#include <cuda_runtime.h>
__device__ float wave_sum(float value, int lanes) {
  for (int offset = lanes / 2; offset; offset /= 2) value += __shfl_down(value, offset);
  return value;
}
__global__ void right(const float *in, float *out) {
  float sum = wave_sum(in[threadIdx.x], warpSize);
  if (threadIdx.x % warpSize == 0) atomicAdd(out, sum);
}
__global__ void wrong(const float *in, float *out) {
  float sum = wave_sum(in[threadIdx.x], 32);
  if (threadIdx.x % warpSize == 0) atomicAdd(out, sum);
}
__global__ void overrun(const float *in, float *out) {
  __shared__ float first[128], second[128];
  first[threadIdx.x] = second[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  atomicAdd(out, first[threadIdx.x + int(in[0] < 99)] + second[127 - threadIdx.x]);
}
#define RUN(kernel) extern "C" void run_##kernel(float *in, float *out) { kernel<<<1, 128>>>(in, out); }
RUN(right) RUN(wrong) RUN(overrun)
"""
TESTS = """import ctypes, importlib.util, random, numpy, pytest, torch
@pytest.mark.parametrize("name", ["right", "wrong", "overrun"])
def test_it_runs(name):
    x = torch.randn(128, device="cuda") + torch.rand(128).cuda() + numpy.random.rand() + random.random()
    out = torch.zeros(1, device="cuda")
    run = getattr(ctypes.CDLL(importlib.util.find_spec("k").origin), f"run_{name}")
    run(ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(out.data_ptr()))
"""
TRITON = """import torch, triton, triton.language as tl
@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    at, inside = tl.program_id(0) * width + tl.arange(0, BLOCK), tl.arange(0, BLOCK) < width
    row = tl.load(x + at, mask=inside, other=-float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), mask=inside)
@triton.jit
def product(a, b, out, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at)))
def test_softmax():
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.randn(8, 700, device="cuda", dtype=dtype)
        softmax[(8,)](x, torch.empty_like(x), 700, BLOCK=1024)
def test_product():
    a, b = torch.randn(2, 32, 32, device="cuda", dtype=torch.float16)
    product[(1,)](a, b, torch.empty(32, 32, device="cuda"), N=32)
"""


def test_a_sum_that_assumes_32_lanes_fails_though_every_test_passes(tmp_path):
    write_files(tmp_path / "k", {"setup.py": SETUP, "k.cu": KERNELS, "test_k.py": TESTS})

    def check(*arguments, status):
        return gfxforge("check", "k", "--stock", "--output", "out", *arguments, cwd=tmp_path, status=status).stdout

    said = check("--", "-k", "not overrun", status=1)
    said = re.sub(r"(gets|and|explains) -?[\d.e-]+", r"\1 N", said[said.index("error [width") :])
    assert re.sub(r"amd_hip_atomic.h:\d+", "amd_hip_atomic.h", said) == snapshot("""\
error [width-difference]: from the same inputs, offset 0 of argument 2 gets N on gfx942 (64 lanes) and N on gfx1100 (32 lanes), where rounding explains N
  4 of its 4 bytes differ
  written in kernel wrong(float const*, float*)
    at prefix/rocm/include/hip/amd_detail/amd_hip_atomic.h, in atomicAdd
    inlined at k.cu:12, in wrong
  once, first in test_k.py::test_it_runs[wrong]
  Look above that line for a 32 or a 64 that stands for warpSize, a lane mask in 32 bits, or a shuffle with no width.
architecture  kernels  evidence  result  build
gfx942        3        emulated  passed  stock
gfx1100       3        emulated  passed  stock
widths: gfx942 and gfx1100 DIFFER at 1 place, in 2 launches of 2 kernels
reports: out/report.json, out/junit.xml
""")
    report = json.loads((tmp_path / "out/report.json").read_text())
    ((finding,),) = (comparison["findings"] for comparison in report["widths"])
    assert (report["ok"], report["failed"], finding["file"], finding["line"]) == (False, 0, "k.cu", 12)
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite[@name='widths.gfx942.gfx1100']")
    assert suite.find("testcase/failure").get("type") == "width-difference"

    assert "widths: gfx942 and gfx1100 agree, in 1 launch of 1 kernel\n" in check("--", "-k", "right", status=0)
    assert "the shared arrays `first` and `second`" in check("--gfx", "gfx942", "--", "-k", "overrun", status=1)


def test_tritons_kernels_are_compared_though_their_workgroups_differ(tmp_path):
    setup = 'from setuptools import setup\nsetup(name="t", version="1", py_modules=["test_t"])\n'
    write_files(tmp_path, {"setup.py": setup, "test_t.py": TRITON})
    assert "widths: gfx942 and gfx1100 agree, in 3 launches of 2 kernels\n" in gfxforge("check", tmp_path).stdout


@pytest.mark.parametrize(("package", "least"), [("torch-scatter-rocm", 4000), ("monai-rocm", 2000)])
def test_our_suites_are_compared_and_agree(prefix_with, tmp_path, package, least):
    runs = [widths.Run(gfx, lanes, tmp_path / gfx) for gfx, lanes in (("gfx942", 64), ("gfx1201", 32))]
    for run in runs:
        prefix = prefix_with(package, gfx=run.gfx, specs=("pytest",))
        gfxforge("test", "--prefix", prefix, "--quick", "--output", f"out-{run.gfx}", cwd=tmp_path, env=run.start())
    comparison = widths.compare(*runs)
    assert [finding.text() for finding in comparison.findings] == []
    assert comparison.launches >= least
