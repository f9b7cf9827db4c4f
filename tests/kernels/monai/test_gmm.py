"""The Gaussian mixture model, which MONAI compiles at run time, once for each configuration."""

import pytest
import torch
from comparing import DOUBLE, MismatchError, assert_matches, upstream_fault
from monai.networks.layers import GaussianMixtureModel

# The kernels add 1e-5 to variances and determinants, and 1e-4 to the Cholesky factor's diagonal.
TOLERANCE = 2e-3
# The reduction reads the first 1024 elements rightly, and its scratch memory suffices from 1024 on.
ELEMENTS, LABELLED = 1031, 1024
UNLABELLED = -1
GUARD = 12345.0


@pytest.fixture
def single():
    return GaussianMixtureModel(channel_count=3, mixture_count=2, mixture_size=1)


@pytest.fixture
def split():
    # GMMDoSplit always copies 32 words to shared memory, which is right only when classes * (channels + 2) is 32.
    return GaussianMixtureModel(channel_count=2, mixture_count=8, mixture_size=2)


def blobs(model, elements):
    """Overlapping classes. With two components, each class is two blobs that lie apart along the diagonal."""
    labels = torch.randint(model.mixture_count, (elements,))
    mixing = torch.eye(model.channel_count) + 0.3 * torch.rand(model.channel_count, model.channel_count)
    centres = 2 * torch.rand(model.mixture_count, model.channel_count) - 1
    features = (2 * torch.rand(elements, model.channel_count) - 1) @ mixing + centres[labels]
    if model.mixture_size == 2:
        features += 8 * torch.randint(2, (elements, 1)) - 4
    labels[::7] = UNLABELLED
    return features, labels


def posterior(model, features, labels):
    points = features.double()
    densities = torch.zeros(model.mixture_count, len(points), dtype=DOUBLE)
    for label, density in enumerate(densities):
        members = points[labels == label]
        components = [members]
        if model.mixture_size == 2:
            side = (members - members.mean(0)) @ torch.linalg.eigh(members.T.cov()).eigenvectors[:, -1] > 0
            components = [members[side], members[~side]]
        for component in components:
            normal = torch.distributions.MultivariateNormal(component.mean(0), component.T.cov(correction=0))
            density += len(component) / len(members) * normal.log_prob(points).exp()
    return densities / densities.sum(0)


def learn(model, features, labels, shape=(-1,)):
    image = features.T.reshape(1, model.channel_count, *shape).contiguous().cuda()
    model.learn(image, labels.int().reshape(1, 1, *shape).cuda())
    return image


def check(model, features, labels, shape=(-1,)):
    actual = model.apply(learn(model, features, labels, shape))
    assert_matches(actual, posterior(model, features, labels).reshape(1, -1, *actual.shape[2:]), TOLERANCE)


def guarded(size):
    """A tensor, and the memory that follows it. An overrun then shows on any GPU, and harms nothing."""
    memory = torch.full((size + 4096,), GUARD).cuda()
    return memory[:size], memory[size:]


def assert_untouched(guard):
    if changed := int((guard.cpu() != GUARD).sum()):
        raise MismatchError(f"{changed} words past the end of the tensor were written")


@pytest.mark.parametrize("shape", [(ELEMENTS,), (33, 35), (11, 9, 13)], ids=str)
def test_one_gaussian_for_each_class(single, shape):
    features, labels = blobs(single, torch.Size(shape).numel())
    labels[LABELLED:] = UNLABELLED
    check(single, features, labels, shape)


def test_learning_again_forgets(single):
    learn(single, *blobs(single, ELEMENTS))
    features, labels = blobs(single, ELEMENTS)
    labels[LABELLED:] = UNLABELLED
    check(single, features, labels)


def test_classes_are_split_along_their_principal_axes(split):
    features, labels = blobs(split, ELEMENTS)
    labels[:32] = labels[LABELLED:] = UNLABELLED
    check(split, features, labels)


@upstream_fault("GMMDoSplit advances its index before using it, so the first 32 elements are never split")
def test_the_first_elements_are_split_too(split):
    features, labels = blobs(split, ELEMENTS)
    labels[LABELLED:] = UNLABELLED
    check(split, features, labels)


@upstream_fault("CovarianceReductionKernel's index grows by 0, 1, 2, 3 blocks, so elements 1024 to 1535 are skipped")
def test_every_element_is_counted(single):
    check(single, *blobs(single, 2039))


@upstream_fault("gmm.cpp rounds the scratch memory for covariances down, to nothing below 1024 elements")
def test_a_small_image_stays_within_its_scratch_memory(single):
    single.scratch, guard = guarded(100)
    learn(single, *blobs(single, 100))
    if single.scratch.numel() == 100:  # a corrected learn() would have grown it
        assert_untouched(guard)


@upstream_fault("gmm.cpp allocates parameters for one image, and the kernels write them for each of the batch")
def test_a_batch_stays_within_the_parameters(single):
    single.params, guard = guarded(size := single.params.numel())
    features, labels = blobs(single, ELEMENTS)
    single.learn(features.T.repeat(2, 1, 1).cuda(), labels.int().repeat(2, 1, 1).cuda())
    if single.params.numel() == size:
        assert_untouched(guard)
