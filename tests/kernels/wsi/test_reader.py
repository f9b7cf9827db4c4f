"""MONAI's WSIReader gives the pixels that were written, with OpenSlide and with `cucim` (hipCIM on AMD)."""

import importlib.metadata
import importlib.util
from types import SimpleNamespace

import numpy as np
import pytest

WSIReader = pytest.importorskip("monai.data").WSIReader
slides = pytest.importorskip("slides", reason="writing the slide needs tifffile")

# Each has its pixels, tifffile's options, and the largest error in any one value. hipCIM decodes JPEG with rocJPEG.
CODINGS = {
    "raw": (slides.noise, {}, 0),
    "deflate": (slides.noise, {"compression": "zlib"}, 0),
    "jpeg": (slides.waves, {"compression": "jpeg", "compressionargs": {"level": 98}, "subsampling": (1, 1)}, 8),
}
# The top left corner and the size, in pixels of the level.
PATCHES = {
    "one-tile": (0, (8, 20), (40, 64)),
    "four-tiles": (0, (100, 230), (70, 50)),
    "far-corner": (0, (slides.HEIGHT - 30, slides.WIDTH - 90), (30, 90)),
    "reduced-level": (1, (110, 120), (33, 21)),
}


@pytest.fixture(scope="module", params=CODINGS)
def slide(request, tmp_path_factory):
    make, options, tolerance = CODINGS[request.param]
    if request.param == "jpeg":
        pytest.importorskip("imagecodecs")
    path = tmp_path_factory.mktemp("slide") / f"{request.param}.tif"
    levels = [make(level) for level in range(slides.LEVELS)]
    slides.write_slide(path, levels, **options)
    return SimpleNamespace(path=str(path), levels=levels, tolerance=tolerance)


@pytest.fixture(scope="module", params=["openslide", "cucim"])
def reader(request):
    # One that is installed and does not load, as hipCIM without rocJPEG, must fail.
    if not importlib.util.find_spec(request.param):
        pytest.skip(f"{request.param} is not installed")
    if request.param == "cucim" and any(importlib.metadata.distributions(name="cucim-rocm")):
        pytest.skip("cucim-rocm has no slide reader")
    return WSIReader(backend=request.param)


def assert_pixels(read, written, tolerance):
    assert read.dtype == np.uint8
    np.testing.assert_allclose(read.astype(int), np.moveaxis(written, -1, 0).astype(int), rtol=0, atol=tolerance)


def test_pyramid(reader, slide):
    wsi = reader.read(slide.path)
    levels = range(reader.get_level_count(wsi))
    assert [tuple(reader.get_size(wsi, level)) for level in levels] == [level.shape[:2] for level in slide.levels]
    assert [reader.get_downsample_ratio(wsi, level) for level in levels] == [1, 2, 4]


@pytest.mark.parametrize("level", range(slides.LEVELS))
def test_whole_level(reader, slide, level):
    pixels, _ = reader.get_data(reader.read(slide.path), level=level)
    assert_pixels(pixels, slide.levels[level], slide.tolerance)


@pytest.mark.parametrize("patch", PATCHES)
def test_patch(reader, slide, patch):
    level, (top, left), (height, width) = PATCHES[patch]
    # MONAI takes the corner in pixels of level 0.
    location = (top << level, left << level)
    pixels, _ = reader.get_data(reader.read(slide.path), location=location, size=(height, width), level=level)
    assert_pixels(pixels, slide.levels[level][top : top + height, left : left + width], slide.tolerance)
