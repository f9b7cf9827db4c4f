"""torch-sparse's kernels against dense matrices in float64 on the CPU."""

import pytest
import torch
from torch_sparse import SparseTensor

DTYPES = [torch.float16, torch.float32, torch.float64, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
REDUCTIONS = ["sum", "mean", "min", "max"]
ROWS, COLUMNS = 21, 70


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.manual_seed(0)


def pattern():
    """Rows from empty to over 32 entries, as a wavefront holds two rows and each takes 32 at a time."""
    return torch.rand(ROWS, COLUMNS) < torch.linspace(0, 0.6, ROWS)[torch.randperm(ROWS), None]


def sparse(present, values=None):
    rows, columns = present.nonzero().T.cuda()
    return SparseTensor(row=rows, col=columns, value=values, sparse_sizes=present.shape, is_sorted=True)


def product(present, values, other, reduction):
    weights = torch.zeros(present.shape, dtype=torch.float64).masked_scatter(present, values)
    terms, counts = weights[..., None] * other[..., None, :, :], present.sum(1, keepdim=True)
    if reduction in ("sum", "mean"):
        return terms.sum(-2) / (counts.clamp(min=1) if reduction == "mean" else 1)
    sign = 1 if reduction == "max" else -1
    return (sign * (sign * terms).masked_fill(~present[..., None], -torch.inf).amax(-2)).where(counts > 0, 0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_product(dtype, reduction, weighted):
    present = pattern()
    # No sum passes 127, so it is exact in every type.
    values, other = 1 + weighted * (torch.rand(int(present.sum())) < 0.2).double(), torch.randint(3, (COLUMNS, 37))
    found = sparse(present, values.to("cuda", dtype) if weighted else None).matmul(other.to("cuda", dtype), reduction)
    expected = product(present, values, other.double(), reduction)
    torch.testing.assert_close(found.cpu(), expected.to(dtype))


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5)], ids=str)
def test_gradients_of_a_batch(dtype, tolerance, reduction):
    present = pattern()
    exact = [torch.rand(shape).double().requires_grad_() for shape in ([int(present.sum())], [2, COLUMNS, 37])]
    values, other = (tensor.detach().to("cuda", dtype).requires_grad_() for tensor in exact)
    cotangent = torch.rand(2, ROWS, 37).double()
    found = sparse(present, values).matmul(other, reduction)
    gradients = torch.autograd.grad(found, (values, other), cotangent.to("cuda", dtype))
    expected = torch.autograd.grad(product(present, *exact, reduction), exact, cotangent)
    for gradient, reference in zip(gradients, expected, strict=True):
        torch.testing.assert_close(gradient.cpu().double(), reference, rtol=tolerance, atol=tolerance)


def test_rows_and_pointers_convert_into_each_other():
    counts = torch.randint(4, (700,))
    rows, pointers = torch.repeat_interleave(counts), torch.cat([counts.new_zeros(1), counts.cumsum(0)])
    assert torch.equal(torch.ops.torch_sparse.ind2ptr(rows.cuda(), len(counts)).cpu(), pointers)
    assert torch.equal(torch.ops.torch_sparse.ptr2ind(pointers.cuda(), len(rows)).cpu(), rows)


@pytest.mark.parametrize("offset", [-3, 0, 5])
def test_a_diagonal_is_filled(offset):
    present = pattern()
    dense = present * torch.rand(present.shape)
    found = sparse(present, dense[present].cuda()).fill_diag(7.0, offset).to_dense()
    dense.diagonal(offset).fill_(7)
    assert torch.equal(found.cpu(), dense)


def test_random_walks_take_every_edge_and_no_other():
    adjacent = (torch.rand(12, 12) < 0.2) | torch.eye(12).roll(1, 0).bool()
    walks = sparse(adjacent).random_walk(torch.arange(1100).cuda() % 12, 6).cpu()
    taken = torch.zeros_like(adjacent)
    taken[walks[:, :-1], walks[:, 1:]] = True
    assert torch.equal(taken, adjacent)
