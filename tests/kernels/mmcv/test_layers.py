"""Operators on feature maps, against mmcv's CPU code where it has some, and else against plain PyTorch."""

import pytest
import torch
from agreeing import assert_agree, varied
from mmcv import ops
from mmcv.ops.multi_scale_deform_attn import MultiScaleDeformableAttnFunction, multi_scale_deformable_attn_pytorch
from torch.nn import functional

REGIONS = torch.tensor([[0, 1.2, 0.7, 9.5, 8.1], [1, 3.3, 2.4, 6.9, 10.6], [1, 0.4, 5.1, 11.2, 9.3]])


def features(channels=5):
    return varied(2, channels, 12, 13)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align(mode, aligned):
    assert_agree(lambda x, regions: ops.roi_align(x, regions, (3, 4), 1.0, 2, mode, aligned), features(), REGIONS)


def test_rotated_roi_align():
    regions = torch.cat([REGIONS[:, :1], 3 + 4 * torch.rand(3, 4), torch.rand(3, 1)], 1)
    assert_agree(lambda x, given: ops.roi_align_rotated(x, given, (3, 4), 1.0, 2), features(), regions)


def test_bezier_align():
    curves = torch.cat([REGIONS[:, :1], 11 * torch.rand(3, 16)], 1)
    assert_agree(lambda x, given: ops.bezier_align(x, given, (3, 4), 1.0, 2), features(), curves)


def test_deformable_roi_pool_with_no_offsets_is_roi_align():
    assert_agree(
        lambda x, regions: ops.deform_roi_pool(x, regions, None, (3, 4), 1.0, 2),
        features(),
        REGIONS,
        reference=lambda x, regions: ops.roi_align(x, regions, (3, 4), 1.0, 2),
    )


def test_roi_pool():
    assert_agree(
        lambda x, regions: ops.roi_pool(x, regions, (2, 3)),
        features(),
        torch.tensor([[1.0, 2, 3, 10, 8]]),
        reference=lambda x, _: functional.max_pool2d(x[1:, :, 3:9, 2:11], 3),
    )


def test_precise_roi_pool_integrates_each_bin():
    assert_agree(
        lambda x, regions: ops.prroi_pool(x, regions, (6, 8)),
        features(),
        torch.tensor([[1.0, 2, 3, 10, 9]]),
        reference=lambda x, _: functional.avg_pool2d(x[1:, :, 3:10, 2:11], 2, 1),
    )


@pytest.mark.parametrize("points", [1, 5])
def test_rotated_feature_align(points):
    boxes = 2 + 6 * torch.rand(2, 12, 13, 5)
    assert_agree(lambda x, given: ops.rotated_feature_align(x, given, 1.0, points), features(), boxes)


