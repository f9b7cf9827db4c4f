"""MONAI's transforms that use CuPy and cuCIM, and a slide that goes through stain normalisation into a network."""

import importlib.metadata
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from images import assert_same, colour, cupy, grey, mask
from scipy import ndimage

transforms = pytest.importorskip("monai.transforms")

# The absorbance of red, green and blue by haematoxylin and by eosin: on the slide, and in cuCIM's reference.
STAINS = np.array([[0.65, 0.07], [0.70, 0.99], [0.29, 0.11]])
REFERENCE = np.array([[0.5626, 0.2159], [0.7201, 0.8012], [0.4062, 0.5581]])
LIGHT = 240


def has_reader():
    return not any(importlib.metadata.distributions(name="cucim-rocm"))


@pytest.fixture
def slide(tmp_path):
    """A tiled TIFF of tissue with known amounts of each stain, some of it with one alone."""
    amounts = np.stack([np.clip(4 * grey(2, seed) - 1.5, 0, None) for seed in (0, 1)], axis=-1)
    pixels = np.rint(LIGHT * np.exp(-amounts @ STAINS.T)).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    path = tmp_path / "slide.tif"
    pytest.importorskip("tifffile").imwrite(path, pixels, tile=(64, 64), photometric="rgb", compression="zlib")
    return SimpleNamespace(path=str(path), pixels=pixels)


def test_a_tensor_goes_to_cupy_and_back_without_a_copy():
    tensor = torch.from_numpy(grey()).cuda()
    array = transforms.ToCupy()(tensor)
    array *= 2
    assert array.data.ptr == tensor.data_ptr()
    assert_same(transforms.ToTensor()(array).cpu().numpy(), 2 * grey())


def test_the_cucim_transform():
    scale = transforms.CuCIM("scale_intensity_range", b_max=2.0, b_min=0.0, a_max=1.0, a_min=0.5, clip=False)
    image = np.ascontiguousarray(np.moveaxis(colour(), -1, 0))
    assert_same(scale(transforms.ToCupy()(torch.from_numpy(image).cuda())), 4 * image - 2)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_distance_transform_of_a_gpu_tensor(dimensions):
    distances = transforms.distance_transform_edt(torch.from_numpy(mask(dimensions)[None]).cuda())
    assert distances.is_cuda
    assert_same(distances[0].cpu().numpy(), ndimage.distance_transform_edt(mask(dimensions)))


def normalised_stains(pixels):
    """Macenko's method, on a channels-first image."""
    absorbance = -np.log(np.clip(pixels.reshape(3, -1), 1, LIGHT) / LIGHT)
    tissue = absorbance[:, (absorbance > 0.345).any(axis=0)]
    plane = np.linalg.eigh(np.cov(tissue))[1][:, [2, 1]]
    plane *= np.sign(plane[0])
    along, across = plane.T @ tissue
    angles = np.percentile(np.arctan2(across, along), [1, 99])
    stains = plane @ np.stack([np.cos(angles), np.sin(angles)])
    amounts = np.linalg.lstsq(stains[:, np.argsort(-stains[0])], absorbance, rcond=None)[0]
    amounts *= np.array([[1.9705], [1.0308]]) / np.percentile(amounts, 99, axis=1, keepdims=True)
    return np.clip(LIGHT * np.exp(-REFERENCE @ amounts), 0, 255).reshape(pixels.shape)


@pytest.mark.slow
def test_a_slide_goes_through_stain_normalisation_into_a_network(slide):
    from cucim.core.operations.color import normalize_colors_pca
    from monai.data import WSIReader
    from monai.networks.nets import BasicUNet

    if not has_reader():
        pytest.importorskip("openslide")
    reader = WSIReader(backend="cucim" if has_reader() else "openslide")
    patch, _ = reader.get_data(reader.read(slide.path), location=(10, 30), size=(64, 96))
    expected = normalised_stains(np.moveaxis(slide.pixels[10:74, 30:126], -1, 0))
    normalised = normalize_colors_pca(transforms.ToCupy()(patch))
    assert_same(normalised, expected, 0.01)

    torch.manual_seed(0)
    network = BasicUNet(2, 3, 2, features=(4, 4, 8, 8, 8, 4)).eval()
    with torch.no_grad():
        on_cpu = network(torch.from_numpy(normalised.get())[None] / 255)
        on_gpu = network.cuda()(transforms.ToTensor(track_meta=False)(normalised)[None] / 255)
    assert on_gpu.is_cuda
    assert_same(on_gpu.cpu().numpy(), on_cpu.numpy(), 0.02)


@pytest.mark.skipif(not has_reader(), reason="cucim-rocm has no slide reader")
def test_a_region_is_read_straight_onto_the_gpu(tmp_path):
    """Only JPEG is decoded there. cuCIM aborts on any other coding."""
    from cucim import CuImage

    pytest.importorskip("imagecodecs")
    path, pixels = tmp_path / "slide.tif", (colour() * 255).astype(np.uint8).repeat(8, 0).repeat(8, 1)
    coding = {"compression": "jpeg", "compressionargs": {"level": 98}, "subsampling": (1, 1)}
    pytest.importorskip("tifffile").imwrite(path, pixels, tile=(128, 128), photometric="rgb", metadata=None, **coding)
    region = CuImage(str(path)).read_region((230, 100), (50, 70), device="cuda")
    assert "cuda" in str(region.device)
    assert_same(cupy.asarray(region).astype(float), pixels[100:170, 230:280].astype(float), 0.03)


@pytest.mark.no_kernel
@pytest.mark.skipif(has_reader(), reason="this cucim has a slide reader")
def test_without_a_reader_monais_default_says_to_use_openslide(slide):
    from monai.data import WSIReader

    with pytest.raises(ImportError, match="OpenSlide"):
        WSIReader().read(slide.path)
