"""`check` on each kind of project, and its verdict on each kind of failure."""

import json
import re
import uuid
from xml.etree import ElementTree

import pytest

from support.commands import gfxforge, run

pytestmark = pytest.mark.full

KERNEL = """#include <{runtime}>
{head}
__global__ void bump(float *x) {{
  {body}
}}
extern "C" int run(float *x) {{ bump<<<1, 64>>>(x); {tail} return 0; }}
"""
SETUP = """import shutil
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
modules = [CUDAExtension("bump", ["bump.cu"], {options})] if shutil.which("nvcc") else []
setup(name="bump", version="1", ext_modules=modules, cmdclass={{"build_ext": BuildExtension}})
"""
TEST = """import ctypes, importlib.util, torch
{load}
def test_bump():
    x = torch.ones(64, device="cuda")
    assert ctypes.CDLL(path).run(ctypes.c_void_p(x.data_ptr())) == 0
    torch.testing.assert_close(x.cpu(), torch.full([64], 2.0))
"""
BUILT = 'path = importlib.util.find_spec("bump").origin'
SCIKIT_BUILD = """[build-system]
requires = ["scikit-build-core"]
build-backend = "scikit_build_core.build"
[project]
name = "bump"
version = "1"
"""
CMAKE = """cmake_minimum_required(VERSION 3.24)
project(bump LANGUAGES CXX {language})
{more}
set_target_properties(bump PROPERTIES PREFIX "")
install(TARGETS bump DESTINATION .)
"""


def project(folder, head="", body="x[threadIdx.x] += 1;", tail="", options="", load=BUILT, **others):
    files = {
        "bump.cu": KERNEL.format(runtime=others.pop("runtime", "cuda_runtime.h"), head=head, body=body, tail=tail),
        "setup.py": None if "CMakeLists.txt" in others else SETUP.format(options=options),
        "tests/test_bump.py": TEST.format(load=load),
    }
    for name, text in (files | others).items():
        if text is not None:
            (folder / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "project" / name).write_text(text)
    return folder / "project"


def check(source, *arguments, status):
    return gfxforge("check", source, "--gfx", "gfx942", *arguments, status=status)


def cmake(language, more):
    return {"pyproject.toml": SCIKIT_BUILD, "CMakeLists.txt": CMAKE.format(language=language, more=more)}


KINDS = {
    "cmake-cuda-in-two-files": {
        "head": "extern __device__ float one();",
        "body": "x[threadIdx.x] += one();",
        "one.cu": "__device__ float one() { return 1; }",
        **cmake(
            "CUDA",
            "find_package(CUDAToolkit REQUIRED)\nadd_library(bump MODULE bump.cu one.cu)\n"
            "target_link_libraries(bump CUDA::cudart)\n"
            "target_include_directories(bump PRIVATE /usr/local/cuda/include)\n"
            "set_target_properties(bump PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES native)",
        ),
    },
    "cmake-hip": cmake(
        "HIP",
        "find_package(hip REQUIRED)\nadd_library(bump MODULE bump.cu)\ntarget_link_libraries(bump hip::host)\n"
        "set_source_files_properties(bump.cu PROPERTIES LANGUAGE HIP)",
    )
    | {"runtime": "hip/hip_runtime.h"},
    "compiled-at-import": {
        "setup.py": "from setuptools import setup; setup(name='bump', version='1', py_modules=[])",
        "load": "from torch.utils.cpp_extension import load\npath = load('bump', ['bump.cu'], is_python_module=False)",
    },
    "triton-alone": {
        "bump.cu": None,
        "setup.py": "from setuptools import setup; setup(name='bump', version='1', install_requires=['triton'])",
        "tests/test_bump.py": "import torch, triton, triton.language as tl\n@triton.jit\ndef fill(x):\n"
        "    tl.store(x + tl.arange(0, 64), 3.0)\ndef test_fill():\n    x = torch.zeros(64, device='cuda')\n"
        "    fill[(1,)](x)\n    assert x.sum().item() == 192\n",
    },
    "stable-abi": {
        "head": "#include <torch/csrc/inductor/aoti_torch/c/shim.h>",
        "tail": "void *stream; if (aoti_torch_get_current_cuda_stream(0, &stream)) return 1;",
    },
    "cublas": {
        "head": "#include <cublas_v2.h>",
        "body": "",
        "tail": "cublasHandle_t blas; cublasCreate(&blas); float two = 2; cublasSscal(blas, 64, &two, x, 1);",
        "options": "libraries=['cublas']",
    },
    "cufft": {
        "head": "#include <cufft.h>",
        "tail": "cufftHandle plan; if (cufftPlan1d(&plan, 8, CUFFT_C2C, 1)) return 1;",
    },
    "cmake-linking-python": cmake(
        "CUDA",
        "find_package(Python REQUIRED Development)\nadd_library(bump MODULE bump.cu)\n"
        "target_link_libraries(bump Python::Python)",
    )
    | {"head": "#include <Python.h>", "tail": "if (!Py_IsInitialized()) return 1;"},
    "a-plug-in-inside-its-requirement": {
        "setup.py": SETUP.format(options="").replace(
            "cmdclass", "packages=['tqdm.bump'], install_requires=['tqdm'], cmdclass"
        ),
        "tqdm/bump/__init__.py": "from tqdm import trange",
        "load": f"import tqdm.bump\n{BUILT}",
    },
    "torchaudio": {
        "setup.py": SETUP.format(options="").replace("cmdclass", "install_requires=['torchaudio'], cmdclass"),
        "load": f"import torchaudio.transforms\n{BUILT}",
    },
    "a-plug-in-of-pytests-in-another-extra": {
        "setup.py": SETUP.format(options="").replace(
            "cmdclass", "extras_require={'dev': ['pytest-timeout']}, cmdclass"
        ),
        "pytest.ini": "[pytest]\ntimeout = 300\nfilterwarnings = error::pytest.PytestConfigWarning",
    },
    "a-newer-setuptools": {"pyproject.toml": "[build-system]\nrequires = ['setuptools>=83', 'torch']"},
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_passes(tmp_path, kind):
    assert re.search(r"gfx942 +1 +emulated +passed", check(project(tmp_path, **KINDS[kind]), status=0).stdout)


def test_a_git_url_is_checked_and_built_once(tmp_path):
    tree = project(tmp_path, head=f"// {uuid.uuid4()}")
    for words in (["init"], ["add", "."], ["commit", "-m", "one"]):
        run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words, cwd=tree)
    assert "compiling file 1 of 1: bump.cu" in check(f"git+{tree.as_uri()}", status=0).stderr
    assert "making the project's wheel" not in check(f"git+{tree.as_uri()}", status=0).stderr


