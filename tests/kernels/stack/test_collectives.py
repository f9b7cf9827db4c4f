"""RCCL, with one process for each GPU."""

import pytest
import torch
import torch.distributed as distributed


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


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="an all-reduce needs several GPUs")
def test_all_reduce(tmp_path):
    ranks = torch.cuda.device_count()
    torch.multiprocessing.spawn(reduce_on, (ranks, f"file://{tmp_path}/rendezvous"), nprocs=ranks)
