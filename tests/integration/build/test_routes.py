"""The cross and native routes on a pybind11 extension. The emulator's PyTorch stands in for a site's."""

import re

import pytest

from gfxforge.build.channel import members, read_index
from support.commands import gfxforge, run
from support.recipes import published

pytestmark = pytest.mark.full

FILES = {
    "pyproject.toml": '[project]\nname = "wave"\nversion = "1"\n',
    "setup.py": """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(ext_modules=[CUDAExtension("wave_ops", ["wave.cu"])], cmdclass={"build_ext": BuildExtension}, py_modules=[])
""",
    "wave.cu": """
#define LANES_IN_A_BLOCK 64
#include <torch/extension.h>
template <class T> __global__ void sine(at::PackedTensorAccessor32<T, 1> x) {
  if (threadIdx.x < x.size(0)) x[threadIdx.x] = T(sinf(x[threadIdx.x])) * x[0];
}
void run(at::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "run", [&] {
    sine<<<1, LANES_IN_A_BLOCK>>>(x.packed_accessor32<scalar_t, 1>());
  });
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("run", run); }
""",
}


def machine_code(package, tools, folder):
    """The disassembly of the package's kernels."""
    folder.mkdir()
    library = folder / "wave_ops.so"
    library.write_bytes(next(data for name, data in members(package, "pkg") if name.endswith(".so")))
    run(tools / "llvm-objdump", "--offloading", library)
    (code_object,) = library.parent.glob("*gfx942")
    return re.findall(r"^\t(.+?)\s*//", run(tools / "llvm-objdump", "-d", code_object).stdout, re.MULTILINE)


def test_both_routes_give_the_same_kernels(tmp_path, prefix_with):
    """The cross route precompiles PyTorch's headers; the native one is a plain compile."""
    site = prefix_with("gfx-toolkit", "gfx-runtime", "gfx942", specs=("numpy", "pytest", "setuptools"))
    project = tmp_path / "project"
    project.mkdir()
    for name, text in FILES.items():
        (project / name).write_text(text)
    gfxforge("add", ".", cwd=project)
    gfxforge("build", "wave", "--gfx", "gfx942", cwd=project)
    gfxforge("build", "wave", "--gfx", "gfx942", "--native", site / "bin/python", cwd=project)
    cross, native = sorted(published(project / "channel", "wave-rocm"), key=lambda file: file.stem[-1])
    assert read_index(native)["depends"] == read_index(cross)["depends"]
    code = machine_code(cross, site / "bin", tmp_path / "cross")
    assert code.count("s_endpgm") >= 3
    assert code == machine_code(native, site / "bin", tmp_path / "native")
