"""The `cuda` device in an installed prefix that nobody has activated."""

import re

import pytest

from support.commands import run


def python(prefix, script, *variables, **options):
    return run("env", "-i", *variables, prefix / "bin/python", "-c", script, **options)


def test_ordinary_pytorch_matches_the_cpu(torch_prefix, run_cases, cases):
    run_cases(torch_prefix, "device.py", cases / "exported.py")


def test_cpp_extension_load(torch_prefix, run_cases):
    run_cases(torch_prefix, "extension.py", GFXFORGE_EMULATOR_FAULT_STATUS=0, GFXFORGE_EMULATOR_DEVICES=2)


@pytest.mark.full
def test_an_extension_on_the_stable_abi(torch_prefix, run_cases):
    run_cases(torch_prefix, "stable.py", GFXFORGE_EMULATOR_FAULT_STATUS=0)


@pytest.mark.full
def test_an_extension_on_pytorchs_handles(stack_prefix, run_cases):
    run_cases(stack_prefix(None, "gfx-toolkit", "gfx-runtime", "gfx-hipblas", "gfx-rocsparse"), "handles.py")


@pytest.mark.full
def test_two_ranks_train_as_one(torch_prefix, two_ranks):
    two_ranks(torch_prefix)


LATE_AUTOGRAD_THREAD = """
import os, pathlib, sys, time, torch
def step(): torch.ones(2, device="cuda", requires_grad=True).sum().backward()
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
sys.setswitchinterval(100)
step()
for task in pathlib.Path("/proc/self/task").iterdir():
    if "autograd" in (task / "comm").read_text():
        os.sched_setscheduler(int(task.name), os.SCHED_IDLE, os.sched_param(0))
step()
end = time.monotonic() + 1
while time.monotonic() < end: pass
"""


@pytest.mark.full
def test_a_script_that_ends_with_backward_exits_on_a_busy_machine(torch_prefix):
    assert [python(torch_prefix, LATE_AUTOGRAD_THREAD).stderr for _ in range(4)] == [""] * 4


def test_pytorchs_operators_race_between_streams_unless_they_are_ordered(torch_prefix, cases):
    script = cases / "two_streams.py"
    done = run(torch_prefix / "bin/python", script, env={"GFXFORGE_EMULATOR_SANITIZE": 1}, status=None)
    reports = dict(re.findall(r"^case (\w+)\n((?:gfxforge sanitizer: stream-race.*\n(?:  .*\n)+)*)", done.stderr, re.M))
    assert {case: sorted(re.findall(r"(\w+) in aten::(\w+) at", text)) for case, text in reports.items()} == {
        "ordered": [],
        "racing_read": [("read", "sum"), ("write", "mul_")],
        "racing_columns": [("write", "mul_"), ("write", "mul_")],
        "racing_copy": [("read", "copy_"), ("write", "zero_")],
    }
    assert f"made at {script}:8 in <module>" in reports["racing_read"]


def test_a_python_that_does_not_import_torch_loads_nothing(torch_prefix):
    script = "import sys; print([name for name in sys.modules if 'emulator' in name], open('/proc/self/maps').read())"
    output = python(torch_prefix, script).stdout
    assert output.startswith("['gfxforge_emulator'] ") and "libamdhip64" not in output and "libtorch" not in output


def test_a_fault_that_nothing_raised_fails_the_script(torch_prefix):
    script = (
        "import ctypes, torch; x = torch.ones(2).cuda(); print(torch.cuda.get_device_name());"
        "ctypes.CDLL('libamdhip64.so.7').hipMemset(ctypes.c_void_p(x.data_ptr()), 0, ctypes.c_size_t(9))"
    )
    done = python(torch_prefix, script, status=1)
    assert done.stdout == "gfxforge emulated gfx942\n" and "runs past an allocation of 8 bytes" in done.stderr


NO_DEVICE = """
import torch
x = torch.ones(2, requires_grad=True)
x.sum().backward()
torch.manual_seed(0)
print(torch.cuda.is_available(), torch.cuda.device_count(), bool(torch.version.hip), x.is_pinned())
x.cuda()
"""


def test_without_a_card_the_cpu_still_works(torch_prefix):
    done = python(torch_prefix, NO_DEVICE, "GFXFORGE_EMULATOR_GFX=gfx1030", status=1)
    assert done.stdout == "False 0 True False\n" and "No HIP GPUs are available" in done.stderr


@pytest.mark.full
def test_an_extension_loads_where_the_card_is_not_emulated(monai_prefix):
    script = "import torch, monai._C; print(torch.cuda.is_available())"
    assert python(monai_prefix(), script, "GFXFORGE_EMULATOR_GFX=gfx1030").stdout == "False\n"