@pytest.mark.parametrize("groups", [1, 2])
def test_deformable_convolution(groups):
    inputs = (features(4), varied(2, 18 * groups, 12, 13), varied(6, 4 // groups, 3, 3))
    assert_agree(lambda *given: ops.deform_conv2d(*given, 1, 1, 1, groups, groups), *inputs)


def test_modulated_deformable_convolution():
    inputs = (features(4), varied(2, 18, 12, 13), varied(2, 9, 12, 13), varied(6, 4, 3, 3), varied(6))
    assert_agree(lambda *given: ops.modulated_deform_conv2d(*given, 1, 1), *inputs)


def test_masked_convolution():
    inputs = (torch.randn(1, 4, 12, 13), (torch.rand(1, 12, 13) < 0.5).float(), torch.randn(6, 4, 3, 3), torch.randn(6))
    assert_agree(
        lambda *given: ops.masked_conv2d(*given, 1),
        *inputs,
        reference=lambda x, mask, weight, bias: mask * functional.conv2d(x, weight, bias, padding=1),
    )


# The backward pass has another reduction for each of these.
@pytest.mark.parametrize("channels", [4, 30, 32, 64, 71, 256, 1025, 2048])
def test_multi_scale_deformable_attention(channels):
    shapes, starts = torch.tensor([[6, 4], [3, 2]]), torch.tensor([0, 24])
    inputs = (varied(1, 30, 2, channels), torch.rand(1, 3, 2, 2, 2, 2).requires_grad_(), varied(1, 3, 2, 2, 2))
    assert_agree(
        lambda value, *rest: MultiScaleDeformableAttnFunction.apply(value, shapes.cuda(), starts.cuda(), *rest, 2),
        *inputs,
        reference=lambda value, *rest: multi_scale_deformable_attn_pytorch(value, shapes, *rest),
    )


# More channels than a wavefront has lanes, as its shuffles sum over them.
@pytest.mark.parametrize("upsample", [ops.carafe, ops.carafe_naive], ids=["tiled", "naive"])
def test_carafe(upsample):
    def reference(x, masks):
        windows = functional.interpolate(functional.unfold(x, 3, padding=1).unflatten(2, (4, 5)), scale_factor=2)
        return (windows.unflatten(1, (-1, 9)) * masks[:, None]).sum(2)

    assert_agree(
        lambda *given: upsample(*given, 3, 1, 2), varied(2, 70, 4, 5), varied(2, 9, 8, 10), reference=reference
    )


def test_correlation():
    def reference(first, second):
        shifted = functional.unfold(second, 3, padding=1).view(2, 70, 3, 3, 5, 6)
        return (first[:, :, None, None] * shifted).sum(1)

    assert_agree(ops.Correlation(max_displacement=1), varied(2, 70, 5, 6), varied(2, 70, 5, 6), reference=reference)


@pytest.mark.parametrize("kind", ["collect", "distribute"])
def test_psa_mask(kind):
    assert_agree(ops.PSAMask(kind, (3, 3)), varied(2, 9, 5, 6))


def test_active_rotated_filter():
    turns = torch.stack([torch.randperm(9) + 1 for _ in range(8)], 1).view(1, 3, 3, 8).int()
    assert_agree(ops.active_rotated_filter, varied(4, 2, 1, 3, 3), turns)


def test_sigmoid_focal_loss():
    def reference(logits, labels):
        hit = functional.one_hot(labels, 7).bool()
        right = logits.where(hit, -logits).sigmoid()
        return -(torch.where(hit, 0.25, 0.75) * (1 - right) ** 2 * right.log()).sum() / len(labels)

    assert_agree(ops.sigmoid_focal_loss, varied(90, 7), torch.randint(7, (90,)), reference=reference)


def test_softmax_focal_loss():
    def reference(logits, labels):
        right = logits.softmax(1).gather(1, labels[:, None])
        return -(0.25 * (1 - right) ** 2 * right.log()).mean()

    assert_agree(ops.softmax_focal_loss, varied(90, 7), torch.randint(7, (90,)), reference=reference)


@pytest.mark.parametrize("activation", ["relu", "lrelu", "tanh", "sigmoid", "elu", "selu", "softplus", "swish"])
def test_bias_and_activation(activation):
    assert_agree(lambda x, bias: ops.bias_act(x, bias, act=activation), features(), varied(5))


def test_fused_bias_and_leaky_relu():
    assert_agree(ops.fused_bias_leakyrelu, features(), varied(5))


@pytest.mark.parametrize(("up", "down"), [(1, 1), (2, 1), (1, 2), (3, 2)])
def test_resampling_through_a_filter(up, down):
    assert_agree(lambda x, taps: ops.upfirdn2d(x, taps, up, down, 2), features(), torch.rand(4, 4))


@pytest.mark.parametrize(("up", "down"), [(1, 1), (2, 1), (2, 2)])
def test_filtered_leaky_relu(up, down):
    def kernel(x, before, after, bias):
        return ops.filtered_lrelu(x, before, after, bias, up, down, 3)

    taps = [torch.rand(4 * factor) if factor > 1 else torch.ones(1, 1) for factor in (up, down)]
    assert_agree(kernel, features(2), *taps, varied(2))
