"""Operators on point clouds, against their definitions in plain PyTorch or mmcv's CPU code."""

import pytest
import torch
from agreeing import assert_agree, varied
from mmcv import ops


def clouds():
    return torch.rand(2, 70, 3), torch.rand(2, 300, 3)


def distances(first, second):
    return (first[:, :, None] - second[:, None]).square().sum(3)


def picked(features, indices):
    return torch.stack([example[:, chosen.long()] for example, chosen in zip(features, indices, strict=True)])


def test_knn():
    assert_agree(
        lambda centres, points: ops.knn(5, points, centres),
        *clouds(),
        reference=lambda *given: distances(*given).topk(5, largest=False).indices.mT,
    )


def test_three_nn():
    assert_agree(ops.three_nn, *clouds(), reference=lambda *given: distances(*given).sqrt().topk(3, largest=False))


def test_ball_query_takes_the_first_points_in_reach():
    assert_agree(
        lambda centres, points: ops.ball_query(0, 0.5, 4, points, centres),
        *clouds(),
        reference=lambda *given: (distances(*given) >= 0.25).int().argsort(stable=True)[..., :4],
    )


@pytest.mark.parametrize("count", [40, 70, 300, 1100])
def test_furthest_point_sampling(count):
    def reference(points):
        apart, chosen = distances(points, points), torch.zeros(2, 1).long()
        for _ in range(11):
            chosen = torch.cat([chosen, picked(apart, chosen).amin(2).argmax(1, keepdim=True)], 1)
        return chosen

    assert_agree(lambda points: ops.furthest_point_sample(points, 12), torch.rand(2, count, 3), reference=reference)


SWAPPED = [
    pytest.mark.skipif("emulat" not in torch.cuda.get_device_name().lower(), reason="it overruns unseen on a GPU"),
    pytest.mark.xfail(reason="the backward pass swaps the two clouds' sizes", raises=RuntimeError, strict=True),
]


@pytest.mark.parametrize("count", [600, pytest.param(70, marks=SWAPPED)])
def test_chamfer_distance(count):
    def reference(first, second):
        forth, back = distances(first, second).min(2), distances(second, first).min(2)
        return forth.values, back.values, forth.indices, back.indices

    assert_agree(ops.chamfer_distance, varied(2, count, 2), varied(2, 600, 2), reference=reference)


@pytest.mark.parametrize(
    ("gather", "shape"), [(ops.gather_points, (2, 90)), (ops.grouping_operation, (2, 30, 4))], ids=["flat", "groups"]
)
def test_gathering(gather, shape):
    assert_agree(gather, varied(2, 5, 40), torch.randint(40, shape).int(), reference=picked)


def test_three_interpolate():
    assert_agree(
        ops.three_interpolate,
        varied(2, 5, 40),
        torch.randint(40, (2, 90, 3)).int(),
        torch.rand(2, 90, 3),
        reference=lambda features, indices, weights: (picked(features, indices) * weights[:, None]).sum(3),
    )


@pytest.mark.parametrize("most", [-1, 3], ids=["dynamic", "hard"])
def test_voxelization(most):
    assert_agree(ops.Voxelization([0.25] * 3, [0, 0, 0, 1, 1, 1], most), torch.rand(300, 4))


@pytest.mark.parametrize(("reduction", "name"), [("sum", "sum"), ("mean", "mean"), ("max", "amax")])
def test_dynamic_scatter(reduction, name):
    def reference(features, cells):
        voxels, index = cells.unique(dim=0, return_inverse=True)
        spread = index[:, None].expand_as(features)
        return torch.zeros(len(voxels), 4).scatter_reduce(0, spread, features, name, include_self=False), voxels

    given = (varied(300, 4), torch.randint(4, (300, 3)).int())
    assert_agree(lambda *both: ops.dynamic_scatter(*both, reduction), *given, reference=reference)


@pytest.mark.parametrize("layer", [ops.SparseConv3d, ops.SubMConv3d])
def test_sparse_convolution(layer):
    present = torch.rand(2, 6, 7, 5) < 0.3
    convolution = layer(4, 8, 3, padding=1, bias=False)
    weight, places = convolution.weight.detach().permute(4, 3, 0, 1, 2).clone(), present.nonzero().int().contiguous()

    def reference(features):
        dense = torch.zeros(*present.shape, 4).index_put((present,), features).movedim(4, 1)
        result = torch.nn.functional.conv3d(dense, weight, padding=1)
        return result * present[:, None] if layer is ops.SubMConv3d else result

    def kernel(features):
        return convolution.cuda()(ops.SparseConvTensor(features, places.cuda(), [6, 7, 5], 2)).dense()

    assert_agree(kernel, varied(len(places), 4), reference=reference)
