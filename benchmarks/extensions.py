"""What an extension's maintainer waits for, as ratios of CPU time in one run. The toolkit is installed beforehand.

`modules` builds torch-cluster, which has 18 small ones, against a sample of its plain setup.py. `rerun` checks a
one-file extension three times: new, unchanged and edited.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from build import PLAIN_FLAGS, Cost, measure, unpack

from gfxforge import matrix
from gfxforge.builder import runner
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import paths, process
from gfxforge.recipes.sources import from_pypi
from gfxforge.scaffold import backend

GFX = "gfx942"
CLUSTER = (
    "torch-cluster",
    "torch_cluster-1.6.3.tar.gz",
    "78d5a930a5bbd0d8788df8c6d66addd68d6dd292fe3edb401e3dacba26308152",
)
# Runs setup.py on one module for the CPU and one for the GPU, and notes which share of the files they hold.
SAMPLED = """import json, runpy, setuptools
def setup(*, ext_modules, **rest):
    sample = [module for module in ext_modules if "_knn_" in module.name]
    files = lambda modules: sum(len(module.sources) for module in modules)
    json.dump(files(sample) / files(ext_modules), open("share.json", "w"))
    whole(ext_modules=sample, **rest)
whole, setuptools.setup = setuptools.setup, setup
runpy.run_path("setup.py", run_name="__main__")
"""
ONE_FILE = {
    "setup.py": """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="bump", ext_modules=[CUDAExtension("bump", ["bump.cu"])], cmdclass={"build_ext": BuildExtension})
""",
    "bump.cu": """#include <torch/extension.h>
__global__ void bump(float *x) { x[threadIdx.x] += 1; }
void run(torch::Tensor x) { bump<<<1, x.numel()>>>(x.data_ptr<float>()); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("run", run); }
""",
    "test_bump.py": """import torch, bump
def test_bump():
    bump.run(x := torch.ones(64, device="cuda"))
    assert x.sum() > 64
""",
}


def plain(title: str, tree: Path, prefix: Path, script: Sequence[str] = ("setup.py",)) -> Cost:
    """With GCC and the same clang, and no cache or precompiled header."""
    env = {"PATH": f"{prefix / 'bin'}:{os.defpath}", "HOME": str(tree), "MAX_JOBS": str(runner.jobs())}
    env |= {"HIPCC_COMPILE_FLAGS_APPEND": PLAIN_FLAGS, "CCACHE_DISABLE": "1", "GFXFORGE_CUDA_COMPAT": "0"}
    env |= {"CC": "x86_64-conda-linux-gnu-gcc", "CXX": "x86_64-conda-linux-gnu-g++"}
    return measure(title, [prefix / "bin/python", *script, "build_ext", "--inplace"], tree, env)


def goal(title: str, ratio: float, most: float) -> bool:
    print(f"{title}: {ratio:.2f}, and the goal is at most {most}")
    return ratio <= most


def modules(prefix: Path, work: Path) -> bool:
    sdist = from_pypi(*CLUSTER)
    command: process.Command = [prefix / "bin/gfx-build-extension", GFX, "--wheel", work / "wheel"]
    started = time.monotonic()
    ours = measure("ours", command, unpack(sdist, work / "ours"), process.environment(CCACHE_DIR=str(work / "cache")))
    print(f"cores busy: {ours.cpu / (time.monotonic() - started):.1f} of {runner.jobs()}")
    tree = unpack(sdist, work / "plain")
    sample = plain("setup.py, two modules", tree, prefix, ["-c", SAMPLED])
    share = float((tree / "share.json").read_text())
    print(f"the sample has {share:.0%} of the files")
    return goal("ours / setup.py", ours.cpu / (sample.cpu / share), 0.3)


def rerun(prefix: Path, work: Path) -> bool:
    for tree in (work / "ours", work / "plain"):
        tree.mkdir()
        for name, text in ONE_FILE.items():
            (tree / name).write_text(text)
    # A project that has not been seen. The log of `measure` lies outside it.
    (work / "ours/README").write_text(str(work))
    env = process.environment(PYTHONPATH=str(paths.PACKAGE.parent), CCACHE_DIR=str(work / "cache"))
    check: process.Command = [sys.executable, "-m", "gfxforge", "check", work / "ours", "--gfx", GFX]
    first, second = measure("first check", check, work, env), measure("second check", check, work, env)
    (work / "ours/bump.cu").write_text(ONE_FILE["bump.cu"].replace("+= 1", "+= 2"))
    edited = measure("check after an edit", check, work, env)
    compiling = plain("the file's plain compile", work / "plain", prefix)
    tests = measure("its tests", [prefix / "bin/python", "-m", "pytest"], work / "plain", process.environment())
    unchanged = goal("second check less the tests / first", (second.cpu - tests.cpu) / first.cpu, 0.1)
    return goal("edited check less the tests / compile", (edited.cpu - tests.cpu) / compiling.cpu, 1.3) and unchanged


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["modules", "rerun"])
    part = {"modules": modules, "rerun": rerun}[parser.parse_args().part]
    data = matrix.load()
    card = data.select([GFX], data.stack())[0]
    prefix = emulated_prefix([*backend.TOOLKIT, GFX], card, data.stack(), backend.UNDECLARED)
    with tempfile.TemporaryDirectory(dir=paths.cache_dir("work")) as folder:
        sys.exit(0 if part(prefix, Path(folder)) else 1)
