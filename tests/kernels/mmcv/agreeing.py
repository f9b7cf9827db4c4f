"""Runs an operator on the GPU and its reference on the CPU, and compares results and gradients."""

import torch


def varied(*shape):
    """An input whose gradient is compared too."""
    return torch.randn(shape).requires_grad_()


def assert_agree(kernel, *inputs, reference=None, tolerance=1e-4):
    """With no reference, it is mmcv's own CPU code. `tolerance` is a fraction of the reference's largest magnitude."""
    on_gpu = [tensor.detach().cuda().requires_grad_(tensor.requires_grad) for tensor in inputs]
    found, expected = _as_list(kernel(*on_gpu)), _as_list((reference or kernel)(*inputs))
    if any(tensor.requires_grad for tensor in inputs):
        cotangent = torch.randn(expected[0].shape, dtype=expected[0].dtype)
        found += torch.autograd.grad(found[0], [tensor for tensor in on_gpu if tensor.requires_grad], cotangent.cuda())
        expected += torch.autograd.grad(expected[0], [tensor for tensor in inputs if tensor.requires_grad], cotangent)
    for result, wanted in zip(found, expected, strict=True):
        assert result.is_cuda
        assert wanted.count_nonzero()
        allowed = tolerance * wanted.abs().max().item() if wanted.is_floating_point() else 0
        torch.testing.assert_close(result.detach().cpu().double(), wanted.detach().double(), rtol=0, atol=allowed)


def _as_list(results):
    return [results] if isinstance(results, torch.Tensor) else list(results)
