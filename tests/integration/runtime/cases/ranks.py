"""One of two ranks of a job on `nccl`. Usage: ranks.py INIT_METHOD CASE..."""

import copy
import os
import sys
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.testing import assert_close

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl", sys.argv[1], rank=int(os.environ["RANK"]), world_size=2)
rank, size = dist.get_rank(), dist.get_world_size()


def own(*values, **options):
    return torch.tensor(values, device="cuda", **options) + rank


def collectives():
    assert dist.is_nccl_available() and dist.get_backend() == "nccl" and size == 2
    for operation, expected in (("SUM", [3, 7]), ("AVG", [1.5, 3.5]), ("PRODUCT", [2, 12]), ("MAX", [2, 4])):
        value = own(1, 3, dtype=torch.bfloat16)
        dist.all_reduce(value, getattr(dist.ReduceOp, operation), async_op=True).wait()
        assert value.tolist() == expected
    dist.broadcast(value := own(5), src=1)
    assert value.item() == 6
    dist.reduce(value := own(5), dst=1)
    assert value.item() == (5, 11)[rank]
    dist.all_gather(parts := [own(0), own(0, 0)], own(*[7] * (rank + 1)))
    assert [part.tolist() for part in parts] == [[7], [8, 8]]
    dist.reduce_scatter(value := own(0), [own(10), own(20)])
    assert value.item() == (21, 41)[rank]
    dist.all_to_all_single(value := own(0, 0), own(10, 20))
    assert value.tolist() == ([10, 11], [20, 21])[rank]
    dist.scatter(value := own(0), [own(3), own(4)] if rank == 0 else None, src=0)
    dist.gather(value, parts := [own(0), own(0)] if rank == 1 else None, dst=1)
    assert rank == 0 or [part.item() for part in parts] == [3, 4]
    dist.all_gather_object(names := [None] * 2, f"rank {rank}" * (rank + 1))
    assert names == ["rank 0", "rank 1rank 1"]
    for count in (1, 2 << 20):
        sent, received = own(1).repeat(count), own(0).repeat(count)
        swap = [dist.P2POp(dist.irecv, received, 1 - rank), dist.P2POp(dist.isend, sent, 1 - rank)]
        for work in dist.batch_isend_irecv(swap):
            work.wait()
        assert received[-1].item() == 2 - rank
    alone = dist.new_group([1])
    if rank == 1:
        dist.all_reduce(value := own(1), group=alone)
        dist.recv(value, 0)
        assert value.item() == 9
    else:
        dist.send(own(9), 1)
    dist.barrier()


def premultiplied():
    dist.all_reduce(value := own(1.0), dist._make_nccl_premul_sum(0.5))
    assert value.item() == 1.5


def trains_as_one(model, wrap, shape=(4,), split=True):
    alone, shared = copy.deepcopy(model).cuda(), wrap(model.cuda())
    batches = torch.randn(3, size, 4, *shape).cuda()
    losses = []
    for each, inputs in (
        (alone, batches.flatten(1, 2)),
        (shared, batches[:, rank] if split else batches.flatten(1, 2)),
    ):
        optimiser = torch.optim.SGD(each.parameters(), lr=0.1, momentum=0.9)
        for batch in inputs:
            optimiser.zero_grad()
            loss = (each(batch) - 1).square().mean()
            loss.backward()
            optimiser.step()
            dist.all_reduce(loss := loss.detach().clone(), dist.ReduceOp.AVG)
            losses.append(loss.item())
    assert_close(losses[3:], losses[:3], rtol=1e-5, atol=1e-6)


def layers():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))


def ddp():
    trains_as_one(layers(), lambda model: nn.parallel.DistributedDataParallel(model, device_ids=[rank]))


def sync_batch_norm():
    def wrap(model):
        return nn.parallel.DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(model), device_ids=[rank])

    torch.manual_seed(0)
    trains_as_one(nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), nn.Tanh(), nn.Conv2d(3, 1, 2)), wrap, (2, 4, 4))
    plain, synced, inputs = nn.BatchNorm1d(3).cuda(), nn.SyncBatchNorm(3).cuda(), torch.randn(7, 3).cuda()
    plain(inputs)
    synced(inputs.split([2, 5])[rank])
    assert_close(synced.state_dict(), plain.state_dict())


