"""Quanto's AWQ product against PyTorch's. The package loads it only where `torch.version.cuda` is set."""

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


def test_awq(kernels):
    """With fewer columns it prefetches past the weights, and its product with a vector always overruns the LDS."""
    torch.manual_seed(0)
    x, codes = torch.randn(32, 1024).half(), torch.randint(16, (128, 1024), dtype=torch.uint8)
    scales, shifts = (torch.rand(2, 8, 128) / 16).half()
    packed = AWQPackedTensor.pack(codes.cuda(), packing=AWQPacking.V2)._data
    found = kernels.awq_v2_gemm_f16i4(x.cuda(), packed, scales.cuda(), shifts.cuda())
    wanted = x.float() @ (codes.T.view(8, 128, 128) * scales[:, None].float() + shifts[:, None]).flatten(0, 1)
    assert (found.cpu() - wanted).abs().max() < 0.01 * wanted.abs().max()
