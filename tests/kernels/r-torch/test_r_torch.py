"""R torch, through the prefix's own Rscript, with no activation."""

import subprocess
import sys
from pathlib import Path

import pytest


def rscript(*arguments):
    result = subprocess.run([Path(sys.prefix, "bin/Rscript"), *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_adding_one(device):
    where, *values = rscript(Path(__file__).with_name("add_one.R"), device)
    assert (where, [float(value) for value in values]) == (device, list(range(2, 102)))


def test_lantern_was_built_with_its_gpu_code():
    # A CPU-only lantern adds on the GPU too, if its libtorch can. But it has no allocator hook, and this throws.
    major, _ = rscript("-e", "cat(torch::cuda_get_device_capability(0))")
    assert int(major) >= 9
