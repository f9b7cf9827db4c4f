"""The stacks whose PyTorch is not the default's."""

import pytest

from support.commands import run
from support.environments import run_suites

pytestmark = [pytest.mark.full, pytest.mark.parametrize("stack", ["rocm71-torch210", "rocm72-torch214"])]


@pytest.mark.parametrize("cases", ["device.py", "exported.py", "extension.py", "stable.py"])
def test_the_device(stack_prefix, run_cases, stack, cases):
    prefix, cards = stack_prefix(stack, "gfx-toolkit", "gfx-runtime"), 2 if cases == "extension.py" else 1
    run_cases(prefix, cases, GFXFORGE_EMULATOR_FAULT_STATUS=0, GFXFORGE_EMULATOR_DEVICES=cards)


def test_two_ranks_train_as_one(stack_prefix, two_ranks, stack):
    two_ranks(stack_prefix(stack, "gfx-toolkit", "gfx-runtime"))


@pytest.mark.parametrize("cases", ["triton_kernels.py", "compiled.py"])
def test_its_own_triton(stack_prefix, run_cases, stack, cases):
    run_cases(stack_prefix(stack, "triton-rocm"), cases, GFXFORGE_EMULATOR_FAULT_STATUS=0)


def test_monais_quick_suite(stack_prefix, stack, tmp_path):
    prefix = stack_prefix(stack, "monai-rocm", gfx="gfx90a")
    report = run_suites(prefix, tmp_path, "--suite=monai", "--require=emulator", "--quick")
    assert (report["evidence"], report["gfx"], report["skipped"], report["findings"]) == ("emulated", "gfx90a", 0, [])
    assert 0 < report["kernels"]["templates"]["launched"] == report["kernels"]["templates"]["total"]
    version = run(prefix / "bin/python", "-c", "import torch; print(*torch.__version__.split('.')[:2], sep='')").stdout
    assert stack.endswith(f"torch{version.strip()}")
