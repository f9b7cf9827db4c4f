"""aqlm's layers against a product with the weights that their codes stand for."""

import aqlm
import pytest
import torch


@pytest.mark.parametrize("rows", [1, 16], ids=["vector", "matrix"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("books", "bits"), [(1, 16), (2, 8), (1, 8)])
def test_linear(books, bits, dtype, rows):
    torch.manual_seed(0)
    vectors, scales = torch.randn(books, 2**bits, 8).to(dtype), torch.rand(64).to(dtype)
    codes, x = torch.randint(2**bits, (64, 32, books)), torch.randn(rows, 256).to(dtype)
    layer = aqlm.QuantizedLinear(256, 64, 8, 1, books, bits, bias=False, device="cuda", dtype=dtype)
    layer.codebooks.copy_(vectors[:, :, None]), layer.codes.copy_(codes), layer.scales.copy_(scales.view(-1, 1, 1, 1))
    weight = sum(vectors[book].float()[codes[..., book]] for book in range(books)).flatten(1) * scales[:, None]
    wanted = x.float() @ weight.T
    assert (layer(x.cuda()).cpu() - wanted).abs().max() < 4 * torch.finfo(dtype).eps * wanted.abs().max()
