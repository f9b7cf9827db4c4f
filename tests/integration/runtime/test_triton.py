"""Triton and `torch.compile`, in a prefix that has no toolkit and that nobody has activated."""

import zipfile

import pytest

from gfxforge.recipes.sources import from_pypi

CARDS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201"]
LIGER = "liger_kernel-0.8.5-py3-none-any.whl", "60789cd576af073ab9b192b570d2597fd0cdad489cd62fb44fb16256d43754c9"


@pytest.fixture(scope="module")
def prefix(stack_prefix):
    return stack_prefix(None, "triton-rocm")


def test_a_kernel_and_its_fault(prefix, run_cases):
    run_cases(prefix, "triton_kernels.py", "-k", "softmax or too_many", GFXFORGE_EMULATOR_FAULT_STATUS=0)


@pytest.mark.full
@pytest.mark.parametrize("gfx", CARDS)
@pytest.mark.parametrize("cases", ["triton_kernels.py", "compiled.py"])
def test_on_every_card(prefix, run_cases, cases, gfx):
    run_cases(prefix, cases, "-k", "not too_many", GFXFORGE_EMULATOR_GFX=gfx)


@pytest.mark.full
@pytest.mark.parametrize("gfx", CARDS)
def test_liger_kernel_matches_pytorch(prefix, run_cases, tmp_path, gfx):
    with zipfile.ZipFile(from_pypi("liger-kernel", *LIGER)) as wheel:
        wheel.extractall(tmp_path / "site")
    run_cases(prefix, "liger.py", PYTHONPATH=tmp_path / "site", GFXFORGE_EMULATOR_GFX=gfx)