def test_a_failure_is_shown_whole_and_reported(tmp_path):
    tree = project(tmp_path, body="\n#if __CUDA_ARCH__ >= 600\n  x[threadIdx.x] += 1;\n#endif")
    (tree / "setup.py").write_text(SETUP.format(options="").replace('shutil.which("nvcc")', "True"))
    said = check(tree, "--stock", "--output", tmp_path / "out", status=1).stdout
    for part in (
        "[cuda-arch-guard]: bump.cu:5",
        "Mismatched elements: 64 / 64",
        "tests/test_bump.py:6",
        "The whole log",
    ):
        assert part in said
    assert "launched bump(float*) at bump.cu:3" in said
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["ok"], report["failed"], report["findings"][0]["code"]) == (False, 1, "cuda-arch-guard")
    assert "Mismatched" in ElementTree.parse(tmp_path / "out/junit.xml").find(".//failure").text


@pytest.mark.parametrize(("call", "status"), [("misspelt(x);", 1), ("cudaInitDevice(0, 0, 0);", 3)])
def test_a_compile_error_is_laid_at_the_right_door(tmp_path, call, status):
    said = check(project(tmp_path, body=call), status=status).stdout
    assert "[build-failed]: bump.cu:4: use of undeclared identifier" in said
    assert ("[beyond-gfxforge]" in said) == (status == 3)


@pytest.mark.parametrize(
    ("call", "finding"),
    [
        ("import subprocess; subprocess.run('nvidia-smi')", "beyond-gfxforge"),
        ("torch.cuda._sleep(10**9); assert not torch.cuda.current_stream().query()", "beyond-emulator"),
    ],
)
def test_a_test_that_needs_nvidias_driver_or_a_busy_card_is_not_validated(tmp_path, call, finding):
    said = check(project(tmp_path, load=f"{BUILT}\ndef test_other(): {call}"), status=3).stdout
    assert f"[{finding}]" in said and "1 passed, 0 failed, 1 skipped" in said


def test_a_module_that_cannot_be_had_stops_only_the_tests_that_use_it(tmp_path):
    load = f"{BUILT}\nfrom bumps_private_reference import exact\ndef test_exact(): exact.bump(1)"
    said = check(project(tmp_path, load=load), status=3).stdout
    assert "[missing-module]" in said
    assert "1 passed, 0 failed, 1 skipped" in said


def test_a_compile_error_that_the_project_catches_is_shown(tmp_path):
    kind = KINDS["compiled-at-import"]
    load = kind["load"].replace("\npath = ", "\ntry: path = ") + "\nexcept RuntimeError: path = None"
    said = check(project(tmp_path, **kind | {"load": load, "body": "misspelt(x);"}), status=1).stdout
    assert "[build-failed]: bump.cu:4: use of undeclared identifier 'misspelt'" in said


def test_unittest_runs_test_cases_alone(tmp_path):
    cases = (
        "import unittest\nclass Bump(unittest.TestCase):\n    def test_it(self): test_bump()\ndef test_helper(x): 1 / 0"
    )
    tree = project(tmp_path, load=f"{BUILT}\n{cases}")
    assert "1 passed, 0 failed" in check(tree, "--unittest", "--", "discover", "-s", "tests", status=0).stdout


def test_requirements_that_cannot_be_met_are_let_go_one_by_one(tmp_path):
    lines = ["einops>=999", f"helper @ {(tmp_path / 'absent.whl').as_uri()}", "tqdm"]
    tree = project(tmp_path, load=f"import einops, tqdm\n{BUILT}")
    (tree / "setup.py").write_text(SETUP.format(options="").replace("cmdclass", f"install_requires={lines}, cmdclass"))
    said = check(tree, status=0).stdout
    assert "[relaxed]: there is no einops>=999" in said and "[not-installed]: helper" in said
