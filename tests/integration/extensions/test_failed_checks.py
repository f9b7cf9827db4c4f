"""What a maintainer reads when `check` fails: its status and its whole output, on the smallest projects."""
# ruff: noqa: E501

import json
import re
from xml.etree import ElementTree

from inline_snapshot import snapshot

from support.commands import gfxforge
from support.sites import write_files

SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="k", version="1", ext_modules=[CUDAExtension("k", ["k.cu"])], cmdclass={"build_ext": BuildExtension})
"""
FAULTY = """#include <cuda_runtime.h>
__global__ void fill(float *x) { x[threadIdx.x] = __shfl_sync(~0u, 1.0f, 0); }
__global__ void total(float *x) { if (!threadIdx.x) *x += 1; }
extern "C" void run_fill(float *x, int count) { fill<<<1, count>>>(x); }
extern "C" void run_total(float *x, int count) { total<<<count, 32>>>(x); }
"""
TESTS = """import ctypes, importlib.util, os, torch
def run(name, count):
    x = torch.zeros(8, device="cuda")
    getattr(ctypes.CDLL(importlib.util.find_spec("k").origin), name)(ctypes.c_void_p(x.data_ptr()), count)
    return x.sum().item()
def test_overrun_in_a_child():
    if not os.fork():
        try: run("run_fill", 32)
        finally: os._exit(0)
    os.wait()
def test_race(): assert run("run_total", 2) == 2
def test_wrong_sum():
    if run("run_fill", 8) != 9: raise ValueError("not 9")
"""


def check(tmp_path, files, *arguments):
    write_files(tmp_path / "k", {"setup.py": SETUP} | files)
    done = gfxforge("check", "k", "--gfx", "gfx942", *arguments, cwd=tmp_path, status=None)
    said = re.sub(r"(runtime loaded:|whole log is) .*", r"\1 PATH", done.stdout)
    # These depend on the compiler's choice of registers, and on the order of the waves.
    said = re.sub(r"\d+ times,", "N times,", re.sub(r"(global_store_dword) .*(?= by )", r"\1", said))
    return done.returncode, re.sub(r"\b0x[0-9a-f]{8,}", "ADDRESS", said)


def test_a_rocm_path_that_amds_compiler_refuses(tmp_path):
    source = f"#ifdef USE_ROCM\n#define LANES 64\n#endif\n{FAULTY}"
    assert check(tmp_path, {"k.cu": source}) == snapshot(
        (
            1,
            """\
error [build-failed]: k.cu:5: static assertion failed due to requirement 'sizeof(unsigned int) == 8': The mask must be a 64-bit integer. Implicitly promoting a smaller integer is almost always an error.
    __global__ void fill(float *x) { x[threadIdx.x] = __shfl_sync(~0u, 1.0f, 0); }
  (met inside hip/amd_detail/amd_warp_sync_functions.h)
  AMD's compiler refuses a 32-bit mask, as a wavefront may have 64 lanes.
  Under `#ifdef USE_ROCM` drop the mask and `_sync`, or pass ~0ull if all 64 lanes take part.
  Code that counts on warps of 32 also needs a width of 32 in each shuffle.
  With --as-cuda, gfxforge's CUDA layer builds the project as it is written for NVIDIA.
  The whole log is PATH
architecture  kernels  evidence  result  build
gfx942        0        none      failed  stock
""",
        )
    )


def test_a_library_that_the_layer_lacks(tmp_path):
    source = "#ifdef USE_ROCM\n#error NVIDIA only\n#endif\n#include <cudnn.h>\n"
    assert check(tmp_path, {"k.cu": source}) == snapshot(
        (
            3,
            """\
error [build-failed]: k.cu:4: 'cudnn.h' file not found
    #include <cudnn.h>
  The whole log is PATH
error [cudnn]: k.cu:4: it uses cuDNN, which neither ROCm nor gfxforge has.
  Leave that code out of a build for AMD GPUs, and use PyTorch's own operator or MIOpen there.
error [beyond-gfxforge]: gfxforge cannot build it: nothing stands in for cuDNN.
architecture  kernels  evidence  result         build
gfx942        0        none      not validated  gfxforge
""",
        )
    )


def test_a_fault_in_a_child_a_race_and_a_wrong_value(tmp_path):
    assert check(tmp_path, {"k.cu": FAULTY, "test_k.py": TESTS}, "--output", "out") == snapshot(
        (
            1,
            """\

___ test_k.py::test_overrun_in_a_child ___
  gfxforge emulator: bad-access: write of 4 bytes at ADDRESS, outside an allocation of 32 bytes (made at test_k.py:3 in run), at offset 32
    global_store_dword by workgroup (0, 0, 0), wave 0, lane 8: thread (8, 0, 0)
      in kernel fill(float*)
      at k.cu:2, in fill
  launched fill(float*) at k.cu:2


___ test_k.py::test_wrong_sum ___
  ValueError: not 9

  test_k.py:13: in test_wrong_sum
      if run("run_fill", 8) != 9: raise ValueError("not 9")
                                  ^^^^^^^^^^^^^^^^^^^^^^^^^
  E   ValueError: not 9
  launched fill(float*) at k.cu:2

FAILED tree/test_k.py::test_overrun_in_a_child
  gfxforge emulator: bad-access: write of 4 bytes at ADDRESS, outside an allocation of 32 bytes (made at test_k.py:3 in run), at offset 32
FAILED tree/test_k.py::test_wrong_sum
  ValueError: not 9
error [global-race]: two workgroups access offset 0 of an allocation of 32 bytes (made at test_k.py:3 in run), and nothing orders them
  read of 4 bytes by workgroup (1, 0, 0), wave 0
    in kernel total(float*)
    at k.cu:3, in total
  write of 4 bytes by workgroup (0, 0, 0), wave 0
    in kernel total(float*)
    at k.cu:3, in total
  N times, first in test_k.py::test_race
  Make both accesses atomic, or order them: within a workgroup by __syncthreads(), and between workgroups by __threadfence() and then an atomic flag.
sanitizer: 2 findings (1 bad-access, 1 global-race)
runtime loaded: PATH
emulator (gfxforge emulated gfx942): 1 passed, 2 failed, 0 skipped, 0 failed as expected
launched 2 of 2 kernels, and 2 of 2 templates by type
The whole log is PATH
This is a gfxforge build, through its CUDA layer. `--stock` shows what `pip install .` does on ROCm.
  it needed warps of 32 lanes: __shfl_sync at k.cu:2
architecture  kernels  evidence   result  build
gfx942        2        inspected  failed  gfxforge
reports: out/report.json, out/junit.xml
""",
        )
    )
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["ok"], report["build"]) == (False, "gfxforge")
    assert {"kind": "warp", "file": "k.cu", "line": 2, "text": "__shfl_sync"} in report["help"]
    failures = {failure.get("type") for failure in ElementTree.parse(tmp_path / "out/junit.xml").iter("failure")}
    assert failures == {"failed", "bad-access", "global-race"}
