"""liger-kernel's Triton kernels, forward and backward, against PyTorch's layers. It runs inside a prefix."""

import pytest
import torch
from liger_kernel.transformers import functional as liger
from torch.nn import functional
from torch.testing import assert_close

ROWS, WIDTH, WORDS = 6, 136, 300
LABELS = torch.tensor([3, 299, -100, 0, 17, 17], device="cuda")


def rotated(heads, cos, sin):
    first, second = heads.chunk(2, -1)
    return heads * cos + torch.cat([-second, first], -1) * sin


ANGLES = torch.linspace(0, 3, 5 * 8, device="cuda").view(1, 5, 8).repeat(1, 1, 2)
MATRIX, VECTOR = (ROWS, WIDTH), (WIDTH,)
# name: the shapes of its arguments, liger's function, PyTorch's
KERNELS = {
    "rms_norm": (
        [MATRIX, VECTOR],
        lambda x, weight: liger.liger_rms_norm(x, weight, 1e-6),
        lambda x, weight: functional.rms_norm(x, VECTOR, weight, 1e-6),
    ),
    "layer_norm": (
        [MATRIX, VECTOR, VECTOR],
        lambda x, weight, bias: liger.liger_layer_norm(x, weight, bias, 1e-5),
        lambda x, weight, bias: functional.layer_norm(x, VECTOR, weight, bias),
    ),
    "group_norm": (
        [(2, 6, 40), (6,), (6,)],
        lambda x, weight, bias: liger.liger_group_norm(x, weight, bias, 6, 3, 1e-5),
        lambda x, weight, bias: functional.group_norm(x, 3, weight, bias),
    ),
    "swiglu": ([MATRIX, MATRIX], liger.liger_swiglu, lambda gate, up: functional.silu(gate) * up),
    "geglu": ([MATRIX, MATRIX], liger.liger_geglu, lambda gate, up: functional.gelu(gate, approximate="tanh") * up),
    "softmax": ([MATRIX], liger.liger_softmax, lambda x: x.softmax(-1)),
    "dyt": (
        [MATRIX, (1,), VECTOR, VECTOR],
        liger.liger_dyt,
        lambda x, alpha, gamma, beta: gamma * (alpha * x).tanh() + beta,
    ),
    "rope": (
        [(1, 3, 5, 16), (1, 3, 5, 16)],
        lambda query, key: torch.stack(liger.liger_rope(query, key, ANGLES.cos(), ANGLES.sin())),
        lambda query, key: rotated(torch.stack([query, key]), ANGLES.cos(), ANGLES.sin()),
    ),
    "cross_entropy": (
        [(ROWS, WORDS)],
        lambda logits: liger.liger_cross_entropy(logits, LABELS, label_smoothing=0.1),
        lambda logits: functional.cross_entropy(logits, LABELS, label_smoothing=0.1),
    ),
    "fused_linear_cross_entropy": (
        [(ROWS, 16), (WORDS, 16)],
        lambda x, weight: liger.liger_fused_linear_cross_entropy(x, weight, LABELS),
        lambda x, weight: functional.cross_entropy(x @ weight.T, LABELS),
    ),
    "kl_div": (
        [MATRIX],
        lambda x: liger.liger_kl_div(x.log_softmax(1), torch.full_like(x, 1 / WIDTH), reduction="batchmean"),
        lambda x: functional.kl_div(x.log_softmax(1), torch.full_like(x, 1 / WIDTH), reduction="batchmean"),
    ),
}


def with_gradients(function, shapes):
    torch.manual_seed(0)
    arguments = [torch.randn(shape, device="cuda", requires_grad=True) for shape in shapes]
    # Copies, as several of the kernels work in place.
    result = function(*(argument.clone() for argument in arguments))
    return result.clone(), torch.autograd.grad(result, arguments, torch.randn_like(result))


@pytest.mark.parametrize("name", KERNELS)
def test_it_matches_pytorch(name):
    shapes, theirs, reference = KERNELS[name]
    assert_close(with_gradients(theirs, shapes), with_gradients(reference, shapes), rtol=1e-4, atol=1e-5)
