"""Code that neither our toolkit nor our headers had a hand in."""

import zipfile

import pytest

from gfxforge import matrix
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.recipes.sources import from_pypi

pytestmark = pytest.mark.full

WHEEL = "torch_scatter_rocm-2.1.2.post7-cp313-cp313-manylinux_2_32_x86_64.whl"
SHA256 = "630d1c852f72e0fe3df3ee44c9e14953fb3741f3b8d5f3efb74179ef2c47e748"


@pytest.fixture(scope="module")
def prefix(channel):
    """The wheel needs PyTorch 2.14, which conda-forge has for Python 3.13 alone."""
    data = matrix.load()
    stack = data.stack().model_copy(update={"pytorch": "2.14.1", "python": "3.13"})
    return emulated_prefix(["gfx-emulator-torch"], data.architectures["gfx942"], stack, ["pytest"])


@pytest.mark.parametrize("gfx", ["gfx90a", "gfx942", "gfx950"])
def test_torch_scatter_matches_pytorch(prefix, run_cases, tmp_path, gfx):
    with zipfile.ZipFile(from_pypi("torch-scatter-rocm", WHEEL, SHA256)) as wheel:
        wheel.extractall(tmp_path / "site")
    settings = {"GFXFORGE_EMULATOR_GFX": gfx, "GFXFORGE_EMULATOR_FAULT_STATUS": 0}
    run_cases(prefix, "scatter.py", PYTHONPATH=tmp_path / "site", **settings)


def test_the_device_works_on_that_pytorch_too(prefix, run_cases):
    run_cases(prefix, "device.py", GFXFORGE_EMULATOR_GFX="gfx942")
