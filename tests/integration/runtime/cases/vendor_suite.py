"""The suite of a prefix whose PyTorch is vendor_torch.py. The right values are worked out here, in plain Python."""

import itertools
import multiprocessing
import random
import statistics

import pytest
import torch


def numbers(count, seed):
    """Eighths, so that their sums and products are exact."""
    draw = random.Random(seed)
    return [draw.randint(-16, 16) / 8 for _ in range(count)]


def test_product():
    for card in range(torch.cuda.device_count()):
        torch.cuda.set_device(card)
        assert torch.product([1, 2, 3, 4], [5, 6, 7, 8]) == [19, 22, 43, 50]


def test_convolution():
    filters, channels, side = 4, 3, 10
    image, weights = numbers(channels * side**2, 1), numbers(filters * channels * 9, 2)
    taps = list(itertools.product(range(channels), range(3), range(3)))
    expected = [
        sum(
            weights[made * len(taps) + tap] * image[(channel * side + row + down) * side + column + across]
            for tap, (channel, down, across) in enumerate(taps)
        )
        for made, row, column in itertools.product(range(filters), range(side - 2), range(side - 2))
    ]
    assert torch.convolution(image, weights, channels, side) == pytest.approx(expected, abs=1e-4)


def test_batch_norm():
    shape, scales, shifts, epsilon = (2, 3, 4, 5), [0.5, -1, 2], [1, 0, -3], 1e-3
    images = numbers(120, 3)
    channel_of = [index // 20 % 3 for index in range(120)]
    channels = [
        [value for value, its in zip(images, channel_of, strict=True) if its == channel] for channel in range(3)
    ]
    means, variances = [*map(statistics.fmean, channels)], [*map(statistics.pvariance, channels)]
    expected = [
        (value - means[channel]) / (variances[channel] + epsilon) ** 0.5 * scales[channel] + shifts[channel]
        for value, channel in zip(images, channel_of, strict=True)
    ]
    assert torch.batch_norm(images, shape, scales, shifts, epsilon) == pytest.approx(expected, abs=1e-5)


def test_all_reduce():
    ranks, where = torch.cuda.device_count(), torch.meeting()
    parts = [numbers(1000, rank) for rank in range(ranks)]
    assert ranks > 1
    with multiprocessing.get_context("spawn").Pool(ranks) as pool:
        totals = pool.starmap(torch.all_reduce, [(parts[rank], rank, ranks, where) for rank in range(ranks)], 1)
    assert totals == [[*map(sum, zip(*parts, strict=True))]] * ranks
