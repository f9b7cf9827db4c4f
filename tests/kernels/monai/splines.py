"""B-spline sampling from its definition, in differentiable PyTorch. It shares no formula with MONAI's kernels."""

import math

import torch


def _spline(t, order, derivative):
    """The centred cardinal B-spline, or a derivative of it, as a sum of truncated powers."""
    power = order - derivative
    total = 0 * t
    if power < 0:
        return total
    for k in range(order + 2):
        shifted = t + (order + 1) / 2 - k
        total = total + (-1) ** k * math.comb(order + 1, k) * (shifted > 0) * shifted**power
    # Outside the support the terms cancel, but only to rounding error.
    return total * (t.abs() < (order + 1) / 2) / math.factorial(power)


def _extension(bound, size, positions):
    """The matrix that maps a signal of `size` samples to its values at the whole-number `positions`."""
    same = torch.eye(size, dtype=torch.float64)
    mirrored, zero = same.flip(0), torch.zeros(1, size, dtype=torch.float64)
    if bound == "replicate":
        return same[positions.clamp(0, size - 1)]
    if bound == "zero":
        return (positions[:, None] == torch.arange(size)).double()
    period = torch.cat(
        {
            "dft": [same],
            "dct1": [same, mirrored[1:-1]],
            "dct2": [same, mirrored],
            "dst1": [same, zero, -mirrored, zero],
            "dst2": [same, -mirrored],
        }[bound]
    )
    return period[positions % len(period)]


def _weights(grid, shape, orders, bounds, extrapolate, along=None):
    """The weight of each voxel at each point of `grid`, as (batch, point, voxel); differentiated `along` an axis."""
    points = grid.flatten(1, -2)
    weights = torch.ones(*points.shape[:2], 1, dtype=torch.float64)
    for axis, (size, order, bound) in enumerate(zip(shape, orders, bounds, strict=True)):
        x = points[..., axis, None]
        positions = torch.arange(int(x.detach().min()) - 5, int(x.detach().max()) + 6)
        factor = _spline(x - positions, order, axis == along) @ _extension(bound, size, positions)
        if not extrapolate:
            factor = factor * ((x >= -0.05) & (x < size - 1 + 0.05))
        weights = (weights[..., None] * factor[..., None, :]).flatten(2)
    return weights


def pull(image, grid, orders, bounds, extrapolate=True, along=None):
    weights = _weights(grid, image.shape[2:], orders, bounds, extrapolate, along)
    return (image.flatten(2) @ weights.mT).unflatten(2, grid.shape[1:-1])


def push(values, grid, shape, orders, bounds, extrapolate=True):
    return (values.flatten(2) @ _weights(grid, shape, orders, bounds, extrapolate)).unflatten(2, shape)


def count(grid, shape, orders, bounds, extrapolate=True):
    return push(torch.ones_like(grid[:, None, ..., 0]), grid, shape, orders, bounds, extrapolate)


def grad(image, grid, orders, bounds, extrapolate=True):
    return torch.stack([pull(image, grid, orders, bounds, extrapolate, axis) for axis in range(len(orders))], -1)
