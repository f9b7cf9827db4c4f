"""One training step of a small 3-D UNet, on every GPU, against the CPU in float64."""

import copy
from functools import partial

import pytest
import torch
from torch import nn

NORMS = {"batch": nn.BatchNorm3d, "instance": partial(nn.InstanceNorm3d, affine=True)}


class UNet(nn.Module):
    def __init__(self, norm):
        super().__init__()

        # SiLU has no kink at which rounding could flip a gradient, and a bias before a norm would have none.
        def block(inputs, outputs, stride=1):
            return nn.Sequential(nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False), norm(outputs), nn.SiLU())

        self.top, self.down, self.merge = block(1, 8), block(8, 16, stride=2), block(16, 8)
        self.up, self.head = nn.ConvTranspose3d(16, 8, 2, stride=2, bias=False), nn.Conv3d(8, 3, 1)

    def forward(self, volume):
        skipped = self.top(volume)
        return self.head(self.merge(torch.cat([skipped, self.up(self.down(skipped))], 1)))


def step(network, volume, labels):
    """The loss, and how far the step moved each weight and running statistic."""
    before = copy.deepcopy(network.state_dict())
    optimiser = torch.optim.SGD(network.parameters(), lr=1.0)
    loss = nn.functional.cross_entropy(network(volume), labels)
    loss.backward()
    optimiser.step()
    return {"loss": loss.detach()} | {name: value - before[name] for name, value in network.state_dict().items()}


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("index", range(max(torch.cuda.device_count(), 1)), ids="gpu{}".format)
def test_a_training_step(index, norm, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)
    gpu, network, volume = torch.device("cuda", index), UNet(NORMS[norm]), torch.randn(2, 1, 16, 12, 20)
    labels = torch.bucketize(volume[:, 0], torch.tensor([-0.5, 0.5]))
    expected = step(copy.deepcopy(network).double(), volume.double(), labels)
    for name, actual in step(network.to(gpu), volume.to(gpu), labels.to(gpu)).items():
        assert actual.device == gpu
        allowed = 2e-3 * expected[name].abs().max().item()
        assert allowed > 0, f"the step did not move {name}"
        torch.testing.assert_close(actual.cpu().double(), expected[name].double(), rtol=0, atol=allowed)
