"""torch-scatter as AMD's own compiler built it, against PyTorch on the CPU. It runs inside a prefix."""

import pytest
import torch
import torch_scatter
from torch.testing import assert_close

ROWS, GROUPS = 301, 23
REFERENCE = {"sum": "sum", "mean": "mean", "mul": "prod", "min": "amin", "max": "amax"}
DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.uint8, torch.int32, torch.int64]


def pointers(index):
    return torch.searchsorted(index, torch.arange(GROUPS + 1, device=index.device))


REDUCERS = {
    "scatter": lambda values, index, how: torch_scatter.scatter(values, index, 0, dim_size=GROUPS, reduce=how),
    "coo": lambda values, index, how: torch_scatter.segment_coo(values, index, dim_size=GROUPS, reduce=how),
    "csr": lambda values, index, how: torch_scatter.segment_csr(values, pointers(index), reduce=how),
}
# Its scatter_sum and scatter_mean only call PyTorch.
KERNELS = [("scatter", how) for how in ("mul", "min", "max")]
KERNELS += [(layout, how) for layout in ("coo", "csr") for how in ("sum", "mean", "min", "max")]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def groups(ordered):
    """Group 5 is empty."""
    index = torch.randint(GROUPS - 1, (ROWS,))
    index += index >= 5
    return index.sort().values if ordered else index


def reference(values, index, how):
    start = torch.full((GROUPS, *values.shape[1:]), float(how == "mul"), dtype=torch.float64)
    spread = index.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    return start.scatter_reduce(0, spread, values.double(), REFERENCE[how], include_self=False)


@pytest.mark.parametrize("columns", [(), (3,), (70,)], ids=str)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("layout", "how"), KERNELS)
def test_reductions(layout, how, dtype, columns):
    # Small whole numbers, so that sums and products are exact in every type and in any order.
    values = torch.randint(1, 9, (ROWS, *columns))
    values = (1 + (values == 1) * (torch.rand(values.shape) < 0.5) if how == "mul" else values).to(dtype)
    index = groups(ordered=layout != "scatter")
    actual = REDUCERS[layout](values.cuda(), index.cuda(), how)
    assert actual.is_cuda
    assert_close(actual.cpu(), reference(values, index, how).to(dtype))


@pytest.mark.parametrize(("layout", "how"), KERNELS)
def test_gradients(layout, how):
    host = torch.randn(ROWS, 3, dtype=torch.float64, requires_grad=True)
    device, index = host.detach().cuda().requires_grad_(), groups(ordered=layout != "scatter")
    reference(host, index, how).sin().sum().backward()
    REDUCERS[layout](device, index.cuda(), how).sin().sum().backward()
    assert_close(device.grad.cpu(), host.grad)


@pytest.mark.parametrize("columns", [(), (70,)], ids=str)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_gathers(dtype, columns):
    values, index = torch.randint(99, (GROUPS, *columns)).to(dtype), groups(ordered=True)
    assert_close(torch_scatter.gather_coo(values.cuda(), index.cuda()).cpu(), values[index])
    assert_close(torch_scatter.gather_csr(values.cuda(), pointers(index.cuda())).cpu(), values[index])


def test_its_kernels_are_what_runs():
    """An index out of range, which it does not check, reaches the machine."""
    with pytest.raises(RuntimeError, match="scatter_kernel"):
        torch_scatter.scatter_mul(torch.ones(1).cuda(), torch.tensor([2]).cuda(), dim_size=2).cpu()
