"""Triton's kernels against PyTorch. It runs inside a prefix."""

import pytest
import torch
import triton
import triton.language as tl
from torch.testing import assert_close

PROCESSOR = torch.cuda.get_device_properties(0).gcnArchName.partition(":")[0]


@triton.jit
def softmax_rows(source, target, width, block: tl.constexpr):
    columns = tl.arange(0, block)
    at = tl.program_id(0) * width + columns
    row = tl.load(source + at, mask=columns < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(target + at, weights / tl.sum(weights), mask=columns < width)


def test_softmax():
    source = torch.randn(5, 300, device="cuda")
    softmax_rows[(5,)](source, target := torch.empty_like(source), 300, 512)
    assert_close(target, source.softmax(1))


def test_a_row_too_many_is_a_fault():
    source = torch.randn(5, 300, device="cuda")
    # After a failed launch Triton calls its hooks with the error still set, which Python turns into a SystemError.
    with pytest.raises((RuntimeError, SystemError)):
        softmax_rows[(6,)](source, torch.empty_like(source), 300, 512)
    with pytest.raises(RuntimeError, match=r"(?s)allocation of 6000 bytes.*softmax_rows"):
        torch.cuda.synchronize()


@triton.jit
def product(left, right, out, columns: tl.constexpr, depth: tl.constexpr, tile: tl.constexpr, step: tl.constexpr):
    row = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    column = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), out.dtype.element_ty)
    for start in range(0, depth, step):
        inner = start + tl.arange(0, step)
        a = tl.load(left + row * depth + inner[None, :])
        b = tl.load(right + inner[:, None] * columns + column)
        total = tl.dot(a, b, total, input_precision="ieee", out_dtype=out.dtype.element_ty)
    tl.store(out + row * columns + column, total)


EIGHT_BIT_FLOATS = {"gfx942": ["float8_e4m3fnuz", "float8_e5m2fnuz"], "gfx950": ["float8_e4m3fn", "float8_e5m2"]}
EIGHT_BIT_FLOATS |= dict.fromkeys(["gfx1201", "gfx1250"], EIGHT_BIT_FLOATS["gfx950"])


@pytest.mark.parametrize("tile", [16, 64])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "int8", *EIGHT_BIT_FLOATS.get(PROCESSOR, [])])
def test_dot(dtype, tile):
    """Small whole numbers, so that every type holds them and the product is exact."""
    left, right = torch.randint(-4, 5, (64, 128)), torch.randint(-4, 5, (128, 192))
    out = torch.empty(64, 192, dtype=torch.int32 if dtype == "int8" else torch.float32, device="cuda")
    operands = [matrix.to(getattr(torch, dtype)).cuda() for matrix in (left, right)]
    kernel = product[(64 // tile, 192 // tile)](*operands, out, 192, 128, tile, 64)
    if PROCESSOR.startswith("gfx9") or dtype != "float32":  # RDNA has no matrix instruction for f32
        assert ("v_mfma" if PROCESSOR.startswith("gfx9") else "v_wmma") in kernel.asm["amdgcn"]
    assert torch.equal(out.cpu().long(), left @ right)


@triton.autotune([triton.Config({"block": block}) for block in (64, 256)], key=["count"], reset_to_zero=["bins"])
@triton.jit
def histogram(values, bins, count, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.atomic_add(bins + tl.load(values + at, mask=at < count), 1, mask=at < count)


def test_autotuned_atomics():
    values = torch.randint(0, 7, (1000,), device="cuda")
    bins = torch.zeros(7, dtype=torch.int32, device="cuda")
    histogram[lambda chosen: (triton.cdiv(1000, chosen["block"]),)](values, bins, 1000)
    assert bins.tolist() == values.bincount().tolist()
