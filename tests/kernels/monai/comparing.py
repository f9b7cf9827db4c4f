"""Inputs, tolerances and the comparison that the tests of this suite share."""

import pytest
import torch

HALF, FLOAT, DOUBLE = torch.float16, torch.float32, torch.float64

# The largest error allowed, as a fraction of the reference's largest magnitude.
TOLERANCE = {HALF: 2e-2, FLOAT: 2e-5, DOUBLE: 1e-10}
# The filters and LLTM keep some constants or intermediates in float, whatever the tensors' dtype.
MIXED_TOLERANCE = TOLERANCE | {DOUBLE: 2e-6}


class MismatchError(AssertionError):
    """The kernel ran, and its values are not the reference's."""


def upstream_fault(cause, symptom=MismatchError):
    """Marks a test of the right answer, which MONAI does not give. Any other way of failing still fails."""
    return pytest.mark.xfail(reason=cause, raises=symptom, strict=True)


def dtypes(*chosen):
    return pytest.mark.parametrize("dtype", chosen, ids=name_of)


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def noise(*shape, dtype):
    """Values in [-1, 1), on the CPU."""
    return (2 * torch.rand(shape, dtype=DOUBLE) - 1).to(dtype)


def leaves(*tensors):
    """Differentiable copies of `tensors`: as they are on the GPU, and in float64 on the CPU for the reference."""
    on_gpu = [tensor.detach().cuda().requires_grad_() for tensor in tensors]
    exact = [tensor.detach().to(DOUBLE, copy=True).requires_grad_() for tensor in tensors]
    return on_gpu, exact


def assert_matches(actual, expected, tolerance, what="output"):
    assert actual.is_cuda, f"{what} is not on the GPU"
    assert actual.shape == expected.shape
    error = (actual.detach().cpu().double() - expected.detach()).abs().max().item()
    allowed = tolerance * expected.detach().abs().max().item()
    if not error <= allowed:  # NaN fails too
        raise MismatchError(f"{what} is off by {error:.3g}; the tolerance is {allowed:.3g}")


def assert_gradients_match(actual, inputs, expected, exact_inputs, tolerance, cotangent=None):
    """Compares the backward passes of `actual` and `expected` under one random cotangent."""
    if cotangent is None:
        cotangent = noise(*actual.shape, dtype=actual.dtype).cuda()
    found = torch.autograd.grad(actual, inputs, cotangent)
    wanted = torch.autograd.grad(expected, exact_inputs, cotangent.cpu().double())
    for position, (gradient, reference) in enumerate(zip(found, wanted, strict=True)):
        assert_matches(gradient, reference, tolerance, f"the gradient of input {position}")
