"""Whole jobs in an installed prefix: several cards, graphs and `nccl`."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from gfxforge.validate import amd_runtime
from support.commands import run

TWO = {"GFXFORGE_EMULATOR_DEVICES": 2}


def test_cards_graphs_and_a_gpus_refusals(torch_prefix, run_cases):
    run_cases(torch_prefix, "several_cards.py", **TWO)


@pytest.mark.full
def test_cards_on_amds_runtime(torch_prefix, run_cases):
    run_cases(
        torch_prefix,
        "several_cards.py",
        "-k",
        "each_card or cards_mix or data_parallel",
        **TWO,
        **amd_runtime.variables(torch_prefix),
    )


@pytest.fixture
def job(torch_prefix, cases, tmp_path):
    """Runs cases of ranks.py on two ranks, and gives what the first prints, with its lines by their function."""

    def rank(number, names):
        command = [torch_prefix / "bin/python", cases / "ranks.py", (tmp_path / "store").as_uri(), *names]
        return run(
            *command, env=TWO | {"RANK": number, "LOCAL_RANK": number, "GLOO_SOCKET_IFNAME": "lo"}, timeout=600
        ).stdout

    def run_both(*names):
        with ThreadPoolExecutor(2) as pool:
            first, _ = pool.map(rank, (0, 1), (names, names))
        return re.sub(rf"{re.escape(str(cases))}/ranks.py:\d+ in ", "", first)

    return run_both


STOPS = """\
other_kind: gfxforge emulator: nccl: the ranks' calls do not match, so a real job would hang or compute nonsense.
  rank 0 calls all_reduce(int64[1] on cuda:0, SUM) on group 3 at other_kind
  rank 1 calls broadcast(int64[1] on cuda:1, src=0) on group 3 at other_kind
other_shape: gfxforge emulator: nccl: the ranks' calls do not match, so a real job would hang or compute nonsense.
  rank 0 calls all_reduce(int64[1] on cuda:0, SUM) on group 4 at other_shape
  rank 1 calls all_reduce(int64[2] on cuda:1, SUM) on group 4 at other_shape
other_type: gfxforge emulator: nccl: the ranks' calls do not match, so a real job would hang or compute nonsense.
  rank 0 calls all_reduce(int64[1] on cuda:0, SUM) on group 5 at other_type
  rank 1 calls all_reduce(float32[1] on cuda:1, SUM) on group 5 at other_type
one_card: gfxforge emulator: nccl: Duplicate GPU detected: these ranks are on one card.
  rank 0 calls all_reduce(int64[1] on cuda:0, SUM) on group 6 at one_card
  rank 1 calls all_reduce(int64[1] on cuda:0, SUM) on group 6 at one_card
Give each rank its own, as with torch.cuda.set_device(int(os.environ['LOCAL_RANK'])).
`gfxforge emulate --devices N` has N cards.
cpu_tensor: No backend type associated with device type cpu: nccl takes cuda tensors.
  rank 0 calls allreduce([int64[1] on cpu]) at cpu_tensor
other_group: gfxforge emulator: nccl: the ranks wait for each other.
  rank 0 waits in barrier() on group 8 at other_group
  rank 1 waits in barrier() on group 9 at other_group
late: gfxforge emulator: nccl: a rank has not come in the group's timeout of 0.2 seconds.
  rank 0 waits in barrier() on group 11 at late
  rank 1 is elsewhere; its last call was barrier() on group 10 at late
gone: gfxforge emulator: nccl: a rank has left without making this call.
  rank 0 waits in all_reduce(int64[1] on cuda:0, SUM) on group 12 at gone
  rank 1 has exited or destroyed its process group; its last call was barrier() on group 12 at gone
"""


def test_two_ranks_train_and_then_stop_where_a_real_job_would_hang(job):
    mistakes = re.findall(r"^(\w+):", STOPS, re.MULTILINE)
    assert job("collectives", "premultiplied", "ddp", "sync_batch_norm", "graphs", *mistakes) == STOPS


@pytest.mark.full
def test_sharded_jobs_give_the_losses_of_one_process(job):
    job("fsdp", "tensor_parallel", "bound_mesh")


@pytest.mark.full
def test_a_graph_of_ddp_trains_and_a_replay_must_match_the_other_ranks_call(job):
    assert "rank 0 calls all_reduce(int64[1] on cuda:0, SUM) on group 2 at other_replay" in job(
        "graphed_ddp", "other_replay"
    )
