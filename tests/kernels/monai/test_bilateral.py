"""The precise bilateral filter, and the trainable and joint ones."""

import filters
import pytest
import torch
from comparing import (
    DOUBLE,
    FLOAT,
    HALF,
    MIXED_TOLERANCE,
    assert_gradients_match,
    assert_matches,
    dtypes,
    leaves,
    noise,
    upstream_fault,
)
from monai import _C
from monai.networks.layers.filtering import BilateralFilter, TrainableBilateralFilter, TrainableJointBilateralFilter

SHAPES = {1: (71,), 2: (7, 11), 3: (5, 3, 5)}
SIGMAS = (0.875, 0.75)

each_dimension = pytest.mark.parametrize("dimensions", SHAPES, ids="{}d".format)
each_dtype = dtypes(HALF, FLOAT, DOUBLE)


@each_dimension
@each_dtype
@pytest.mark.parametrize(
    "channels", [pytest.param(n, marks=[pytest.mark.slow] * (n not in (1, 3, 16))) for n in range(1, 17)]
)
def test_precise(dimensions, channels, dtype):
    image = noise(2, channels, *SHAPES[dimensions], dtype=dtype)
    sigmas = (0.5 if dimensions == 3 else 0.875, 0.75 * channels**0.5)
    actual = BilateralFilter.apply(image.cuda(), *sigmas, False)
    assert_matches(actual, filters.bilateral(image.double(), *sigmas), MIXED_TOLERANCE[dtype])


@each_dimension
def test_precise_is_monais_cpu_filter(dimensions):
    image = noise(2, 2, *SHAPES[dimensions], dtype=FLOAT)
    expected = BilateralFilter.apply(image, *SIGMAS, False).double()
    assert_matches(BilateralFilter.apply(image.cuda(), *SIGMAS, False), expected, MIXED_TOLERANCE[FLOAT])


@each_dtype
def test_precise_backward_filters_the_gradient(dtype):
    (image,), _ = leaves(noise(2, 3, *SHAPES[2], dtype=dtype))
    cotangent = noise(*image.shape, dtype=dtype)
    BilateralFilter.apply(image, *SIGMAS, False).backward(cotangent.cuda())
    assert_matches(image.grad, filters.bilateral(cotangent.double(), *SIGMAS), MIXED_TOLERANCE[dtype])


@upstream_fault("BilateralFilter.backward filters the incoming gradient, which is not the filter's derivative")
def test_precise_backward_is_the_derivative():
    inputs, exact = leaves(noise(2, 3, *SHAPES[2], dtype=FLOAT))
    actual, expected = BilateralFilter.apply(*inputs, *SIGMAS, False), filters.bilateral(*exact, *SIGMAS)
    assert_gradients_match(actual, inputs, expected, exact, MIXED_TOLERANCE[FLOAT])


@pytest.mark.no_kernel
def test_too_many_channels_are_refused():
    with pytest.raises(RuntimeError, match="channel count > 16"):
        BilateralFilter.apply(noise(1, 17, 5, dtype=FLOAT).cuda(), *SIGMAS, False)


@each_dimension
@each_dtype
@pytest.mark.parametrize("joint", [False, True], ids=["trainable", "joint"])
def test_trainable(joint, dimensions, dtype):
    sigmas = [1.25, 0.75, 0.875][:dimensions]
    layer = (TrainableJointBilateralFilter if joint else TrainableBilateralFilter)(sigmas, 0.625).cuda()
    parameters = [*(layer.sigma_x, layer.sigma_y, layer.sigma_z)[:dimensions], layer.sigma_color]
    exact_parameters = [parameter.detach().cpu().double().requires_grad_() for parameter in parameters]
    images, exact = leaves(*(noise(2, 1, *SHAPES[dimensions], dtype=dtype) for _ in range(1 + joint)))

    actual = layer(*images)
    expected = filters.joint_bilateral(exact[0], exact[-1], exact_parameters[:-1], exact_parameters[-1])
    assert_matches(actual, expected, MIXED_TOLERANCE[dtype])

    # With this cotangent the terms of each sigma's gradient, a sum over all voxels, do not cancel.
    cotangent = (expected - exact[0]).detach().to(dtype).cuda()
    inputs, exact_inputs = images + parameters, exact + exact_parameters
    assert_gradients_match(actual, inputs, expected, exact_inputs, MIXED_TOLERANCE[dtype], cotangent)


@upstream_fault("the trainable kernels keep one sum for all channels; the Python layers refuse more than one")
def test_trainable_kernel_with_two_channels():
    image = noise(1, 2, *SHAPES[3], dtype=FLOAT)
    sigma = torch.tensor(0.75, dtype=DOUBLE)
    expected = filters.joint_bilateral(image.double(), image.double(), [sigma] * 3, sigma)
    assert_matches(_C.tbf_forward(image.cuda(), *[0.75] * 4)[0], expected, MIXED_TOLERANCE[FLOAT])
