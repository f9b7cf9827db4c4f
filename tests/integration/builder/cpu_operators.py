"""Runs in a prefix with monai-rocm: MONAI's compiled CPU operators against plain PyTorch."""

import itertools

import monai
import torch
from monai.networks.layers import LLTM, BilateralFilter, grid_pull, grid_push
from torch.nn import functional

assert monai.config.USE_COMPILED
assert monai._C.__file__.endswith(".so")
torch.manual_seed(0)


def sample(image, grid):
    """MONAI's grid is in voxels and in index order; PyTorch's is in [-1, 1] and reversed."""
    unit = 2 * grid / (torch.tensor(image.shape[2:]) - 1) - 1
    return functional.grid_sample(image, unit.flip(-1), align_corners=True, padding_mode="border")


image, values, grid = torch.rand(1, 2, 7, 9), torch.rand(1, 2, 5, 6), torch.rand(1, 5, 6, 2) * 6
torch.testing.assert_close(grid_pull(image, grid, "linear", "replicate"), sample(image, grid))
# Pushing is the transpose of pulling.
_, transposed = torch.autograd.functional.vjp(lambda image: sample(image, grid), image, values)
torch.testing.assert_close(grid_push(values, grid, (7, 9), "linear", "replicate"), transposed)

# A spatial sigma of 1 gives a window of 5, with the edge repeated.
padded, total, weights = functional.pad(image, (2, 2, 2, 2), "replicate"), 0, 0
for y, x in itertools.product(range(5), repeat=2):
    neighbour = padded[..., y : y + 7, x : x + 9]
    colour = (neighbour - image).square().sum(1, keepdim=True)
    weight = torch.exp(-((y - 2) ** 2 + (x - 2) ** 2) / 2 - colour / (2 * 0.5**2))
    total, weights = total + weight * neighbour, weights + weight
torch.testing.assert_close(BilateralFilter.apply(image, 1.0, 0.5, False), total / weights)

cell, inputs, hidden, state = LLTM(4, 3), torch.rand(2, 4), torch.rand(2, 3), torch.rand(2, 3)
gates = functional.linear(torch.cat([hidden, inputs], 1), cell.weights, cell.bias).chunk(3, 1)
new_state = state + functional.elu(gates[2]) * gates[0].sigmoid()
torch.testing.assert_close(tuple(cell(inputs, (hidden, state))), (new_state.tanh() * gates[1].sigmoid(), new_state))
print("operators match")
