"""torch-cluster's kernels against their definitions, in float64 on the CPU.

Points lie on a small lattice, so squared distances are exact in every type. Ties are many, so a choice among
neighbours is judged by its distance.
"""

import pytest
import torch
import torch_cluster

FLOATS = [torch.float16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
NODES = 150

every_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)
every_dtype = pytest.mark.parametrize("dtype", FLOATS + INTEGERS, ids=str)


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.manual_seed(0)


def cloud(*sizes):
    """Points, and the example that each belongs to."""
    return torch.randint(1, 24, (sum(sizes), 3)).double(), torch.repeat_interleave(torch.tensor(sizes))


def squared_distances(points, batch, others, other_batch):
    distances = (points[:, None] - others).square().sum(2)
    return distances.masked_fill(batch[:, None] != other_batch, torch.inf)


def graph():
    """The adjacency matrix of a sparse undirected graph with no loops."""
    upper = (torch.rand(NODES, NODES) < 0.03).triu(1)
    return upper | upper.T


@every_float
def test_each_sampled_point_is_the_farthest_from_those_before(dtype):
    points, batch = cloud(320, 80)
    chosen = torch_cluster.fps(points.to("cuda", dtype), batch.cuda(), 0.125, random_start=False).cpu()
    assert batch[chosen].tolist() == [0] * 40 + [1] * 10
    distances = squared_distances(points, batch, points, batch)
    for example in (0, 1):
        order = chosen[batch[chosen] == example]
        gaps = distances[order].cummin(0).values
        assert torch.equal(gaps[:-1].gather(1, order[1:, None])[:, 0], gaps[:-1, batch == example].amax(1))


@pytest.mark.parametrize("k", [1, 7])
@every_float
def test_knn(dtype, k):
    (x, in_x), (y, in_y) = cloud(90, 40), cloud(200, 70)
    rows, columns = torch_cluster.knn(x.to("cuda", dtype), y.to("cuda", dtype), k, in_x.cuda(), in_y.cuda()).cpu()
    distances = squared_distances(y, in_y, x, in_x)
    assert torch.equal(distances[rows, columns].view(-1, k), distances.topk(k, largest=False).values)


def test_knn_by_angle():
    x, y = torch.randn(90, 5).double(), torch.randn(70, 5).double()
    _, columns = torch_cluster.knn(x.cuda(), y.cuda(), 4, cosine=True).cpu()
    assert torch.equal(columns.view(-1, 4), torch.cosine_similarity(y[:, None], x, 2).topk(4).indices)


@every_float
def test_radius(dtype):
    (x, in_x), (y, in_y) = cloud(90, 40), cloud(200, 70)
    found = torch_cluster.radius(x.to("cuda", dtype), y.to("cuda", dtype), 6.5, in_x.cuda(), in_y.cuda(), 64)
    assert torch.equal(found.cpu().T, (squared_distances(y, in_y, x, in_x) < 6.5**2).nonzero())


@every_float
def test_nearest(dtype):
    (x, in_x), (y, in_y) = cloud(9, 4), cloud(1100, 70)
    found = torch_cluster.nearest(x.to("cuda", dtype), y.to("cuda", dtype), in_x.cuda(), in_y.cuda()).cpu()
    distances = squared_distances(x, in_x, y, in_y)
    assert torch.equal(distances.gather(1, found[:, None])[:, 0], distances.amin(1))


@every_dtype
def test_grid(dtype):
    points, size = cloud(1100)[0], torch.tensor([4, 8, 2])
    cells = (points - points.amin(0)).long() // size
    strides = torch.cat([torch.ones(1).long(), (cells.amax(0) + 1).cumprod(0)[:-1]])
    found = torch_cluster.grid_cluster(points.to("cuda", dtype), size.to("cuda", dtype))
    assert torch.equal(found.cpu(), cells @ strides)


@pytest.mark.parametrize("dtype", [None, *FLOATS, *INTEGERS], ids=str)
def test_graclus_gives_a_maximal_matching(dtype):
    adjacent = graph()
    rows, columns = adjacent.nonzero().T
    weights = dtype and (1 + (rows + columns) % 7).to("cuda", dtype)
    cluster = torch_cluster.graclus_cluster(rows.cuda(), columns.cuda(), weights, NODES).cpu()
    nodes, sizes = torch.arange(NODES), cluster.bincount(minlength=NODES)[cluster]
    assert sizes.max() == 2
    assert torch.equal(cluster[cluster], cluster)
    assert (adjacent[nodes, cluster] | (cluster == nodes)).all()
    assert not adjacent[sizes == 1][:, sizes == 1].any()


REJECTS = "after a rejected step, torch-cluster draws the next among the neighbours of the rejected node"


@pytest.mark.parametrize(
    "q", [1, 0.5, pytest.param(4, marks=pytest.mark.xfail(reason=REJECTS, raises=AssertionError, strict=True))]
)
def test_random_walks_follow_edges(q):
    adjacent = graph() | torch.eye(NODES).roll(1, 0).bool() | torch.eye(NODES).roll(-1, 0).bool()
    rows, columns = adjacent.nonzero().T.cuda()
    walks = torch_cluster.random_walk(rows, columns, torch.arange(NODES).cuda(), 40, q=q).cpu()
    assert torch.equal(walks[:, 0], torch.arange(NODES))
    assert adjacent[walks[:, :-1], walks[:, 1:]].all()
    assert len(walks[0].unique()) > 4
