"""rocBLAS's hand-written kernels, which multiply with the matrix instructions."""

from pathlib import Path

import pytest

from support.commands import run

pytestmark = pytest.mark.full


@pytest.fixture
def multiply(prefix_with):
    def run_on(gfx, **options):
        prefix = prefix_with("gfx-rocblas", gfx=gfx, specs=("numpy",))
        return run(prefix / "bin/python", Path(__file__).with_name("products.py"), **options)

    return run_on


@pytest.mark.parametrize("gfx", ["gfx90a", "gfx942"])
def test_products_are_exact(multiply, gfx):
    assert multiply(gfx).stdout.splitlines() == ["f16 8", "bf16 8", "f32 8", "f64 8", "i8 8"]


def test_a_card_without_code_names_the_library(multiply):
    assert "unsupported: the emulator's rocBLAS is Debian's build" in multiply("gfx950", status=1).stderr
