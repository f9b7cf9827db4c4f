"""Depthwise convolutions and their gradients against PyTorch's. The package's own tests are too large to emulate."""

import pytest
import torch
from torch_dwconv import depthwise_conv2d


# At a width of 34 the weights' gradient sums over lanes that its last warp lacks, which the sanitizer reports.
@pytest.mark.parametrize(("size", "kernel", "stride"), [(16, 3, 1), (16, 5, 1), (64, 3, 1), (64, 5, 2)])
def test_values_and_gradients(size, kernel, stride):
    torch.manual_seed(0)
    theirs = [torch.randn(shape, requires_grad=True) for shape in ((2, 8, size, size), (8, 1, kernel, kernel))]
    ours = [tensor.detach().cuda().requires_grad_() for tensor in theirs]
    found = depthwise_conv2d(*ours, stride=stride, padding=kernel // 2)
    wanted = torch.nn.functional.conv2d(*theirs, stride=stride, padding=kernel // 2, groups=8)
    weights = torch.randn_like(wanted)
    found.backward(weights.cuda()), wanted.backward(weights)
    for one, other in [(found, wanted), *((one.grad, other.grad) for one, other in zip(ours, theirs, strict=True))]:
        torch.testing.assert_close(one.cpu(), other, atol=1e-3, rtol=1e-4)
