"""Transforms and blocks give what they give in MONAI's wheel, which has no compiled operators."""

import os
import subprocess
import sys
from pathlib import Path

import monai
import numpy as np
import pytest
import resamplers
import torch

pytestmark = pytest.mark.no_kernel


@pytest.fixture(scope="module")
def without_compiled_operators(tmp_path_factory):
    file = tmp_path_factory.mktemp("wheel") / "results"
    subprocess.run([sys.executable, "-B", resamplers.__file__, file], env=os.environ | {"BUILD_MONAI": "0"}, check=True)
    return torch.load(file, weights_only=False)


def test_every_reader_of_the_switch_is_compared():
    package = Path(monai.__file__).parent
    readers = {str(file.relative_to(package)) for file in package.rglob("*.py") if b"USE_COMPILED" in file.read_bytes()}
    assert {name for name in readers if not name.startswith("config/")} == resamplers.READERS


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", resamplers.CALLS)
def test_every_mode_padding_and_type(name, device, without_compiled_operators):
    assert monai.config.USE_COMPILED
    wanted = without_compiled_operators[name, device]
    # The wheel has no bicubic volumes, and its transforms fail on some 16-bit types.
    refused = [case for case in wanted if isinstance(wanted[case], str) and not case.startswith("3d bicubic")]
    assert [case for case in refused if "16" not in case or name in ("Warp", "DVF2DDF")] == []
    for case, found in resamplers.results(name, device).items():
        if isinstance(found, str) or isinstance(wanted[case], str):
            assert found == wanted[case], case
            continue
        for (dtype, values), (wanted_dtype, wanted_values) in zip(found, wanted[case], strict=True):
            assert dtype == wanted_dtype, case
            # A GPU adds up gradients in any order.
            tolerance = 5e-2 if device == "cuda" and "16" in case and name in ("Warp", "DVF2DDF") else 1e-5
            np.testing.assert_allclose(values, wanted_values, rtol=tolerance, atol=tolerance, err_msg=case)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_affine_reflects_as_pytorch_does(device):
    row = torch.arange(4.0, device=device).expand(1, 2, 4)
    shifted = monai.transforms.Affine(translate_params=(0, 2), padding_mode="reflection", image_only=True)(row)
    assert shifted[0, 0].tolist() == pytest.approx([2, 3, 3, 2])