def graphs():
    """Only rank 0 has captured when both reach the barrier, so a capture waits for nobody."""
    value, gathered, swapped, graph = own(0.0), own(0.0, 0.0), own(0.0), torch.cuda.CUDAGraph()
    if rank == 1:
        dist.barrier()
    with torch.cuda.graph(graph):
        doubled = value * 2
        dist.all_reduce(doubled, async_op=True).wait()
        dist.all_gather_into_tensor(gathered, doubled + value)
        dist.batch_isend_irecv([dist.P2POp(dist.irecv, swapped, 1 - rank), dist.P2POp(dist.isend, value, 1 - rank)])
    if rank == 0:
        dist.barrier()
    assert gathered.tolist() == [rank, rank]
    for start in (1.0, 10.0):
        value.copy_(own(start))
        graph.replay()
        total = 2 * (2 * start + 1)
        assert gathered.tolist() == [total + start, total + start + 1] and swapped.item() == start + 1 - rank


def graphed_ddp():
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        alone, shared = layers().cuda(), nn.parallel.DistributedDataParallel(layers().cuda(), device_ids=[rank])
        batches, inputs, graph = torch.randn(2, size, 3, 4).cuda(), own(0.0).repeat(3, 4), torch.cuda.CUDAGraph()
        for _ in range(11):  # as PyTorch's manual asks
            shared(inputs).sum().backward()
    shared.zero_grad()
    with torch.cuda.graph(graph, stream=side):
        shared(inputs).square().mean().backward()
    for batch in batches:
        inputs.copy_(batch[rank])
        graph.replay()
        alone.zero_grad()
        alone(batch).square().mean().backward()
        assert_close([each.grad for each in shared.parameters()], [each.grad for each in alone.parameters()])


def fsdp():
    from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard

    trains_as_one(layers(), FullyShardedDataParallel)
    trains_as_one(layers(), lambda model: [fully_shard(part) for part in (model[0], model[2], model)][-1])


def tensor_parallel():
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

    mesh, plan = init_device_mesh("cuda", (size,)), {"0": ColwiseParallel(), "2": RowwiseParallel()}
    trains_as_one(layers(), lambda model: parallelize_module(model, mesh, plan), split=False)


def bound_mesh():
    """Two jobs in turn on one store. The second splits its group for a mesh."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    store = dist.FileStore(f"{sys.argv[1].removeprefix('file://')}.again", size)
    for options in ({"backend": "nccl"}, {"backend": "nccl", "device_id": torch.device("cuda", rank)}):
        dist.destroy_process_group()
        dist.init_process_group(store=store, rank=rank, world_size=size, **options)
        dist.barrier()
    mesh = init_device_mesh("cuda", (1, size), mesh_dim_names=("replicas", "shards"))
    trains_as_one(layers(), lambda model: fully_shard(model, mesh=mesh))
    both = dist.new_group(backend="cpu:gloo,cuda:nccl")
    for value in (own(1), own(1).cpu()):
        dist.all_reduce(value, group=both)
        assert value.item() == 3


def other_kind(group):
    dist.broadcast(own(1), 0, group) if rank else dist.all_reduce(own(1), group=group)


def other_shape(group):
    dist.all_reduce(own(*[1] * (rank + 1)), group=group)


def other_type(group):
    dist.all_reduce(own(1.0 if rank else 1), group=group)


def other_replay(group):
    value, graph = own(1), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        dist.all_reduce(value, group=group)
    dist.broadcast(value, 0, group) if rank else graph.replay()


def one_card(group):
    dist.all_reduce(own(1).to("cuda:0"), group=group)


def cpu_tensor(group):
    dist.all_reduce(own(1).cpu(), group=group)


def other_group(group):
    second = dist.new_group()
    dist.barrier(second if rank else group)


def late(group):
    impatient = dist.new_group(timeout=timedelta(seconds=0.2))
    dist.barrier(group)
    if rank == 0:
        dist.barrier(impatient)


def gone(group):
    dist.barrier(group)
    sys.exit() if rank else dist.all_reduce(own(1), group=group)


between_cases = dist.new_group(backend="gloo")
for case in sys.argv[2:]:
    if globals()[case].__code__.co_argcount == 0:
        globals()[case]()
        continue
    dist.barrier(between_cases)
    try:
        globals()[case](dist.new_group())
    except RuntimeError as error:
        print(f"{case}: {error}", flush=True)
dist.destroy_process_group()
