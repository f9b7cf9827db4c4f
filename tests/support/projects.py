"""A small CUDA extension whose setup.py has the habits of real ones, and knows nothing of ROCm."""

FILES = {
    "LICENSE": "Permission is hereby granted, free of charge, to any person obtaining a copy of this software.\n",
    "pyproject.toml": """
[build-system]
requires = ["setuptools", "torch"]
build-backend = "setuptools.build_meta"

[tool.pytest.ini_options]
addopts = "--strict-markers"
markers = ["gpu"]
""",
    "setup.py": """
import os, subprocess, urllib.error, urllib.request
import torch
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CUDAExtension

try:
    urllib.request.urlretrieve("http://127.0.0.1:9/prebuilt-1-py3-none-any.whl")
except urllib.error.HTTPError:
    pass
modules = []
if torch.cuda.is_available() and CUDA_HOME and os.getenv("LANES_FORCE_CUDA", "FALSE") == "TRUE":
    assert "release 12" in subprocess.check_output([f"{CUDA_HOME}/bin/nvcc", "-V"], text=True)
    assert "HIP version" in subprocess.check_output(["hipcc", "--version"], text=True)
    capability = "%d%d" % torch.cuda.get_device_capability()
    flags = {"nvcc": ["-gencode", f"arch=compute_{capability},code=sm_{capability}", "--use_fast_math", "-lineinfo"]}
    modules = [
        CUDAExtension("lanes._total", ["csrc/total.cu"], libraries=["cudart"], extra_compile_args=dict(flags)),
        CUDAExtension("lanes.more._double", ["csrc/double.cu"], extra_compile_args=dict(flags)),
    ]
setup(
    name="Lanes",
    version="0.3",
    description="Sums: '$(rm x)' ${{ here }} #1",
    packages=["lanes", "lanes.more"],
    install_requires=["torch>=2", "numpy>=1.24", "msgpack", "nvidia-cudnn-cu12", "colorama; os_name == 'nt'"],
    ext_modules=modules,
    cmdclass={"build_ext": BuildExtension},
)
""",
    "csrc/module.h": """
#include <Python.h>
#include <cuda_runtime.h>

// A module whose function `run` launches KERNEL on one block, with two addresses.
#define MODULE(NAME, KERNEL) \\
  static PyObject *run(PyObject *, PyObject *arguments) { \\
    unsigned long long in, out; int count; \\
    if (!PyArg_ParseTuple(arguments, "KKi", &in, &out, &count)) return nullptr; \\
    void *values[] = {&in, &out}; \\
    (void)cudaLaunchKernel((const void *)KERNEL, dim3(1), dim3(count), values, 0, 0); \\
    Py_RETURN_NONE; \\
  } \\
  static PyMethodDef methods[] = {{"run", run, METH_VARARGS, ""}, {}}; \\
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, #NAME, "", -1, methods}; \\
  PyMODINIT_FUNC PyInit_##NAME() { return PyModule_Create(&definition); }
""",
    "csrc/total.cu": """#include "module.h"
__global__ void total(const float *in, float *out) {
  float value = in[threadIdx.x];
  for (int offset = warpSize / 2; offset; offset /= 2) value += __shfl_down(value, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(out, value);
}
MODULE(_total, total)
""",
    "csrc/double.cu": """#include "module.h"
__global__ void twice(const float *in, float *out) {
  out[threadIdx.x] = 2 * in[threadIdx.x];
}
MODULE(_double, twice)
""",
    "lanes/more/__init__.py": "",
    "lanes/__init__.py": """
import torch
from lanes import _total
from lanes.more import _double

def _call(module, x, out):
    module.run(x.data_ptr(), out.data_ptr(), x.numel())
    torch.cuda.synchronize()
    return out

def total(x):
    return _call(_total, x, x.new_zeros(()))

def twice(x):
    return _call(_double, x, torch.empty_like(x))
""",
    "tests/test_lanes.py": """
import lanes, torch

def test_total():
    assert lanes.total(torch.arange(128.0).cuda()).item() == 127 * 64

def test_twice():
    assert lanes.twice(torch.arange(70.0).cuda()).tolist() == list(range(0, 140, 2))

def test_without_a_kernel():
    assert lanes.total.__name__ == "total"
""",
}


def write_project(folder, **edits):
    """`edits` maps a file's stem to the (old, new) texts to replace in it."""
    for name, text in FILES.items():
        path = folder / name
        old, new = edits.get(path.stem, ("", ""))
        assert old in text
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(old, new) if old else text)
    return folder
