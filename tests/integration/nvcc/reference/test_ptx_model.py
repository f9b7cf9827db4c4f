"""The low byte of PTX's float results, which NVIDIA's recording lacks, is that of exact arithmetic."""

import pytest

from ..ptx_model import checks


@pytest.mark.full
@pytest.mark.parametrize("family", checks.MODELS)
def test_a_program_agrees_with_the_model(printed, family):
    count, report = checks.differences(family, printed(f"ptx_{family}").read_text())
    assert report == []
    assert count > 900


def test_the_model_finds_a_wrong_low_byte():
    assert checks.differences("float", "add.rp.f32: 3f800000 1 -> 3f800001\n") == (1, [])
    assert checks.differences("float", "add.rp.f32: 3f800000 1 -> 3f800000\n")[1] == [
        "add.rp.f32: 1 cases, such as 3f800000 1 -> 3f800000"
    ]
