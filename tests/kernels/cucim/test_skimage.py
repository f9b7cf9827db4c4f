"""Each module of cucim.skimage against scikit-image, in 2-D and 3-D."""

import importlib
import pkgutil

import numpy as np
import pytest
from images import assert_same, colour, grey, labels, mask, octets, on_gpu
from scipy import ndimage
from skimage import measure


def case(name, *arguments, tolerance=1e-5, slow=False, **options):
    shape = next(argument.shape for argument in arguments if isinstance(argument, np.ndarray))
    label = "-".join([name, "x".join(map(str, shape))])
    return pytest.param(name, arguments, options, tolerance, id=label, marks=[pytest.mark.slow] * slow)


def in_dimensions(n):
    image, box, slow = grey(n), np.ones((3,) * n, bool), n == 3
    return [
        case("exposure.equalize_hist", image, tolerance=1e-3, slow=slow),
        case("feature.structure_tensor", image, sigma=1, order="rc", slow=True),
        case("filters.gaussian", image, sigma=2),
        case("filters.median", image, box, slow=slow),
        case("filters.sobel", image, slow=slow),
        case("measure.block_reduce", image, (2,) * n, slow=slow),
        case("measure.label", mask(n)),
        case("metrics.structural_similarity", image, grey(n, 1), data_range=1, tolerance=1e-3, slow=True),
        case("morphology.erosion", image, box, slow=slow),
        case("restoration.denoise_tv_chambolle", image, max_num_iter=5, eps=0, tolerance=1e-4, slow=True),
        case("segmentation.find_boundaries", labels(n), slow=slow),
        case("transform.resize", image, (7, 30, 101)[-n:], order=1, anti_aliasing=False, slow=slow),
    ]


CASES = [
    *in_dimensions(2),
    *in_dimensions(3),
    case("color.rgb2gray", colour()),
    case("color.rgb2hed", colour()),
    case("color.rgb2hsv", colour()),
    case("color.rgb2lab", colour(), tolerance=1e-4),
    case("exposure.rescale_intensity", grey(), out_range=(-1, 3)),
    case("feature.canny", grey().astype(float), sigma=1.5, slow=True),
    case("feature.match_template", grey(), grey()[10:19, 30:41], tolerance=2e-3, slow=True),
    case("filters.threshold_otsu", octets()),
    case("morphology.remove_small_objects", labels(), 30, slow=True),
    case("morphology.thin", mask(), slow=True),
    case("segmentation.clear_border", labels(), slow=True),
    case("transform.integral_image", grey()),
    case("transform.rotate", grey(), 27, order=1, tolerance=1e-4, slow=True),
    case("util.img_as_ubyte", grey()),
    case("util.invert", octets(3)),
]


def function_of(package, name):
    module, _, function = name.partition(".")
    return getattr(importlib.import_module(f"{package}.{module}"), function)


@pytest.mark.no_kernel
def test_every_module_imports_and_has_a_test():
    import cucim.skimage

    modules = {module.name for module in pkgutil.iter_modules(cucim.skimage.__path__) if module.name[0] != "_"}
    for module in modules:
        # They are lazy: nothing is loaded until it is named.
        loaded = importlib.import_module(f"cucim.skimage.{module}")
        for name in loaded.__all__:
            getattr(loaded, name)
    assert modules == {listed.values[0].partition(".")[0] for listed in CASES} | {"data", "registration"}


@pytest.mark.parametrize(("name", "arguments", "options", "tolerance"), CASES)
def test_as_scikit_image(name, arguments, options, tolerance):
    actual = function_of("cucim.skimage", name)(*map(on_gpu, arguments), **options)
    assert_same(actual, function_of("skimage", name)(*arguments, **options), tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [2, 3])
def test_region_properties(dimensions):
    wanted = ["label", "area", "bbox", "centroid", "intensity_mean"]
    regions, image = labels(dimensions), grey(dimensions)
    actual = function_of("cucim.skimage", "measure.regionprops_table")(on_gpu(regions), on_gpu(image), wanted)
    expected = measure.regionprops_table(regions, image, wanted)
    assert_same([actual[column] for column in expected], list(expected.values()), 1e-4)


def test_the_median_by_histogram():
    """Its lanes add up a histogram together, in the LDS."""
    footprint = np.ones((15, 15), bool)
    actual = function_of("cucim.skimage", "filters.median")(on_gpu(octets()), on_gpu(footprint), algorithm="histogram")
    assert_same(actual, ndimage.median_filter(octets(), footprint=footprint, mode="nearest"))


@pytest.mark.slow
@pytest.mark.parametrize("shift", [(5, -17), (2, -3, 11)], ids=["2d", "3d"])
def test_registration_finds_a_shift(shift):
    image = grey(len(shift))
    moved = np.roll(image, shift, range(image.ndim))
    found, *_ = function_of("cucim.skimage", "registration.phase_cross_correlation")(on_gpu(moved), on_gpu(image))
    assert [float(step) for step in found] == list(shift)


@pytest.mark.slow
def test_blobs_fill_the_volume_that_is_asked_for():
    blobs = function_of("cucim.skimage", "data.binary_blobs")(70, volume_fraction=0.3, rng=0).get()
    assert blobs.mean() == pytest.approx(0.3, abs=0.01)
    assert 1 < ndimage.label(blobs)[1] < 100
