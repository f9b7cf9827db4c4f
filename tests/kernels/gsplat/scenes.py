"""Small scenes, an image of one drawn with no tiles, and how a kernel is compared with its reference."""

import torch

# Neither is a multiple of a tile, and the Gaussians do not fill their last wavefront.
WIDTH, HEIGHT, COUNT = 40, 27, 301


def gaussians():
    return {
        "means": (torch.rand(COUNT, 3) - 0.5) * torch.tensor([3.0, 2.0, 1.0]),
        "quats": torch.randn(COUNT, 4),
        "scales": 0.04 + 0.15 * torch.rand(COUNT, 3),
    }


def poses():
    """Two cameras that look at the origin."""
    views = torch.eye(4).repeat(2, 1, 1)
    views[1, :3, :3] = torch.linalg.matrix_exp(torch.tensor([[0, -0.1, 0.3], [0.1, 0, -0.2], [-0.3, 0.2, 0]]))
    views[:, 2, 3] = 4
    return views


def lenses(like):
    return torch.tensor([[42.0, 0, WIDTH / 2], [0, 40, HEIGHT / 2], [0, 0, 1]]).repeat(2, 1, 1).to(like)


def pixels():
    """Their centres, as (x, y)."""
    return torch.cartesian_prod(torch.arange(HEIGHT), torch.arange(WIDTH)).flip(1).double() + 0.5


def blended(exponents, opacities, colours, depths):
    """Colours and coverage, front to back. `exponents` is by camera, pixel and Gaussian."""
    alphas = (opacities[..., None, :] * (-exponents).exp()).clamp(max=0.999)
    order = depths.argsort(stable=True)[:, None].expand_as(alphas)
    alphas = alphas.where(alphas >= 1 / 255, 0).gather(2, order)
    through = (1 - alphas).cumprod(2)
    shares = (alphas * through / (1 - alphas)).where(through > 1e-4, 0)
    weights = torch.zeros_like(shares).scatter(2, order, shares).unflatten(1, (HEIGHT, WIDTH))
    return weights @ colours[..., None, :, :], weights.sum(3, keepdim=True)


def assert_both_passes_match(kernel, reference, inputs, tolerance=1e-4):
    """Both return a tuple. `tolerance` is a fraction of each reference's largest magnitude."""
    on_gpu = {name: tensor.cuda().requires_grad_() for name, tensor in inputs.items()}
    exact = {name: tensor.double().requires_grad_() for name, tensor in inputs.items()}
    actual, expected = kernel(**on_gpu), reference(**exact)
    cotangents = [torch.randn(result.shape) for result in actual]
    gradients = torch.autograd.grad(actual, [*on_gpu.values()], [tensor.cuda() for tensor in cotangents])
    references = torch.autograd.grad(expected, [*exact.values()], [tensor.double() for tensor in cotangents])
    for found, wanted in zip([*actual, *gradients], [*expected, *references], strict=True):
        assert found.is_cuda
        allowed = tolerance * wanted.abs().max().item()
        torch.testing.assert_close(found.detach().cpu().double(), wanted.detach(), rtol=0, atol=allowed)
