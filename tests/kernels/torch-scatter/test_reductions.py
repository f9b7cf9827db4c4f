"""torch-scatter's kernels against `scatter_reduce` in float64 on the CPU."""

import pytest
import torch
import torch_scatter

# The largest error allowed, as a fraction of the reference's largest magnitude. Integers are exact.
TOLERANCE = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 8e-3}
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
TORCH_NAME = {"sum": "sum", "mean": "mean", "mul": "prod", "min": "amin", "max": "amax"}
SEGMENTED = ["sum", "mean", "min", "max"]
ROWS = 150

every_dtype = pytest.mark.parametrize("dtype", [*TOLERANCE, *INTEGERS], ids=lambda dtype: str(dtype)[6:])


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.default_generator.manual_seed(0)


def expect_lost_updates(request):
    cause = "torch-scatter's 16-bit atomics expand to `odd ? a : b + value`, so odd elements never change"
    request.applymarker(pytest.mark.xfail(reason=cause, raises=AssertionError, strict=True))


def values(columns, dtype):
    """No sum or product of a group overflows, or is rounded in a 16-bit type."""
    if dtype in (torch.float32, torch.float64):
        return (0.9 + 0.2 * torch.rand(ROWS, columns)).to(dtype)
    return (1 + (torch.rand(ROWS, columns) < 0.03)).to(dtype)


def groups(count):
    """A sorted index in which the last group but one is empty."""
    index = torch.randint(count - 1, (ROWS,)).sort().values
    return index.masked_fill(index == count - 2, count - 1)


def pointers(index, count):
    return torch.searchsorted(index, torch.arange(count + 1))


def reduced(source, index, count, reduction):
    start = torch.full((count, source.shape[1]), float(reduction == "mul"), dtype=torch.float64)
    spread = index[:, None].expand_as(source)
    result = start.scatter_reduce(0, spread, source.double(), TORCH_NAME[reduction], include_self=False)
    return result if source.is_floating_point() else result.floor()


def assert_near(actual, expected):
    assert actual.is_cuda
    allowed = TOLERANCE.get(actual.dtype, 0) * expected.abs().max().item()
    torch.testing.assert_close(actual.detach().cpu().double(), expected.detach().double(), rtol=0, atol=allowed)


# A sum is PyTorch's own scatter_add, and launches none of this package's kernels.
@pytest.mark.parametrize("reduction", ["mul", "min", "max"])
@every_dtype
def test_scatter(request, dtype, reduction):
    if dtype == torch.int16 and reduction == "mul":
        expect_lost_updates(request)
    source, index = values(3, dtype), groups(12)[torch.randperm(ROWS)]
    result = torch_scatter.scatter(source.cuda(), index.cuda(), 0, dim_size=12, reduce=reduction)
    assert_near(result, reduced(source, index, 12, reduction))


# One column takes the kernel that reduces across lanes; with more, the groups' mean length chooses among four.
@pytest.mark.parametrize(("columns", "count"), [(1, 12), (1, 3), (35, 30), (3, 12), (3, 6), (3, 3)])
@pytest.mark.parametrize("reduction", SEGMENTED)
@every_dtype
def test_segment_coo(request, dtype, reduction, columns, count):
    # With one column and three groups, the one odd element is that of the empty group.
    if dtype == torch.int16 and reduction in ("sum", "mean") and (columns, count) != (1, 3):
        expect_lost_updates(request)
    source, index = values(columns, dtype), groups(count)
    result = torch_scatter.segment_coo(source.cuda(), index.cuda(), dim_size=count, reduce=reduction)
    assert_near(result, reduced(source, index, count, reduction))


@pytest.mark.parametrize("columns", [1, 35])
@pytest.mark.parametrize("reduction", SEGMENTED)
@every_dtype
def test_segment_csr(dtype, reduction, columns):
    source, index = values(columns, dtype), groups(12)
    result = torch_scatter.segment_csr(source.cuda(), pointers(index, 12).cuda(), reduce=reduction)
    assert_near(result, reduced(source, index, 12, reduction))


@pytest.mark.parametrize("columns", [1, 35])
@every_dtype
def test_gather(dtype, columns):
    source, index = values(columns, dtype)[:12], groups(12)
    assert_near(torch_scatter.gather_coo(source.cuda(), index.cuda()), source[index])
    assert_near(torch_scatter.gather_csr(source.cuda(), pointers(index, 12).cuda()), source[index])


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize(
    ("layout", "reduction"),
    [*((layout, segmented) for layout in ("coo", "csr") for segmented in SEGMENTED), ("any", "mul"), ("any", "max")],
)
def test_gradient(layout, reduction, columns):
    index, exact = groups(12), values(columns, torch.float64).requires_grad_()
    source, cotangent = exact.detach().cuda().requires_grad_(), torch.rand(12, columns, dtype=torch.float64)
    result = {
        "any": lambda: torch_scatter.scatter(source, index.cuda(), 0, dim_size=12, reduce=reduction),
        "coo": lambda: torch_scatter.segment_coo(source, index.cuda(), dim_size=12, reduce=reduction),
        "csr": lambda: torch_scatter.segment_csr(source, pointers(index, 12).cuda(), reduce=reduction),
    }[layout]()
    (expected,) = torch.autograd.grad(reduced(exact, index, 12, reduction), exact, cotangent)
    assert_near(torch.autograd.grad(result, source, cotangent.cuda())[0], expected)
