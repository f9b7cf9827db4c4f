"""PyTorch's BLAS and sparse handles. It runs inside a prefix that has those libraries."""

import ctypes
import shutil
from pathlib import Path

import pytest
import torch
from torch.utils import cpp_extension


@pytest.fixture(scope="module")
def library():
    source = shutil.copy(Path(__file__).with_name("handles.cu"), Path.cwd())
    return ctypes.CDLL(cpp_extension.load("handles", [source], is_python_module=False, build_directory="."))


def address(tensor):
    return ctypes.c_void_p(tensor.data_ptr())


def test_a_library_is_loaded_by_its_first_call_and_follows_the_stream(library):
    data = torch.arange(70.0, device="cuda")
    assert "libhipblas" not in Path("/proc/self/maps").read_text()
    assert library.scale(address(data), 70, ctypes.c_float(3)) == 0
    assert data.tolist() == list(range(0, 210, 3))
    library.blas_stream.restype = ctypes.c_void_p
    with torch.cuda.stream(side := torch.cuda.Stream()):
        assert library.blas_stream() == side.cuda_stream


def test_the_sparse_handle(library):
    rows = torch.tensor([0, 0, 2, 2, 2], dtype=torch.int32, device="cuda")
    starts = rows.new_empty(4)
    assert library.compress_rows(address(rows), 5, 3, address(starts)) == 0
    assert starts.tolist() == [0, 2, 2, 5]
