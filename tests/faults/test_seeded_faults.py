"""Shows that the MONAI suite bites: each fault goes into a copy of the kernels' source, and must fail it."""

import re
import shutil
import tarfile
from dataclasses import dataclass

import pytest

from gfxforge.recipes.sources import read_sources
from support.commands import ROOT, gfxforge, run
from support.environments import run_suites

# Only the changed file is compiled. The installed library becomes a dependency of the new one, which comes first in
# the search for symbols, and so replaces that file's functions.
BUILD = """
import sys, torch
from torch.utils.cpp_extension import load
source, include, installed, folder = sys.argv[1:]
load(
    "_C", [source], extra_include_paths=[include], build_directory=folder, is_python_module=False,
    extra_cuda_cflags=["-DWITH_CUDA", "-DAT_PARALLEL_OPENMP=1", "-DMONAI_TORCH_VERSION=20000"],
    extra_ldflags=["-Wl,--no-as-needed", installed],
)
"""


@dataclass(frozen=True)
class Fault:
    file: str
    right: str
    wrong: str
    tests: str
    symptom: str = "is off by"


LLTM, GMM = "csrc/lltm/lltm_cuda.cu", "_extensions/gmm/gmm_cuda.cu"
BARRIER = "      s_matrix_component[warp_index] = matrix_component;\n    }\n\n"
FAULTS = {
    "off-by-one bound": Fault(LLTM, "c < gates.size(2)", "c <= gates.size(2)", "test_lltm", "bad-access"),
    "wrong sign": Fault(LLTM, "return 1 - (t * t);", "return 1 + (t * t);", "test_lltm"),
    "dropped barrier": Fault(GMM, f"{BARRIER}    __syncthreads();", BARRIER, "one_gaussian"),
    # Folding by half the wavefront is right only where that is 16 lanes.
    "32-lane assumption": Fault(
        GMM, "__SHFL_DOWN(matrix_component, 16)", "__SHFL_DOWN(matrix_component, warpSize / 2)", "one_gaussian"
    ),
    "non-atomic add": Fault(
        "csrc/utils/resample_utils.h", "::gpuAtomicAdd(ptr + offset, value);", "ptr[offset] += value;", "push-2d"
    ),
}


@pytest.fixture
def folder(tmp_path_factory):
    """The same path for every fault, so that ccache knows the files that a fault leaves alone."""
    path = tmp_path_factory.getbasetemp() / "mutant"
    shutil.rmtree(path, ignore_errors=True)
    return path


def overlay(fault, prefix, folder):
    """A folder for PYTHONPATH with a copy of the installed MONAI that has the fault."""
    (installed,) = prefix.glob("lib/python3.??/site-packages/monai")
    copy = shutil.copytree(installed, folder / "overlay/monai", ignore=shutil.ignore_patterns("_C.so"))
    (sdist,) = read_sources(ROOT / "recipes/monai-rocm")
    sdist.stage(folder)
    with tarfile.open(folder / sdist.file) as archive:
        archive.extractall(folder, [member for member in archive if "/csrc/" in member.name], filter="data")
    (csrc,) = folder.glob("monai-*/monai/csrc")

    file = (copy if fault.file == GMM else csrc.parent) / fault.file
    assert fault.right in file.read_text()
    file.write_text(file.read_text().replace(fault.right, fault.wrong))
    if fault.file == GMM:
        shutil.copy(installed / "_C.so", copy)
    else:
        source = file if file.suffix == ".cu" else csrc / "resample/pushpull_cuda.cu"
        (folder / "build").mkdir()
        run(prefix / "bin/python", "-c", BUILD, source, csrc, installed / "_C.so", folder / "build")
        shutil.copy(folder / "build/_C.so", copy)
    return copy.parent


def run_with(fault, prefix, folder, status):
    env = {"PYTHONPATH": f"{ROOT / 'src'}:{overlay(fault, prefix, folder)}"}
    return run_suites(prefix, folder, "--suite=monai", "--quick", "-k", fault.tests, env=env, status=status)


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(name, monai_prefix, folder):
    report = run_with(FAULTS[name], monai_prefix(), folder, status=1)
    failures = [case["message"] for case in report["tests"] if case["outcome"] == "failed"]
    assert any(FAULTS[name].symptom in message for message in failures), failures or report["findings"]


# It only calls the operators, and looks at no result.
UNCHECKED = """
import torch
from monai.networks.layers import GaussianMixtureModel, grid_push
grid_push(torch.rand(1, 1, 24, 24).cuda(), 3 * torch.rand(1, 24, 24, 2).cuda(), [4, 4])
labels = torch.randint(2, (1, 1, 1024)).int().cuda()
GaussianMixtureModel(channel_count=3, mixture_count=2, mixture_size=1).learn(torch.rand(1, 3, 1024).cuda(), labels)
"""


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("dropped barrier", r"\[lds-race\].*\n.*\n.*in kernel .*CovarianceReductionKernel"),
        ("non-atomic add", r"\[global-race\].*\n.*\n.*in kernel .*pushpull_kernel"),
        (None, r"sanitizer: no findings"),
    ],
)
def test_the_sanitizer_needs_no_check_of_values(name, finding, monai_prefix, folder):
    prefix = monai_prefix()
    paths = [ROOT / "src", *([overlay(FAULTS[name], prefix, folder)] if name else [])]
    command = ["emulate", "--prefix", prefix, "--gfx", "gfx942", "--sanitize", "--", "python", "-c", UNCHECKED]
    done = gfxforge(*command, env={"PYTHONPATH": ":".join(map(str, paths))}, status=int(bool(name)))
    assert re.search(finding, done.stdout + done.stderr)


def test_the_same_steps_with_no_fault_pass(monai_prefix, folder):
    report = run_with(Fault(LLTM, "return", "return", "test_lltm or one_gaussian"), monai_prefix(), folder, status=0)
    assert report["kernels"]["launched"] == report["kernels"]["total"] == 4
