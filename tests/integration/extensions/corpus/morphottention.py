"""Attention against the same formula in PyTorch. Its backward needs more shared memory than an A100 has."""

import torch
from morphottention import morpho_attention


def attention(x, to_cube, gate_q, gate_k, to_values, scale):
    cube, gate = torch.sigmoid(x @ to_cube), gate_q * gate_k
    bias = (cube * gate).sum(-1)
    scores = 2 * (cube * gate) @ cube.mT - bias[..., :, None] - bias[..., None, :]
    return torch.softmax(scores * scale, -1) @ (x @ to_values)


def test_forward():
    torch.manual_seed(0)
    given = [torch.randn(1, 80, 64), torch.randn(64, 64) / 8, *torch.rand(2, 1, 64), torch.randn(64, 64) / 8]
    found = morpho_attention(*(tensor.half().cuda() for tensor in given), 1, 64, scale=0.5)
    wanted = attention(*(tensor.half().float() for tensor in given), 0.5)
    assert (found.cpu() - wanted).abs().max() < 0.01 * wanted.abs().max()
