"""RCCL, with one process for each GPU. The emulator has Gloo in its place."""

import os

import pytest
import torch
import torch.distributed as distributed

# RCCL says this only on stderr, and PyTorch's exception is a bare "unhandled system error".
SCRATCH_ADVICE = (
    "On gfx942 and gfx950, RCCL refuses old firmware unless HSA_NO_SCRATCH_RECLAIM=1 is set, and it is not set here. "
    "`gfxforge doctor` checks the firmware."
)


def contribution(rank):
    return torch.randn(100_003, generator=torch.Generator().manual_seed(rank))


def reduce_on(rank, ranks, rendezvous):
    torch.cuda.set_device(rank)
    distributed.init_process_group("nccl", init_method=rendezvous, rank=rank, world_size=ranks)
    try:
        total = contribution(rank).cuda()
        distributed.all_reduce(total)
        torch.testing.assert_close(total.cpu(), sum(map(contribution, range(ranks))), rtol=0, atol=1e-4)
    finally:
        distributed.destroy_process_group()


def may_lack_scratch_setting():
    card = torch.cuda.get_device_properties(0)
    processor = "" if "emulated" in card.name else getattr(card, "gcnArchName", "").partition(":")[0]
    return processor in ("gfx942", "gfx950") and os.environ.get("HSA_NO_SCRATCH_RECLAIM") != "1"


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="an all-reduce needs several GPUs")
def test_all_reduce(tmp_path):
    ranks = torch.cuda.device_count()
    try:
        torch.multiprocessing.spawn(reduce_on, (ranks, f"file://{tmp_path}/rendezvous"), nprocs=ranks)
    except (torch.multiprocessing.ProcessRaisedException, torch.multiprocessing.ProcessExitedException) as error:
        if may_lack_scratch_setting() and "AssertionError" not in str(error):
            pytest.fail(f"The all-reduce failed. {SCRATCH_ADVICE}\n{error}", pytrace=False)
        raise
