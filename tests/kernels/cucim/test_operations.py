"""cucim.core.operations against SciPy, NumPy and Pillow."""

import numpy as np
import pytest
from images import assert_same, colour, grey, mask, on_gpu
from scipy import ndimage

from cucim.core.operations import color, intensity, morphology, spatial  # isort: skip


def channels_first():
    return np.ascontiguousarray(np.moveaxis(colour(), -1, 0))


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("spacing", [None, (0.5, 2.0, 1.25)], ids=["even", "uneven"])
def test_distance_transform(dimensions, spacing):
    """It works in bands of 32 columns, whatever the size of a wavefront."""
    sampling = spacing and spacing[:dimensions]
    actual = morphology.distance_transform_edt(on_gpu(~mask(dimensions)), sampling=sampling)
    assert_same(actual, ndimage.distance_transform_edt(~mask(dimensions), sampling=sampling))


def test_scaling_intensity():
    image = channels_first()
    actual = intensity.scale_intensity_range(on_gpu(image), 3.0, -1.0, 0.75, 0.25, clip=True)
    assert_same(actual, np.clip((image - 0.25) * 8 - 1, -1, 3))


def test_normalising():
    image = channels_first()
    assert_same(intensity.normalize_data(on_gpu(image), 10.0, 0.0, 2.0), image * 5)


def test_zooming_keeps_the_middle():
    image = np.ascontiguousarray(channels_first()[:, :44, :82])
    assert_same(intensity.zoom(on_gpu(image), [2.0, 2.0]), image.repeat(2, 1).repeat(2, 2)[:, 22:66, 41:123])


def test_flipping_and_turning():
    image = channels_first()
    assert_same(spatial.image_flip(on_gpu(image), (1, 2)).copy(), np.flip(image, (1, 2)))
    assert_same(spatial.image_rotate_90(on_gpu(image), 1, (1, 2)).copy(), np.rot90(image, 1, (1, 2)))


@pytest.mark.parametrize("quality", ["brightness", "contrast", "saturation"])
def test_colour_jitter(quality):
    enhance, pillow = (pytest.importorskip(f"PIL.{name}") for name in ("ImageEnhance", "Image"))
    image = (channels_first() * 255).astype(np.uint8)
    enhancer = {"brightness": enhance.Brightness, "contrast": enhance.Contrast, "saturation": enhance.Color}[quality]
    expected = np.moveaxis(np.asarray(enhancer(pillow.fromarray(np.moveaxis(image, 0, -1))).enhance(0.75)), -1, 0)
    assert_same(color.color_jitter(on_gpu(image), **{quality: (0.75, 0.75)}), expected.astype(float), 0.005)


def test_absorbance():
    image = grey() * 200 + 20
    assert_same(color.image_to_absorbance(on_gpu(image), source_intensity=240), -np.log(image / 240))
