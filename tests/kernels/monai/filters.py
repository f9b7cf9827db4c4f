"""Bilateral filters from their definitions: a dense matrix of weights, and the permutohedral lattice."""

import math
from collections import defaultdict

import numpy as np
import torch


def coordinates(shape):
    """(voxel, axis), in the order of `flatten`."""
    return torch.cartesian_prod(*map(torch.arange, shape)).reshape(-1, len(shape))


def window_radius(sigma):
    return math.ceil(5 * sigma) // 2


def _average(image, guide, spatial_weights, color_sigma):
    colors = guide.flatten(2)
    distances = (colors[..., :, None] - colors[..., None, :]).square().sum(1)
    weights = spatial_weights * torch.exp(-distances / (2 * color_sigma**2))
    return (image.flatten(2) @ (weights / weights.sum(-1, keepdim=True)).mT).reshape(image.shape)


def bilateral(image, spatial_sigma, color_sigma):
    """The window reaches over the edge, where the last voxel repeats."""
    radius = window_radius(spatial_sigma)
    offsets = torch.arange(-radius, radius + 1)
    gaussian = torch.exp(-offsets.double().square() / (2 * spatial_sigma**2))
    weights = torch.ones(1, 1, dtype=torch.float64)
    for size in image.shape[2:]:
        neighbours = (torch.arange(size)[:, None] + offsets).clamp(0, size - 1)
        weights = torch.kron(weights, gaussian @ torch.eye(size, dtype=torch.float64)[neighbours])
    return _average(image, image, weights, color_sigma)


def joint_bilateral(image, guide, spatial_sigmas, color_sigma):
    """The window, of radius 2 at least, stops at the edge."""
    weights = 1
    for position, sigma in zip(coordinates(image.shape[2:]).T, spatial_sigmas, strict=True):
        offsets = (position[:, None] - position).double()
        inside = offsets.abs() <= max(window_radius(sigma.item()), 2)
        weights = weights * inside * torch.exp(-offsets.square() / (2 * sigma**2))
    return _average(image, guide, weights, color_sigma)


def _simplex(point):
    """The vertices of the lattice's simplex that holds `point`, and its barycentric weights."""
    n = len(point)
    nearest = n * np.round(point / n).astype(int)
    rank = np.argsort(np.argsort(nearest - point, kind="stable")) + nearest.sum() // n
    nearest -= n * (rank // n)
    rank %= n
    steps = np.sort((point - nearest) / n)
    weights = [1 - (steps[-1] - steps[0]), *np.diff(steps)]
    return [(tuple((nearest + k - n * (rank >= n - k)).tolist()), weights[k]) for k in range(n)]


def _lattice(values, features, lone_gain):
    d = features.shape[1]
    basis = np.triu(np.ones((d + 1, d)))
    basis[np.arange(1, d + 1), np.arange(d)] = -np.arange(1, d + 1)
    basis *= (d + 1) * math.sqrt(2 / 3) / np.linalg.norm(basis, axis=0)
    simplices = [_simplex((basis * feature).sum(1)) for feature in features]

    table = defaultdict(float)
    for simplex, value in zip(simplices, values, strict=True):
        for vertex, weight in simplex:
            table[vertex] = table[vertex] + weight * np.append(value, 1)
    for step in 1 - (d + 1) * np.eye(d + 1, dtype=int):
        blurred = {}
        for vertex, value in table.items():
            beside = [table[key] for sign in (1, -1) if (key := tuple((vertex + sign * step).tolist())) in table]
            blurred[vertex] = value / 2 + sum(beside) / 4 if beside else value * lone_gain
        table = blurred
    sliced = np.array([sum(weight * table[vertex] for vertex, weight in simplex) for simplex in simplices])
    return sliced[:, :-1] / sliced[:, -1:]


def permutohedral(image, features, lone_gain=0.5):
    """Splat, blur and slice on the permutohedral lattice. The blur scales a vertex with no neighbour by `lone_gain`."""
    pairs = zip(image.double().flatten(2).mT.numpy(), features.double().flatten(2).mT.numpy(), strict=True)
    return torch.from_numpy(np.stack([_lattice(*pair, lone_gain).T for pair in pairs])).reshape(image.shape)
