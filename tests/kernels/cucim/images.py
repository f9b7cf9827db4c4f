"""The suite's images, and the comparison with a reference on the CPU.

No side is a multiple of 32, and rows are longer than 64, so code that takes a wavefront for 32 lanes goes wrong.
"""

import functools

# ROCm's PyTorch brings the HIP runtime, and CuPy must find that one loaded.
import torch  # noqa: F401  # isort: skip
import cupy
import numpy as np
from scipy import ndimage

SHAPES = {2: (45, 83), 3: (9, 21, 70)}


@functools.cache
def grey(dimensions=2, seed=0):
    """Smooth noise, from 0 to 1."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).random(SHAPES[dimensions]), 1.5)
    return ((smooth - smooth.min()) / np.ptp(smooth)).astype(np.float32)


def mask(dimensions=2):
    return grey(dimensions) > 0.55


def labels(dimensions=2):
    return ndimage.label(mask(dimensions))[0].astype(np.int32)


def octets(dimensions=2):
    return (grey(dimensions) * 255).astype(np.uint8)


def colour():
    return np.stack([grey(2, seed) for seed in range(3)], axis=-1)


def on_gpu(value):
    return cupy.asarray(value) if isinstance(value, np.ndarray) else value


def assert_same(actual, expected, tolerance=1e-5):
    """`tolerance` is a fraction of the reference's largest magnitude. Integers and masks must be equal."""
    if isinstance(expected, tuple | list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, tolerance)
        return
    actual, expected = cupy.asnumpy(actual), np.asarray(expected)
    assert expected.any(), "a reference of nothing but zeros proves little"
    assert actual.shape == expected.shape
    if expected.dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), equal_nan=False)
    else:
        np.testing.assert_array_equal(actual, expected)
