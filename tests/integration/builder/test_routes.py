"""The cross and native routes on a pybind11 extension. The emulator's PyTorch stands in for a site's."""

import re
import uuid

import pytest

from gfxforge.conda.reading import members, read_index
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


def library(package):
    return next(data for name, data in members(package, "pkg") if name.endswith(".so"))


def machine_code(package, tools, folder):
    """The disassembly of the package's kernels."""
    folder.mkdir()
    (folder / "wave_ops.so").write_bytes(library(package))
    run(tools / "llvm-objdump", "--offloading", folder / "wave_ops.so")
    (code_object,) = folder.glob("*gfx942")
    return re.findall(r"^\t(.+?)\s*//", run(tools / "llvm-objdump", "-d", code_object).stdout, re.MULTILINE)


def test_precompiled_headers_new_or_kept_give_the_plain_compiles_kernels(tmp_path, prefix_with):
    """The cross route precompiles PyTorch's headers; the native one is a plain compile."""
    site = prefix_with("gfx-toolkit", "gfx-runtime", "gfx942", specs=("numpy", "pytest", "setuptools"))
    project, env = tmp_path / "project", {"CCACHE_DIR": tmp_path / "ccache"}
    project.mkdir()
    for name, text in FILES.items():
        (project / name).write_text(text)
    gfxforge("add", ".", "--stock", cwd=project)

    def build(*options):
        with (project / "wave.cu").open("a") as source:
            source.write(f"// {uuid.uuid4()}\n")
        gfxforge("build", "wave", "--gfx", "gfx942", *options, cwd=project, env=env)
        return max(published(project / "channel", "wave-rocm"), key=lambda file: file.stem[-1])

    def kept():
        return {file: file.stat().st_mtime_ns for file in tmp_path.glob("ccache/precompiled/*/pch.h.gch")}

    cross, made = build(), kept()
    edited = build()
    assert len(made) == 2 and kept() == made
    assert library(edited) == library(cross)

    native = build("--native", site / "bin/python")
    assert read_index(native)["depends"] == read_index(cross)["depends"]
    code = machine_code(cross, site / "bin", tmp_path / "cross")
    assert code.count("s_endpgm") >= 3
    assert code == machine_code(native, site / "bin", tmp_path / "native")


def test_a_recipe_with_the_layer_builds_natively_without_it(tmp_path, prefix_with):
    site = prefix_with("gfx-toolkit", "gfx-runtime", "gfx942", specs=("numpy", "pytest", "setuptools"))
    kernel = "__global__ void one(int *x) { *x = 1; }\nvoid run(int *x) { one<<<1, 1>>>(x); }\n"
    for name, text in (FILES | {"wave.cu": kernel}).items():
        (tmp_path / name).write_text(text)
    gfxforge("add", ".", "--as-cuda", cwd=tmp_path)
    gfxforge("build", "wave", "--gfx", "gfx942", "--native", site / "bin/python", cwd=tmp_path)
    (package,) = published(tmp_path / "channel", "wave-rocm")
    assert "s_endpgm" in machine_code(package, site / "bin", tmp_path / "native")
