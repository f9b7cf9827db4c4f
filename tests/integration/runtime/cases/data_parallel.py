"""One of two ranks that train over Gloo, on the same card. Usage: data_parallel.py RANK STORE_FILE."""

import copy
import sys
import warnings
from datetime import timedelta

import torch
from torch import distributed, nn
from torch.testing import assert_close

warnings.simplefilter("error")
rank = int(sys.argv[1])
store = distributed.FileStore(sys.argv[2], 2)
distributed.init_process_group("gloo", store=store, rank=rank, world_size=2, timeout=timedelta(minutes=2))

total = torch.full((3,), rank + 1.0, device="cuda")
(result,) = distributed.all_reduce(total, async_op=True).get_future().wait()
assert result.is_cuda and result.tolist() == total.tolist() == [3, 3, 3]
distributed.all_gather(gathered := [torch.empty_like(total) for _ in range(2)], total * rank)
assert [part.sum().item() for part in gathered] == [0, 9]

for as_views in (False, True):
    torch.manual_seed(rank)  # the ranks start apart, and the wrapper gives both the weights of rank 0
    network = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)).cuda()
    shared = nn.parallel.DistributedDataParallel(network, device_ids=[0], gradient_as_bucket_view=as_views)
    alone = copy.deepcopy(network)
    torch.manual_seed(7)
    for batch in torch.randn(3, 2, 5, 4, device="cuda"):
        for model, inputs in ((shared, batch[rank]), (alone, batch)):
            model.zero_grad()
            model(inputs).square().mean().backward()
        assert_close([weight.grad for weight in shared.parameters()], [weight.grad for weight in alone.parameters()])
distributed.destroy_process_group()
