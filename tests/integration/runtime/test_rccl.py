"""RCCL itself, on emulated cards."""

import re
import sys

import pytest

from gfxforge.validate import amd_runtime
from support.commands import ROOT, gfxforge, run

pytestmark = pytest.mark.full
on_both = pytest.mark.parametrize("hip", [amd_runtime.OURS, amd_runtime.AMD])
# As a job's script might have them. Left alone, the first finds no network and the last loses half of a send.
OF_A_CLUSTER = {"NCCL_SOCKET_IFNAME": "hsn0", "NCCL_MIN_NCHANNELS": 112, "NCCL_MAX_P2P_NCHANNELS": 1}


@pytest.fixture(scope="module")
def all_reduce(prefix_with, cases, tmp_path_factory):
    prefix, program = (
        prefix_with("gfx-toolkit", "gfx-emulator", "gfx-rccl"),
        tmp_path_factory.mktemp("rccl") / "all_reduce",
    )
    gfxforge(
        "emulate", "--prefix", prefix, "--", "hipcc", cases / "all_reduce.hip", "-lrccl", "-pthread", "-o", program
    )

    def run_it(how, *options, ranks=2, env=None):
        command = ["emulate", "--prefix", prefix, "--devices", ranks, *options, "--", program, how]
        done = gfxforge(*command, env=env)
        assert sorted(done.stdout.splitlines()) == [f"rank {rank} is right" for rank in range(ranks)]

    return run_it


@on_both
@pytest.mark.parametrize("how", ["processes", "threads", "one_thread", "graph"])
def test_two_ranks_add_up(all_reduce, hip, how):
    all_reduce(how, "--hip", hip)


def test_three_pass_data_round_under_the_sanitizer_with_a_clusters_settings(all_reduce):
    all_reduce("ring", "--sanitize", ranks=3, env=OF_A_CLUSTER)


@on_both
def test_pytorch_sees_its_results(stack_prefix, run_cases, hip):
    prefix = stack_prefix(None, "gfx-runtime", "gfx-rccl")
    runtime = amd_runtime.variables(prefix) if hip == amd_runtime.AMD else {}
    run_cases(prefix, "rccl_tensors.py", GFXFORGE_EMULATOR_DEVICES=2, **runtime)


@on_both
def test_a_sample_of_its_own_tests_passes(hip):
    options = ["--library=RCCL", "--gfx=gfx942", f"--hip={hip}"]
    shown = run(sys.executable, ROOT / "tests/conformance", *options, env={"PYTHONPATH": ROOT / "src"}).stdout
    assert re.search(r"^gfx942 rccl-UnitTests: 12 passed$", shown, re.MULTILINE)
