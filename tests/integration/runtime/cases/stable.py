"""An extension on the stable ABI, whose GPU half only a ROCm build declares. It runs inside a prefix."""

import shutil
from pathlib import Path

import pytest
import torch
from torch.utils import cpp_extension


def test_it_launches_and_checks_its_launch():
    source = shutil.copy(Path(__file__).with_name("stable.cu"), Path.cwd())
    cpp_extension.load("stable", [source], extra_cuda_cflags=["-O1"], is_python_module=False, build_directory=".")
    data = torch.ones(8, device="cuda")
    torch.ops.stable_example.add_one(data, 8)
    assert data.tolist() == [2] * 8
    with pytest.raises(RuntimeError, match="add_one_kernel"):
        torch.ops.stable_example.add_one(data, 5000)
