"""The extensions that were added with `gfxforge add`, on every architecture."""

import json

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from support.commands import gfxforge
from support.environments import run_suites

pytestmark = pytest.mark.full
SUITES = {"torch-scatter": ["torch-scatter", "torch-scatter-upstream"], "causal-conv1d": ["causal-conv1d"]}
CATALOGUE = ["deepspeed", "flash-attn", "gsplat", "mamba-ssm", "mmcv", "torch-cluster", "torch-sparse"]


@pytest.mark.parametrize("gfx", ["gfx942", "gfx90a"])
@pytest.mark.parametrize("name", CATALOGUE)
def test_the_catalogue_passes_in_the_emulator(prefix_with, tmp_path, name, gfx):
    prefix = prefix_with(f"{name}-rocm", gfx, gfx=gfx, specs=("pytest", "numpy"))
    report = run_suites(prefix, tmp_path, "--suite", name, "--require", "emulator")
    assert (report["gfx"], report["evidence"], report["skipped"]) == (gfx, "emulated", 0)


@pytest.mark.parametrize("gfx", ["gfx942", "gfx90a", "gfx950"])
@pytest.mark.parametrize("name", SUITES)
def test_its_suites_pass_in_the_emulator(prefix_with, tmp_path, name, gfx):
    prefix = prefix_with(f"{name}-rocm", gfx=gfx, specs=("pytest", "numpy"))
    options = ["--require", "emulator", "--devices", 2, "--json"]
    report = json.loads(gfxforge("test", "--prefix", prefix, *options, cwd=tmp_path).stdout)
    assert not [case for case in report["tests"] if "test_multi_gpu" in case["name"] and case["outcome"] != "passed"]
    assert (report["gfx"], report["evidence"]) == (gfx, "emulated")
    assert {case["suite"] for case in report["tests"] if case["outcome"] == "passed"} >= set(SUITES[name])


@pytest.mark.parametrize("name", SUITES)
def test_it_builds_for_32_lanes(build_packages, name):
    assert audit(build_packages(name, gfx="gfx1100")[f"{name}-rocm"], Target("gfx1100"), exact=True, kernels=0).ok
