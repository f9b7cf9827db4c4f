"""Quanto's AWQ products against PyTorch's. The package loads them only where `torch.version.cuda` is set."""

from pathlib import Path

import pytest
import torch
from optimum.quanto.library import extensions
from optimum.quanto.tensor.weights.awq import AWQPackedTensor, AWQPacking
from torch.utils.cpp_extension import load


@pytest.fixture(scope="module")
def kernels():
    folder = Path(extensions.__file__).with_name("cuda")
    sources = [str(path) for path in sorted(folder.rglob("*")) if path.suffix in (".cu", ".cpp")]
    options = ["--expt-extended-lambda", "--use_fast_math", "-DQUANTO_CUDA_ARCH=800"]
    return load("quanto_cuda", sources, extra_cuda_cflags=options)


@pytest.mark.parametrize("rows", [4, 32])
def test_awq(kernels, rows):
    torch.manual_seed(0)
    x, codes = torch.randn(rows, 256).half(), torch.randint(16, (128, 256), dtype=torch.uint8)
    scales, shifts = (torch.rand(2, 2, 128) / 16).half()
    packed = AWQPackedTensor.pack(codes.cuda(), packing=AWQPacking.V2)._data
    given = x.cuda(), packed, scales.cuda(), shifts.cuda()
    found = kernels.awq_v2_gemv_f16i4(*given, rows, 128, 256, 128) if rows < 8 else kernels.awq_v2_gemm_f16i4(*given)
    wanted = x.float() @ (codes.T.view(2, 128, 128) * scales[:, None].float() + shifts[:, None]).flatten(0, 1)
    assert (found.cpu() - wanted).abs().max() < 0.01 * wanted.abs().max()
