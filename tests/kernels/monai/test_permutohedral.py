"""The permutohedral lattice: PHLFilter, and the approximate bilateral filter that is built on it."""

import itertools

import filters
import pytest
import torch
from comparing import DOUBLE, FLOAT, MismatchError, assert_matches, dtypes, leaves, noise, upstream_fault
from monai.networks.layers.filtering import BilateralFilter, PHLFilter

# The GPU's blur doubles a vertex with no neighbour, where the paper and the CPU code halve it. One test records that
# fault; the others take it as given, so that they can hold everything else to a tight tolerance.
GPU_LONE_GAIN = 2.0
# The lattice is scaled in float, whatever the dtype, and that error grows with the distance from the origin.
TOLERANCE = 2e-4
SHAPES = {1: (71,), 2: (7, 11), 3: (5, 3, 5)}
# A round spatial sigma would put voxels on the faces between simplices, where rounding decides the result.
SPATIAL_SIGMA, COLOR_SIGMA = 245 / 128, 0.5

each_dtype = dtypes(FLOAT, DOUBLE)


def sizes(first, second, quick):
    """Every pair that has a kernel of its own."""
    pairs = itertools.product(range(1, first + 1), range(1, second + 1))
    return [pytest.param(*pair, marks=[pytest.mark.slow] * (pair not in quick)) for pair in pairs]


def off_the_origin(features, distance):
    """Workgroups race for the lattice's vertex at the origin. One test records that, and the rest keep away."""
    features[:, -1] += distance
    return features


def approximate_bilateral(image, spatial_sigma=SPATIAL_SIGMA):
    shape = image.shape[2:]
    positions = filters.coordinates(shape).T.reshape(1, -1, *shape).expand(len(image), -1, *shape)
    features = torch.cat([image.double() / COLOR_SIGMA, positions.double() / spatial_sigma], 1)
    return filters.permutohedral(image, features, GPU_LONE_GAIN)


@each_dtype
@pytest.mark.parametrize(("channels", "features"), sizes(16, 19, quick=[(1, 1), (3, 2), (2, 5), (7, 11), (16, 19)]))
def test_phl_filter(channels, features, dtype):
    shape = (2, 71) if features <= 5 else (1, 13)
    image, guide = (noise(shape[0], n, shape[1], dtype=dtype) for n in (channels, features))
    guide = off_the_origin(guide * (2 / features), 16 if features <= 5 else 0)
    expected = filters.permutohedral(image, guide, GPU_LONE_GAIN)
    assert_matches(PHLFilter.apply(image.cuda(), guide.cuda()), expected, TOLERANCE)


# The second range goes wrong in a build with HIP's default, -ffp-contract=fast.
@each_dtype
@pytest.mark.parametrize("counts", [range(6, 11), range(11, 20)], ids=str)
def test_many_features_far_from_the_origin(counts, dtype):
    for features in counts:
        image = noise(6, 1, 3, dtype=dtype)
        guide = noise(6, features, 3, dtype=dtype) * (2 / features) + 3 * noise(6, features, 1, dtype=dtype)
        expected = filters.permutohedral(image, guide, GPU_LONE_GAIN)
        assert_matches(
            PHLFilter.apply(image.cuda(), guide.cuda()), expected, TOLERANCE, f"with {features} features, it"
        )


@each_dtype
@pytest.mark.parametrize(("channels", "dimensions"), sizes(16, 3, quick=[(1, 1), (3, 2), (2, 3)]))
def test_approximate_bilateral(channels, dimensions, dtype):
    shape = (2, channels, *SHAPES[dimensions]) if channels <= 3 else (1, channels, *(3, 2, 2)[:dimensions])
    image = off_the_origin(noise(*shape, dtype=dtype) / channels, 4 if channels <= 3 else 0)
    sigma = SPATIAL_SIGMA * (1 if channels <= 3 else 8)
    actual = BilateralFilter.apply(image.cuda(), sigma, COLOR_SIGMA, True)
    assert_matches(actual, approximate_bilateral(image, sigma), TOLERANCE)


@each_dtype
def test_approximate_bilateral_backward_filters_the_gradient(dtype):
    (image,), _ = leaves(noise(2, 1, *SHAPES[2], dtype=dtype))
    cotangent = off_the_origin(noise(*image.shape, dtype=dtype), 4)
    BilateralFilter.apply(image, SPATIAL_SIGMA, COLOR_SIGMA, True).backward(cotangent.cuda())
    assert_matches(image.grad, approximate_bilateral(cotangent), TOLERANCE)


@pytest.mark.xfail(
    reason="hashTableInsert publishes a slot with no fence, so a key that is not yet visible matches the zero key",
    raises=MismatchError,
    # The emulator's memory is coherent, and whether an AMD GPU loses this race is not known.
    strict=not torch.version.hip,
)
def test_workgroups_that_meet_at_the_origin():
    image, guide = noise(16, 1, 71, dtype=FLOAT), 2 * noise(16, 1, 71, dtype=FLOAT)
    expected = filters.permutohedral(image, guide, GPU_LONE_GAIN)
    assert_matches(PHLFilter.apply(image.cuda(), guide.cuda()), expected, TOLERANCE)


@pytest.mark.no_kernel
def test_the_reference_is_monais_cpu_filter():
    image, guide = noise(2, 3, 71, dtype=DOUBLE), noise(2, 4, 71, dtype=DOUBLE)
    torch.testing.assert_close(filters.permutohedral(image, guide), PHLFilter.apply(image, guide), atol=1e-5, rtol=0)


@upstream_fault("permutohedral_cuda.cu's blur doubles a vertex with no neighbour, where it should halve it")
def test_phl_filter_is_monais_cpu_filter():
    image, guide = noise(2, 3, 71, dtype=FLOAT), noise(2, 4, 71, dtype=FLOAT)
    assert_matches(PHLFilter.apply(image.cuda(), guide.cuda()), PHLFilter.apply(image, guide).double(), 1e-3)
